//! Rewrites events and parameter updates as observed values, and lists what to do with those.

use super::added::{blank, observed, reader};
use super::flags::{Flags, Watched};
use super::substitute::{nodes, substitute};
use crate::{
    Affect, Array, Direction, Equation, ExprId, Kind, Model, Node, Op, Real, Update, UpdateValue, VarId, When,
};
use esmc_plan::{Assignment, Event, Schedule, Trigger};
use esmc_source::Span;
use rustc_hash::FxHashMap;

/// Adds the expressions of the model's events to it, and returns the events, followed by the parameters' updates.
///
/// An update whose value is the host's to give becomes an event that assigns nothing. One that data or a mesh
/// triggers is the host's altogether, and is not listed.
pub fn expose(model: &mut Model) -> Vec<Event> {
    let declared = model.variables.ids();
    let mut exposer = Exposer { sides: Default::default(), flags: None, model, events: Vec::new() };
    if !exposer.model.events.is_empty() {
        exposer.sides = left_sides(exposer.model);
    }
    for (position, event) in exposer.model.events.clone().into_iter().enumerate() {
        exposer.event(position, event);
    }
    for id in declared {
        for update in exposer.model.variables[id].updates.clone() {
            exposer.update(id, update);
        }
    }
    exposer.events
}

/// Whether the model has a state: an unknown with a derivative, or one that events set.
pub fn has_states(model: &Model) -> bool {
    model.events.iter().any(|event| !event.affects.is_empty()) || left_sides(model).values().any(|&rate| rate)
}

/// The unknowns that have an equation, and whether it gives their derivative.
pub(crate) fn left_sides(model: &Model) -> FxHashMap<VarId, bool> {
    model.equations.iter().filter_map(|equation| left_side(model, equation)).collect()
}

/// The unknown that an equation is for, and whether it gives its derivative.
pub(crate) fn left_side(model: &Model, equation: &Equation) -> Option<(VarId, bool)> {
    let (mut expr, mut derivative) = (equation.lhs, false);
    loop {
        match &model.exprs[expr] {
            Node::Var(id) => return Some((*id, derivative)),
            Node::Derivative(inner) => (expr, derivative) = (*inner, true),
            Node::Index(array, _) => expr = *array,
            Node::Faq(faq) => expr = faq.body,
            _ => return None,
        }
    }
}

struct Exposer<'a> {
    model: &'a mut Model,
    sides: FxHashMap<VarId, bool>,
    /// Made when a crossing first needs it.
    flags: Option<Flags>,
    events: Vec<Event>,
}

