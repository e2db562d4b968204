//! Names the events and updates that could not be carried out, so that none is dropped.

use super::flags::{Flags, Watched, crossings};
use super::states::subjects;
use crate::{Affect, Event, Model, Trigger, Update, UpdateValue};
use esmc_source::Diagnostic;

/// What a shared object cannot offer to its host.
pub fn refusals_for_host(model: &Model) -> Vec<Diagnostic> {
    [affects_on_observed(model), unseen_triggers(model), equalities_as_crossings(model)].concat()
}

/// An equation would overwrite at once what the event has set.
fn affects_on_observed(model: &Model) -> Vec<Diagnostic> {
    let subjects = subjects(model);
    let is_observed = |affect: &&Affect| subjects.get(&affect.target).is_some_and(|subject| !subject.is_rate);
    let refusal = |affect: &Affect| {
        let name = &model.variables[affect.target].name;
        let message = format!("an event sets `{name}`, which an equation defines at all times");
        let advice = "an event may set a state, or an unknown that has no equation";
        Diagnostic::unsupported("event_sets_observed", message).at(affect.span).advise(advice)
    };
    model.events.iter().flat_map(Event::all_affects).filter(is_observed).map(refusal).collect()
}

/// Only the host knows when data or the mesh change, so compiled code cannot compute a value then.
fn unseen_triggers(model: &Model) -> Vec<Diagnostic> {
    let is_unseen = |update: &Update| {
        matches!(update.trigger, Trigger::Record(_) | Trigger::Remesh)
            && matches!(update.value, UpdateValue::Expression(_))
    };
    let refusal = |(name, update): (&str, &Update)| {
        let message = format!("`{name}` is computed when data or the mesh change, which esmc cannot see");
        Diagnostic::unsupported("update_trigger", message).at(update.span)
    };
    updates(model).filter(|(_, update)| is_unseen(update)).map(refusal).collect()
}

/// An equality of two moving sides is true for no time at all, so it is never seen to turn true.
fn equalities_as_crossings(model: &Model) -> Vec<Diagnostic> {
    let mut flags = Flags::new(model);
    let equalities = crossings(model).filter(|&expr| flags.classify(model, expr) == Watched::Equality);
    let refusal = |expr| {
        let finding = Diagnostic::unsupported("crossing_equality", "the condition of a crossing tests for equality");
        finding.at(model.exprs.span(expr)).advise("for `a == b` write `a - b`, whose zero is then located")
    };
    equalities.map(refusal).collect()
}

/// What cannot be integrated without a host.
pub fn refusals_for_run(model: &Model) -> Vec<Diagnostic> {
    let handlers = updates(model).filter_map(|(name, update)| {
        let UpdateValue::Handler(handler) = &update.value else { return None };
        let message = format!("`{name}` is updated by the handler `{handler}`, which only a host has");
        let advice = "build a shared object, and set the parameter from the host";
        Some(Diagnostic::unsupported("update_handler", message).at(update.span).advise(advice))
    });
    refusals_for_host(model).into_iter().chain(handlers).chain(model.findings_of(&model.run_obstacles)).collect()
}

/// Every update, with the name of its parameter.
fn updates(model: &Model) -> impl Iterator<Item = (&str, &Update)> {
    let variables = model.variables.as_slice().iter();
    variables.flat_map(|variable| variable.updates.iter().map(|update| (variable.name.as_str(), update)))
}
