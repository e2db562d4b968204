//! A `faq` of format 1.0 that is shorter than the state whose rate it is.
//!
//! The format's conformance fixtures expect it in the first cells. Such a model can be evaluated as they expect, but
//! not run.

use crate::compose::Assembly;
use crate::flatten::draft::{Drafts, Obstacles, Store};
use crate::version::Version;
use esmc_model::{ExprId, Node, Range, Region, VarId};
use esmc_source::Diagnostic;

pub fn pad_short_tendencies(assembly: &Assembly, store: &mut Store, drafts: &mut Drafts, obstacles: &mut Obstacles) {
    for id in drafts.ids() {
        let draft = &mut drafts[id];
        if !draft.is_absorbed
            && assembly.version(draft.author) < Version::STRICT
            && let Some(kept) = &mut draft.kept
            && let Some(state) = store.graph.differentiated_variable(draft.lhs)
            && let Some(bounds) = first_cells(state, kept.value, store)
        {
            let name = &store.variables[state].name;
            let message = format!("this `faq` is shorter than `{name}`: it fills the first cells, and the rest are 0");
            let finding = Diagnostic::unsupported("array_shape_mismatch", message)
                .at(draft.span)
                .advise("`makearray` puts a `faq` at its own subscripts, among zeros");
            obstacles.hinder_running(finding, Some(name), assembly.findings());
            kept.value = store.graph.add(Node::MakeArray(vec![Region { bounds, value: kept.value }]), draft.span);
        }
    }
}

/// If `rate` is a `faq` with fewer cells than `state`, a box of its size at the state's start.
fn first_cells(state: VarId, rate: ExprId, store: &Store) -> Option<Vec<[i64; 2]>> {
    let Node::Faq(faq) = &store.graph[rate] else { return None };
    let shape = store.variables[state].shape.as_ref().filter(|shape| shape.len() == faq.output.len())?;
    let mut bounds = Vec::new();
    let mut is_short = false;
    for (index, &set) in faq.output.iter().zip(shape) {
        let (_, range) = faq.ranges.iter().find(|(symbol, _)| Some(*symbol) == *index)?;
        let Range::Dense { start, step: 1, stop } = *range else { return None };
        let length = stop - start + 1;
        let size = store.sets.size(set)? as i64;
        if !(2..=size).contains(&length) {
            return None;
        }
        is_short |= length < size;
        bounds.push([1, length]);
    }
    is_short.then_some(bounds)
}