impl Exposer<'_> {
    fn event(&mut self, position: usize, event: crate::Event) {
        let local = event.name.unwrap_or_else(|| format!("event{}", position + 1));
        let name = event.component.map_or(local.clone(), |id| format!("{}.{local}", self.model.components[id].name));
        match event.when {
            When::Discrete(trigger) => {
                if let Some(trigger) = self.trigger(&trigger) {
                    self.push(name, trigger, &event.affects, false);
                }
            }
            When::Continuous { conditions, falling, right_of_root } => {
                let (numbers, flags): (Vec<_>, Vec<_>) = conditions.into_iter().partition(|&expr| !self.is_flag(expr));
                for (conditions, are_flags) in [(numbers, false), (flags, true)] {
                    if conditions.is_empty() {
                        continue;
                    }
                    let values: Vec<_> = conditions.into_iter().map(|expr| self.root_function(expr)).collect();
                    let right_of_root = right_of_root || are_flags;
                    let crossing = |direction| Trigger::Crossing { values: values.clone(), direction, right_of_root };
                    self.push(name.clone(), crossing((are_flags || falling.is_some()).into()), &event.affects, false);
                    if let Some(affects) = &falling {
                        self.push(format!("{name} (falling)"), crossing(-1), affects, false);
                    }
                }
            }
        }
    }

    fn is_flag(&mut self, expr: ExprId) -> bool {
        self.flags.get_or_insert_with(|| Flags::new(self.model)).classify(self.model, expr) != Watched::Number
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

    fn update(&mut self, target: VarId, update: Update) {
        let Some(trigger) = self.trigger(&update.trigger) else { return };
        let affect = match update.value {
            UpdateValue::Expression(value) => Some(Affect { target, value, span: update.span }),
            UpdateValue::File(_) | UpdateValue::Handler(_) | UpdateValue::Noise => None,
        };
        self.push(self.model.variables[target].name.clone(), trigger, affect.as_slice(), true);
    }

    fn trigger(&mut self, trigger: &crate::Trigger) -> Option<Trigger> {
        Some(match *trigger {
            crate::Trigger::Schedule { ref times, interval, offset } => {
                let mut times = times.clone();
                times.sort_by(f64::total_cmp);
                Trigger::Schedule(Schedule { times, interval, offset })
            }
            crate::Trigger::Condition(expr) => {
                let stops = times_compared(self.model, expr).into_iter().map(|stop| self.value("stop", stop)).collect();
                Trigger::Condition { value: self.value("condition", expr), stops }
            }
            crate::Trigger::Crossing(expr, direction) => {
                let is_flag = self.is_flag(expr);
                let direction = match direction {
                    Direction::Up => 1,
                    Direction::Down => -1,
                    _ => i32::from(is_flag),
                };
                Trigger::Crossing { values: vec![self.root_function(expr)], direction, right_of_root: is_flag }
            }
            crate::Trigger::Data(_) | crate::Trigger::Remesh | crate::Trigger::Wiener => return None,
        })
    }

    /// Adds an expression that is evaluated before anything fires, so that `Pre(x)` is `x`.
    fn value(&mut self, role: &str, expr: ExprId) -> String {
        let now = substitute(self.model, expr, &mut |_, node| if let Node::Pre(a) = node { Some(*a) } else { None });
        let (name, span) = (format!("${role}{}", self.model.variables.len()), self.model.exprs.span(expr));
        observed(self.model, name, now, None, span)
    }

    fn push(&mut self, name: String, trigger: Trigger, affects: &[Affect], saves_first: bool) {
        let mut saved = Saved { event: self.events.len() + 1, copies: Vec::new(), saves: Vec::new() };
        let mut assignments = Vec::new();
        for &Affect { target, value, span } in affects {
            let value = substitute(self.model, value, &mut |model, node| saved.rewrite_pre(model, node));
            let name = self.model.variables[target].name.clone();
            let present = (self.model.variables[target].kind == Kind::Parameter).then(|| reader(self.model, target));
            if present.is_none() {
                self.hold_between_events(target, span);
            }
            let label = format!("$affect{}({name})", self.model.variables.len());
            let value = observed(self.model, label, value, Some(target), span);
            assignments.push(Assignment { target: name, value, present });
        }
        self.events.push(Event { name, trigger, saves: saved.saves, saves_first, assignments });
    }

    /// An unknown that only events set is a state whose derivative is 0.
    fn hold_between_events(&mut self, id: VarId, span: Span) {
        self.sides.entry(id).or_insert_with(|| {
            let exprs = &mut self.model.exprs;
            let (variable, rhs) = (exprs.add(Node::Var(id), span), exprs.add(Node::Number(Real(0.0)), span));
            let lhs = exprs.add(Node::Derivative(variable), span);
            self.model.equations.push(Equation { lhs, rhs, component: self.model.variables[id].component, span });
            true
        });
    }
}

/// The copies that one event keeps of what it reads through `Pre`.
struct Saved {
    event: usize,
    /// Each original, and its copy.
    copies: Vec<(VarId, VarId)>,
    saves: Vec<Assignment>,
}

impl Saved {
    fn rewrite_pre(&mut self, model: &mut Model, node: &Node) -> Option<ExprId> {
        let Node::Pre(inner) = *node else { return None };
        Some(substitute(model, inner, &mut |model, node| {
            let Node::Var(id) = *node else { return None };
            let copy = self.copy(model, id)?;
            Some(model.exprs.add(Node::Var(copy), model.variables[id].span))
        }))
    }

    fn copy(&mut self, model: &mut Model, id: VarId) -> Option<VarId> {
        if let Some(&(_, copy)) = self.copies.iter().find(|&&(original, copy)| id == original || id == copy) {
            return Some(copy);
        }
        let original = &model.variables[id];
        if original.kind == Kind::Parameter && original.updates.is_empty() {
            return None;
        }
        let (target, span) = (format!("$pre{}({})", self.event, original.name), original.span);
        let mut copy = blank(model, target.clone(), Kind::Parameter, Some(id), span);
        copy.default = Some(Array::scalar(0.0));
        // With an update, even one that is never due, setting the copy leaves the constant part of the model alone.
        let trigger = crate::Trigger::Schedule { times: Vec::new(), interval: None, offset: 0.0 };
        copy.updates.push(Update {
            trigger,
            value: UpdateValue::Expression(model.exprs.add(Node::Var(id), span)),
            span,
        });
        let copy = model.variables.push(copy);
        self.copies.push((id, copy));
        self.saves.push(Assignment { target, value: reader(model, id), present: None });
        Some(copy)
    }
}

/// What a condition compares the time with, where that does not itself mention the time.
fn times_compared(model: &Model, condition: ExprId) -> Vec<ExprId> {
    let steady =
        |expr: ExprId| nodes(model, expr).into_iter().all(|id| !matches!(model.exprs[id], Node::Time | Node::Loop(_)));
    let compared = |id: ExprId| match &model.exprs[id] {
        Node::Apply(Op::Eq | Op::Ge | Op::Gt | Op::Le | Op::Lt, pair) => {
            let time = pair.iter().position(|&side| model.exprs[side] == Node::Time)?;
            Some(pair[1 - time]).filter(|&other| steady(other))
        }
        _ => None,
    };
    nodes(model, condition).into_iter().filter_map(compared).collect()
}
