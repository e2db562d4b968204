//! What can be judged only of the whole model: the count of equations, and a chosen precision.

use super::draft::{Drafts, Graph, Store};
use super::initial::Start;
use super::names::Names;
use crate::compose::Assembly;
use crate::version::Version;
use esmc_model::{ComponentId, Event, ExprId, Join, JoinKey, Node, Op, Precision, VarId, VariableKind};
use esmc_source::Diagnostic;
use rustc_hash::FxHashSet;

/// Refuses an unknown that nothing defines or changes. It would keep its default, as if its equation were `D(x) = 0`,
/// though that equation was more likely forgotten.
pub fn balance(
    names: &Names,
    store: &Store,
    drafts: &Drafts,
    events: &[Event],
    start: &Start,
    coupled: &FxHashSet<ComponentId>,
) {
    // An equation that failed, or an implicit one, may define any unknown, and has a refusal of its own.
    if names.findings().errors() > 0 || drafts.all().iter().any(|draft| draft.target.is_none()) {
        return;
    }
    // Where nothing evolves, an unknown with a default is simply given to the equations that there are.
    if !drafts.has_states() && !drafts.all().is_empty() {
        return;
    }
    let affected = events.iter().flat_map(Event::all_affects).map(|affect| affect.target);
    let started = start.explicit.iter().chain(&start.implicit).filter_map(|equation| store.target(equation.lhs));
    let provided: FxHashSet<VarId> = affected.chain(started.map(|target| target.variable)).collect();

    for (id, variable) in store.variables.iter() {
        let is_held = variable.kind == VariableKind::Unknown && variable.default.is_some() && !drafts.was_defined(id);
        // The format does not count the equations of a model that is coupled.
        let is_coupled = coupled.contains(&names.owner(id));
        // Its fixtures of 1.0 write a given field as an unknown.
        let is_early_field =
            names.assembly.version(variable.component) < Version::STRICT && !store.variables.is_scalar(id);
        if is_held && !is_coupled && !is_early_field && !provided.contains(&id) {
            let message = format!("no equation defines the unknown `{}`", variable.name);
            let finding = Diagnostic::invalid("equation_count_mismatch", message)
                .at(variable.span)
                .advise("if it is meant to be constant, make it a parameter or give it the rate 0");
            names.findings().add(finding);
        }
    }
}

/// Binary32 merges large integers, so a caller may not choose it for a variable that is compared as a key.
pub fn key_precision(assembly: &Assembly, precision: Precision, store: &Store) {
    if precision != Precision::Float32 || assembly.instances[Assembly::ROOT].precision.is_some() {
        return;
    }
    let Store { graph, variables, .. } = store;
    for id in graph.ids() {
        let keys = compared_variables(id, graph).into_iter().map(|key| &variables[variables.current(key)]);
        for key in keys.filter(|key| key.precision.is_none()) {
            let message = format!("`{}` is compared for equality, and declares no precision", key.name);
            let finding = Diagnostic::invalid("key_precision_unspecified", message).at(graph.span(id));
            assembly.findings().add(finding.label(key.span, "give it an `element_type`"));
        }
    }
}

/// The variables whose cells an equality or a join compares.
fn compared_variables(id: ExprId, graph: &Graph) -> Vec<VarId> {
    let read = |&operand: &ExprId| {
        let array = if let Node::Index(array, _) = graph[operand] { array } else { operand };
        if let Node::Var(variable) = graph[array] { Some(variable) } else { None }
    };
    match graph.node(id) {
        Some(Node::Apply(Op::Eq | Op::Ne, operands)) => operands.iter().filter_map(read).collect(),
        Some(Node::Faq(faq)) => faq.joins.iter().flat_map(columns).collect(),
        _ => Vec::new(),
    }
}

fn columns(join: &Join) -> Vec<VarId> {
    let Join::On { pairs, .. } = join else { return Vec::new() };
    let column = |key: &JoinKey| if let JoinKey::Column(column) = key { Some(*column) } else { None };
    pairs.iter().flatten().filter_map(column).collect()
}
