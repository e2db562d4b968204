//! Pointwise lifting: a scalar that a coupling makes depend on a field becomes a field itself.
//!
//! Equations stay as they are, since their operators already apply cell by cell. Only shapes change.

use super::cellwise;
use crate::findings::Findings;
use crate::flatten::draft::{Axis, Draft, Drafts, Expr, Initial, KnownAxes, Marker, Sets, Store};
use crate::flatten::names::Names;
use crate::version::Version;
use esmc_model::{ComponentId, ExprId, Reaction, SetId, VarId};
use esmc_source::{Diagnostic, Span};
use rustc_hash::FxHashMap;

/// `is_coupled` says whether any coupling names a component.
pub fn lift(
    names: &Names,
    is_coupled: bool,
    store: &mut Store,
    drafts: &mut Drafts,
    initials: &mut [Initial],
    reactions: &mut [Reaction],
) {
    let graph = &store.graph;
    let has_arguments = graph.ids().any(|id| matches!(graph.expr(id), Expr::Marked(Marker::Argument, _)));
    let lifts_states = is_coupled || names.assembly.root().version() >= Version::WHOLE_LIFT;
    // A state that becomes a field may make fields of those that read it.
    while lifts_states && lift_states(names, store, drafts) {}
    if lifts_states || has_arguments {
        lift_observed(store, drafts);
    }
    if has_arguments {
        cellwise::apply(store, drafts, initials, reactions, names.findings());
    }
}

/// The scalar states that are lifted onto one grid.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Group {
    /// From 2.2, all of a top-level component.
    Component(ComponentId),
    /// Before that, each on its own.
    State(VarId),
}

/// `D(state) = rate`, for a state that is a scalar so far.
struct ScalarTendency {
    state: VarId,
    group: Group,
    rate: Option<ExprId>,
    span: Span,
}

/// Says whether any state became a field.
fn lift_states(names: &Names, store: &mut Store, drafts: &Drafts) -> bool {
    let tendencies: Vec<_> = drafts.standing().filter_map(|(_, draft)| scalar_tendency(draft, names, store)).collect();
    let mut known = KnownAxes::default();
    let mut grids: FxHashMap<Group, Vec<SetId>> = FxHashMap::default();
    for &ScalarTendency { group, rate, span, .. } in &tendencies {
        let mut shape = Vec::new();
        for axis in rate.map(|rate| known.finder(store, drafts).of(rate)).unwrap_or_default() {
            shape.push(match axis {
                Axis::Named(set) => set,
                Axis::Sized(size) => set_of_size(size, &shape, span, &mut store.sets),
            });
        }
        if !shape.is_empty() {
            widen(grids.entry(group).or_default(), shape, span, &store.sets, names.findings());
        }
    }
    for ScalarTendency { state, group, .. } in tendencies {
        if let Some(grid) = grids.get(&group) {
            store.variables[state].shape = Some(grid.clone());
        }
    }
    !grids.is_empty()
}

fn scalar_tendency(draft: &Draft, names: &Names, store: &Store) -> Option<ScalarTendency> {
    let state = store.variables.current(store.graph.differentiated_variable(draft.lhs)?);
    let is_whole = names.assembly.root().version() >= Version::WHOLE_LIFT;
    let group = if is_whole { Group::Component(names.owner(state)) } else { Group::State(state) };
    store.variables.is_scalar(state).then_some(ScalarTendency { state, group, rate: draft.rhs, span: draft.span })
}

/// The one set of this size that is not `taken` by an earlier axis, or else a set for this axis alone.
fn set_of_size(size: usize, taken: &[SetId], span: Span, sets: &mut Sets) -> SetId {
    let fitting: Vec<SetId> = sets.ids().filter(|set| sets.size(*set) == Some(size) && !taken.contains(set)).collect();
    if let [only] = fitting[..] {
        return only;
    }
    let name = format!("axis{}_of_{size}", taken.len() + 1);
    fitting.into_iter().find(|&set| sets[set].name == name).unwrap_or_else(|| sets.add_interval(name, size, span))
}

/// Makes `grid` the one of it and `other` that holds the other's axes.
fn widen(grid: &mut Vec<SetId>, other: Vec<SetId>, span: Span, sets: &Sets, findings: &Findings) {
    let holds = |outer: &[SetId], inner: &[SetId]| inner.iter().all(|set| outer.contains(set));
    if holds(grid, &other) {
        return;
    }
    if holds(&other, grid) {
        *grid = other;
        return;
    }
    let message =
        format!("the states of one component would be lifted onto both {} and {}", sets.show(grid), sets.show(&other));
    findings.add(Diagnostic::invalid("dimension_promotion", message).at(span));
}

/// Gives each scalar whose definition has named axes those as its shape.
fn lift_observed(store: &mut Store, drafts: &Drafts) {
    let mut known = KnownAxes::default();
    for variable in store.variables.ids() {
        if store.variables.is_scalar(variable)
            && let Some(shape) = Axis::sets(&known.finder(store, drafts).of_variable(variable))
            && !shape.is_empty()
        {
            store.variables[variable].shape = Some(shape);
        }
    }
}
