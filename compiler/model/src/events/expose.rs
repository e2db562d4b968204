//! Rewrites events and parameter updates as observed values, and lists what to do with those.

use super::added::{observed, reader};
use super::flags::Flags;
use super::saved::Saved;
use super::states::subjects;
use crate::{
    Affect, Direction, Equation, Event, ExprId, Model, Node, Op, Real, Trigger, Update, UpdateValue, VarId,
    VariableKind, When,
};
use esmc_plan as plan;
use esmc_source::Span;
use rustc_hash::FxHashSet;

/// Adds the expressions of the model's events to it, and returns the events, followed by the parameters' updates.
///
/// An update whose value is the host's to give becomes an event that assigns nothing. One that data or a mesh
/// triggers is the host's altogether, and is not listed.
pub fn expose(model: &mut Model) -> Vec<plan::Event> {
    let declared = model.variables.ids();
    let events = model.events.clone();
    let with_equations = if events.is_empty() { FxHashSet::default() } else { subjects(model).into_keys().collect() };
    let mut exposer = Exposer { model, with_equations, flags: None, exposed: Vec::new() };
    for (position, event) in events.iter().enumerate() {
        exposer.event(position, event);
    }
    for parameter in declared {
        for update in exposer.model.variables[parameter].updates.clone() {
            exposer.update(parameter, &update);
        }
    }
    exposer.exposed
}

struct Exposer<'a> {
    model: &'a mut Model,
    /// The variables that have an equation.
    with_equations: FxHashSet<VarId>,
    /// Made when a crossing first needs it.
    flags: Option<Flags>,
    exposed: Vec<plan::Event>,
}

/// When the values that `Pre` reads are copied.
#[derive(Clone, Copy, PartialEq)]
enum Saving {
    BeforeThisEvent,
    /// All of a parameter's rules see the values from before the instant.
    BeforeAnyEvent,
}

