//! Finds out whether an expression reads a variable, directly or through the definitions of others.

use super::equations::Drafts;
use super::graph::{Expr, Marker};
use super::store::Store;
use esmc_model::{ExprId, Node, VarId};
use rustc_hash::FxHashSet;

/// A series of searches for the same variables, which together pass each expression once until one succeeds.
#[derive(Default)]
pub struct Search {
    /// The expressions that are known to lead to none.
    seen: FxHashSet<ExprId>,
}

/// A variable that a search has passed.
struct Step {
    variable: VarId,
    /// The position of the step whose definition reads it.
    reader: Option<usize>,
}

impl Search {
    /// The observed variables through which `roots` read a `wanted` variable outside any `ic`, and then that variable.
    pub fn path(
        &mut self,
        roots: &[ExprId],
        wanted: impl Fn(VarId) -> bool,
        store: &Store,
        drafts: &Drafts,
    ) -> Option<Vec<VarId>> {
        let right_sides = |variable| drafts.definitions(variable).filter_map(|draft| drafts[draft].rhs);
        let differentiated_state = |id| match store.graph.node(id)? {
            Node::Derivative(_) => Some(store.target(id)?.variable).filter(|&variable| drafts.is_state(variable)),
            _ => None,
        };
        let mut trail: Vec<Step> = Vec::new();
        let mut pending: Vec<_> = roots.iter().map(|&root| (root, None)).collect();
        while let Some((id, reader)) = pending.pop() {
            if !self.seen.insert(id) {
                continue;
            }
            // The derivative of a state reads what its tendency reads.
            if let Some(state) = differentiated_state(id) {
                pending.extend(right_sides(state).map(|rhs| (rhs, reader)));
                continue;
            }
            match store.graph.expr(id) {
                Expr::Marked(Marker::Start, _) => {}
                Expr::Plain(Node::Var(variable)) => {
                    let variable = store.variables.current(*variable);
                    let position = trail.len();
                    trail.push(Step { variable, reader });
                    if wanted(variable) {
                        self.seen.clear();
                        return Some(path_to_last(&trail));
                    }
                    if !drafts.is_state(variable) {
                        pending.extend(right_sides(variable).map(|rhs| (rhs, Some(position))));
                    }
                }
                other => other.for_each_operand(|operand| pending.push((operand, reader))),
            }
        }
        None
    }
}

fn path_to_last(trail: &[Step]) -> Vec<VarId> {
    let backwards = std::iter::successors(trail.last(), |step| Some(&trail[step.reader?]));
    let mut path: Vec<VarId> = backwards.map(|step| step.variable).collect();
    path.reverse();
    path
}
