//! Checks the parameters that are fed from data files: who sizes them, and how many records they hold.

use super::draft::{Declaration, Obstacles, Store, Variables};
use crate::compose::{Assembly, SharedSource};
use crate::json::Json;
use crate::version::Version;
use esmc_model::{SetId, Trigger, Update, Variable};
use esmc_source::Diagnostic;

/// The `extent` of a source names a metaparameter that the number of its rows is to set.
pub fn check_extents(assembly: &Assembly, variables: &Variables, obstacles: &mut Obstacles) {
    let declared = || assembly.instances.as_slice().iter().flat_map(|instance| instance.metaparameters.keys());
    for (id, SharedSource { name: source, json, .. }) in assembly.data_sources.iter() {
        let Some(field) = json.get("extent").and_then(|extent| extent.get("metaparameter")) else { continue };
        let Some(name) = field.as_text() else { continue };
        if assembly.defaulted.contains(name) {
            // The default only holds the place of the number of rows, and arrays of that size would not fit the data.
            let message = format!("the rows of `{source}` decide `{name}`, and have not been counted");
            let finding = Diagnostic::unsupported("data_extent", message)
                .at(field.span())
                .advise(format!("let esmc read the source, or pass `-D {name}=ROWS`"));
            let reads_source = |update: &Update| matches!(update.trigger, Trigger::Record(read) if read == id);
            for (_, fed) in variables.iter().filter(|(_, variable)| variable.updates.iter().any(reads_source)) {
                obstacles.hinder_compiling(finding.clone(), &fed.name);
            }
        } else if !declared().any(|known| known == name) && !is_resolved(assembly) {
            let message = format!("the `extent` of `{source}` names `{name}`, which is no open metaparameter");
            let finding = Diagnostic::invalid("template_import_unknown_name", message).at(field.span());
            assembly.findings().add_misspelt(finding, name, declared());
        }
    }
}

/// Whether the document is as a loader writes it out: with its mounts inlined and its metaparameters spent.
fn is_resolved(assembly: &Assembly) -> bool {
    let sets = assembly.root().map("index_sets");
    let is_number = |size: Json| size.as_text().is_none() && !size.is_object();
    assembly.instances.len() == 1
        && !assembly.root().has("metaparameters")
        && !sets.is_empty()
        && sets.iter().all(|set| set.value.get("size").is_none_or(is_number))
}

/// From format 2, a data-fed parameter whose first axis is a record axis holds the two records around the time.
pub fn check_records(assembly: &Assembly, declarations: &[Declaration], store: &Store) {
    for Declaration { variable, json } in declarations {
        let Some(update) = json.get("update").filter(|_| json.version() >= Version::TEMPLATES_ONLY) else { continue };
        let variable = &store.variables[*variable];
        let rules = if update.is_array() { update.items() } else { vec![update] };
        for (rule, update) in rules.iter().zip(&variable.updates) {
            if let Trigger::Record(source) = update.trigger
                && check_rule(rule, variable, &assembly.data_sources[source].json, store).is_none()
            {
                break;
            }
        }
    }
}

/// Gives `None` for a fault that would only be reported again for the variable's other rules.
fn check_rule(rule: &Json, variable: &Variable, source: &Json, store: &Store) -> Option<()> {
    let is_record_axis = |set: &SetId| store.sets[*set].is_record_axis;
    let shape = variable.shape.as_deref().unwrap_or_default();
    rule.check(!shape.iter().skip(1).any(is_record_axis), "record_axis_misplaced", "a record axis must come first")?;

    let has_pair = shape.first().is_some_and(is_record_axis);
    let temporal = source.get("temporal");
    if has_pair && !temporal.as_ref().is_some_and(|temporal| temporal.has("start")) {
        let message = "this parameter has a record axis, and its source does not vary in time";
        rule.report("record_axis_time_invariant_source", message);
    }

    if let Some(count) = [rule.get("from"), temporal].into_iter().find_map(|owner| owner?.get("records_per_sample")) {
        let advice =
            "`records_per_sample` is deprecated: a first axis with `\"records\": true` says that there are two";
        count.warn_once("deprecated_records_per_sample", advice.into(), count.span());
        if count.integer()? != 1 + i64::from(has_pair) {
            count.report("records_per_sample_invalid", format!("this disagrees with the shape of `{}`", variable.name));
        }
    }
    Some(())
}
