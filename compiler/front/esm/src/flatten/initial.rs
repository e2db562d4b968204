//! Sorts the equations that hold at the start of a run into explicit initial values and implicit constraints.
//!
//! In the final model, a state that such an equation reads is that state's starting value.

use super::draft::{Drafts, Expr, Graph, Initial, Marker, Search, Store, Target};
use crate::json::Json;
use crate::version::Version;
use esmc_model::{Array, ComponentId, Equation, ExprId, Node, VariableKind};
use esmc_source::Diagnostic;
use rustc_hash::FxHashSet;

#[derive(Default)]
pub struct Start {
    /// Each has a state, or some of its cells, on its left side.
    pub explicit: Vec<Equation>,
    pub implicit: Vec<Equation>,
}

/// One way to read an equation: as the starting value of what one of its sides names.
#[derive(Clone, Copy)]
struct Solved {
    target: Target,
    side: ExprId,
    value: ExprId,
}

/// An `ic` of a parameter becomes that parameter's default.
pub fn sort(initials: &[Initial], drafts: &Drafts, store: &mut Store) -> Start {
    let tendencies = drafts.all().iter().filter(|draft| draft.is_tendency());
    let evolving = tendencies.flat_map(|draft| [draft.author, draft.system]).collect();
    let mut sorter = Sorter { drafts, store, evolving, states: Search::default(), start: Start::default() };
    for initial in initials {
        sorter.sort(initial);
    }
    sorter.start
}

struct Sorter<'a> {
    drafts: &'a Drafts,
    store: &'a mut Store,
    /// The components that have a time derivative.
    evolving: FxHashSet<ComponentId>,
    states: Search,
    start: Start,
}

impl Sorter<'_> {
    fn sort(&mut self, initial: &Initial) -> Option<()> {
        let Initial { equation, ref json, is_listed } = *initial;
        let is_general = !is_listed && json.version() >= Version::GENERAL_IC;
        let mut readings = Vec::from_iter(self.solve(equation.lhs, equation.rhs, is_listed));
        if is_general {
            readings.extend(self.solve(equation.rhs, equation.lhs, is_listed));
        }
        let first = readings.first().copied();

        if let Some(solved) = first
            && self.store.variables[solved.target.variable].kind == VariableKind::Parameter
        {
            json.check(!is_general, "ic_invalid_argument", "a parameter has no starting value; give it a `default`")?;
            return self.start_parameter(solved, json);
        }
        if !is_listed {
            self.check_reads_no_state(&equation, json)?;
        } else if first.is_some() && !self.evolving.contains(&equation.component) {
            // Without a time derivative there is no run to start, and this is only a guess for a solver.
            return Some(());
        }

        // Before 2.5, `ic(u) = ..` is explicit whatever `u` is.
        let starts_state = |solved: &Solved| !solved.target.is_tendency && self.drafts.is_state(solved.target.variable);
        let explicit = if is_general || is_listed { readings.into_iter().find(starts_state) } else { first };
        match explicit {
            Some(Solved { side, value, .. }) => {
                self.start.explicit.push(Equation { lhs: side, rhs: value, ..equation })
            }
            None => self.start.implicit.push(equation),
        }
        Some(())
    }

    fn solve(&self, side: ExprId, value: ExprId, is_listed: bool) -> Option<Solved> {
        let target = self.store.target(side)?;
        (is_listed || is_started(side, &self.store.graph)).then_some(Solved { target, side, value })
    }

    fn start_parameter(&mut self, Solved { target, value, .. }: Solved, json: &Json) -> Option<()> {
        let Some(&Node::Number(number)) = self.store.graph.node(value) else {
            return json.fail("ic_invalid_argument", "a parameter can only be started at a number");
        };
        self.store.variables[target.variable].default = Some(Array::scalar(number.0));
        Some(())
    }

    fn check_reads_no_state(&mut self, equation: &Equation, json: &Json) -> Option<()> {
        let is_state = |variable| self.drafts.is_state(variable);
        let Some(path) = self.states.path(&[equation.lhs, equation.rhs], is_state, self.store, self.drafts) else {
            return Some(());
        };
        let names: Vec<&str> = path.iter().map(|&variable| self.store.variables[variable].name.as_str()).collect();
        let message = format!("this holds at the start only, and reads `{}`, a state", names.join("`, which reads `"));
        let upgrade = if json.version() >= Version::GENERAL_IC { "" } else { "declare format 2.5.0, and " };
        let advice = format!("{upgrade}write `ic({})` for its starting value", names[0]);
        json.findings().fail(Diagnostic::invalid("ic_reads_state", message).at(equation.span).advise(advice))
    }
}

/// Whether a side is an `ic`, under any subscripts and loops.
fn is_started(mut side: ExprId, graph: &Graph) -> bool {
    loop {
        side = match graph.expr(side) {
            Expr::Marked(Marker::Start, _) => return true,
            Expr::Plain(Node::Index(array, _)) => *array,
            Expr::Plain(Node::Faq(faq)) => faq.body,
            _ => return false,
        };
    }
}