impl Exposer<'_> {
    fn event(&mut self, position: usize, event: &Event) {
        let local_name = event.name.clone().unwrap_or_else(|| format!("event{}", position + 1));
        let name = match event.component {
            Some(component) => format!("{}.{local_name}", self.model.components[component].name),
            None => local_name,
        };
        match &event.when {
            When::Discrete(trigger) => {
                if let Some(trigger) = self.trigger(trigger) {
                    self.push(name, trigger, &event.affects, Saving::BeforeThisEvent);
                }
            }
            When::Continuous { conditions, falling, right_of_root } => {
                // Flags and numbers fire in different ways, so each kind gets events of its own.
                let (flags, numbers): (Vec<_>, Vec<_>) = conditions.iter().partition(|&&expr| self.is_flag(expr));
                let direction = if falling.is_some() { Direction::Up } else { Direction::Any };
                let on_numbers = Crossings { conditions: numbers, direction, right_of_root: *right_of_root };
                let on_flags = Crossings { conditions: flags, direction: Direction::Up, right_of_root: true };
                for crossings in [on_numbers, on_flags].iter().filter(|crossings| !crossings.conditions.is_empty()) {
                    self.continuous_event(&name, crossings, &event.affects, falling.as_deref());
                }
            }
        }
    }

    fn continuous_event(&mut self, name: &str, crossings: &Crossings, affects: &[Affect], falling: Option<&[Affect]>) {
        let values: Vec<String> = crossings.conditions.iter().map(|&expr| self.root_function(expr)).collect();
        let trigger = |direction| crossing(values.clone(), direction, crossings.right_of_root);
        self.push(name.to_owned(), trigger(crossings.direction), affects, Saving::BeforeThisEvent);
        if let Some(affects) = falling {
            self.push(format!("{name} (falling)"), trigger(Direction::Down), affects, Saving::BeforeThisEvent);
        }
    }

    fn update(&mut self, target: VarId, update: &Update) {
        let Some(trigger) = self.trigger(&update.trigger) else { return };
        let affect = match update.value {
            UpdateValue::Expression(value) => Some(Affect { target, value, span: update.span }),
            UpdateValue::File(_) | UpdateValue::Handler(_) | UpdateValue::Noise => None,
        };
        self.push(self.model.variables[target].name.clone(), trigger, affect.as_slice(), Saving::BeforeAnyEvent);
    }

    /// `None` is a trigger that only the host can see.
    fn trigger(&mut self, trigger: &Trigger) -> Option<plan::Trigger> {
        Some(match *trigger {
            Trigger::Schedule { ref times, interval, offset } => {
                let mut times = times.clone();
                times.sort_by(f64::total_cmp);
                plan::Trigger::Schedule(plan::Schedule { times, interval, offset })
            }
            Trigger::Condition(expr) => {
                let stops = times_compared(self.model, expr).into_iter().map(|stop| self.value("stop", stop)).collect();
                plan::Trigger::Condition { value: self.value("condition", expr), stops }
            }
            Trigger::Crossing(expr, direction) => {
                // A flag fires where it turns true, and must be true when it does.
                let is_flag = self.is_flag(expr);
                let direction = if is_flag && direction == Direction::Any { Direction::Up } else { direction };
                crossing(vec![self.root_function(expr)], direction, is_flag)
            }
            Trigger::Record(_) | Trigger::Remesh | Trigger::Wiener => return None,
        })
    }

    fn is_flag(&mut self, expr: ExprId) -> bool {
        self.flags.get_or_insert_with(|| Flags::new(self.model)).is_flag(self.model, expr)
    }

    /// Adds a function that rises through zero where `expr` does, or where it turns true.
    fn root_function(&mut self, expr: ExprId) -> String {
        if !self.is_flag(expr) {
            return self.value("condition", expr);
        }
        let span = self.model.exprs.span(expr);
        let half = self.model.exprs.add(Node::Number(Real(0.5)), span);
        let centred = self.model.exprs.add(Node::Apply(Op::Sub, vec![expr, half]), span);
        self.value("condition", centred)
    }

    /// Adds an expression that is evaluated before anything fires, so that `Pre(x)` is `x`.
    fn value(&mut self, label: &str, expr: ExprId) -> String {
        let now = self.model.substitute(expr, |_, node| if let Node::Pre(inner) = node { Some(*inner) } else { None });
        let name = format!("${label}{}", self.model.variables.len());
        let span = self.model.exprs.span(expr);
        observed(self.model, name, now, None, span)
    }

    fn push(&mut self, name: String, trigger: plan::Trigger, affects: &[Affect], saving: Saving) {
        let mut saved = Saved::for_event(self.exposed.len() + 1);
        let assignments = affects.iter().map(|affect| self.assignment(affect, &mut saved)).collect();
        let saves_first = saving == Saving::BeforeAnyEvent;
        self.exposed.push(plan::Event { name, trigger, saves: saved.into_saves(), saves_first, assignments });
    }

    fn assignment(&mut self, affect: &Affect, saved: &mut Saved) -> plan::Assignment {
        let value = saved.rewrite(self.model, affect.value);
        let present = match self.model.variables[affect.target].kind {
            VariableKind::Parameter => Some(reader(self.model, affect.target)),
            VariableKind::Unknown => {
                self.hold_between_events(affect.target, affect.span);
                None
            }
        };
        let target = self.model.variables[affect.target].name.clone();
        let name = format!("$affect{}({target})", self.model.variables.len());
        let value = observed(self.model, name, value, Some(affect.target), affect.span);
        plan::Assignment { target, value, present }
    }

    /// An unknown that only events set is a state whose derivative is 0.
    fn hold_between_events(&mut self, unknown: VarId, span: Span) {
        if !self.with_equations.insert(unknown) {
            return;
        }
        let state = self.model.exprs.add(Node::Var(unknown), span);
        let zero = self.model.exprs.add(Node::Number(Real(0.0)), span);
        let rate = self.model.exprs.add(Node::Derivative(state), span);
        self.model.equations.push(Equation::new(rate, zero, self.model.variables[unknown].component, span));
    }
}

/// Those conditions of a continuous event that fire in the same way.
struct Crossings {
    conditions: Vec<ExprId>,
    /// The crossings that make the event's own affects.
    direction: Direction,
    right_of_root: bool,
}

fn crossing(values: Vec<String>, direction: Direction, right_of_root: bool) -> plan::Trigger {
    let sign_after = match direction {
        Direction::Up => 1,
        Direction::Down => -1,
        Direction::Any => 0,
    };
    plan::Trigger::Crossing { values, direction: sign_after, right_of_root }
}

/// What a condition compares the time with, where that does not itself mention the time.
fn times_compared(model: &Model, condition: ExprId) -> Vec<ExprId> {
    let exprs = &model.exprs;
    let is_steady = |expr| exprs.bottom_up(expr).into_iter().all(|id| !matches!(exprs[id], Node::Time | Node::Loop(_)));
    let compared_with_time = |id: ExprId| match &exprs[id] {
        Node::Apply(Op::Eq | Op::Ge | Op::Gt | Op::Le | Op::Lt, sides) => {
            let time = sides.iter().position(|&side| exprs[side] == Node::Time)?;
            Some(sides[1 - time]).filter(|&other| is_steady(other))
        }
        _ => None,
    };
    exprs.bottom_up(condition).into_iter().filter_map(compared_with_time).collect()
}
