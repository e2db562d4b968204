//! Adds a term to the equation that covers the same cells of its variable.

use crate::findings::Findings;
use crate::flatten::draft::{Draft, DraftId, Drafts, Graph, Store};
use esmc_model::{Cells, ExprId, Faq, Node, Range, Symbol, VarId};
use esmc_source::Diagnostic;

/// The right side of an equation, on its way into another.
pub struct Addend {
    pub draft: Draft,
    /// What converts it to the units of the sum.
    pub factor: f64,
}

impl Addend {
    pub fn plain(draft: Draft) -> Addend {
        Addend { draft, factor: 1.0 }
    }

    /// Whether it covers the same cells as an equation.
    pub fn fits(&self, sum: &Draft, store: &Store) -> bool {
        cover_same_cells(sum.lhs, self.draft.lhs, store)
    }

    /// Adds this to the last `eligible` equation of `variable` that covers the same cells.
    pub fn add_to(
        self,
        variable: VarId,
        eligible: impl Fn(DraftId) -> bool,
        store: &mut Store,
        drafts: &mut Drafts,
        findings: &Findings,
    ) -> Option<()> {
        let Addend { draft: term, factor } = self;
        let fits = |&sum: &DraftId| eligible(sum) && self.fits(&drafts[sum], store);
        let Some(sum) = drafts.definitions(variable).rfind(fits) else {
            let name = &store.variables[variable].name;
            let message = format!("this covers other cells of `{name}` than the equation that it is to be added to");
            return findings.fail(Diagnostic::unsupported("unsupported_construct", message).at(term.span));
        };
        drafts.add_term(sum, &term, factor, &mut store.graph);
        // The loops of a left side say how many cells a variable has, where its declaration does not.
        if matches!(store.graph.node(term.lhs), Some(Node::Faq(_))) && store.variables[variable].shape.is_none() {
            drafts[sum].lhs = term.lhs;
        }
        drafts[sum].system = store.variables[variable].component;
        Some(())
    }
}

fn cover_same_cells(a: ExprId, b: ExprId, store: &Store) -> bool {
    (covers_all(a, store) && covers_all(b, store)) || are_spelled_alike(a, b, &store.graph)
}

/// Whether two left sides differ in nothing but their variable.
fn are_spelled_alike(mut a: ExprId, mut b: ExprId, graph: &Graph) -> bool {
    loop {
        (a, b) = match (graph.node(a), graph.node(b)) {
            (Some(Node::Var(_)), Some(Node::Var(_))) => return true,
            (Some(Node::Derivative(a)), Some(Node::Derivative(b))) => (*a, *b),
            (Some(Node::Index(a, these)), Some(Node::Index(b, those))) if these == those => (*a, *b),
            (Some(Node::Faq(a)), Some(Node::Faq(b))) if loop_alike(a, b) => (a.body, b.body),
            _ => return false,
        };
    }
}

fn loop_alike(a: &Faq, b: &Faq) -> bool {
    a.output == b.output
        && a.ranges == b.ranges
        && a.filter == b.filter
        && a.joins == b.joins
        && a.distinct == b.distinct
}

/// Whether a left side is a whole variable, bare or as a loop over all of its cells in order.
fn covers_all(lhs: ExprId, store: &Store) -> bool {
    let Some(Cells { variable, subscripts, domain }) = store.left_side(lhs).cells() else { return false };
    let Some((_, faq)) = domain else { return subscripts.is_empty() && !matches!(store.graph[lhs], Node::Faq(_)) };
    let shape = store.variables[store.variables.current(variable)].shape.as_deref().unwrap_or_default();
    let covers_axis = |axis: usize, index: Symbol| {
        let size = match faq.ranges.iter().find(|(symbol, _)| *symbol == index) {
            Some((_, Range::Set(set, _))) => store.sets.size(*set),
            Some((_, Range::Dense { start: 1, step: 1, stop })) => usize::try_from(*stop).ok(),
            _ => return false,
        };
        store.graph.node(subscripts[axis]) == Some(&Node::Loop(index))
            && shape.get(axis).is_none_or(|&set| store.sets.size(set) == size)
    };
    subscripts.len() == faq.output.len()
        && faq.output.iter().enumerate().all(|(axis, index)| index.is_some_and(|index| covers_axis(axis, index)))
}
