//! Reads the rules by which parameters change during a run.

use super::events::read_schedule;
use super::ingest;
use crate::compose::Assembly;
use crate::flatten::draft::{Declaration, Store};
use crate::flatten::resolve::{Reader, Resolver, Scope};
use crate::json::Json;
use crate::version::Version;
use esmc_model::{DataSourceId, Direction, FileBinding, Trigger, Update, UpdateValue, VarId};
use esmc_source::Diagnostic;

#[derive(Clone, Copy)]
enum RuleKind {
    Wiener,
    Schedule,
    Condition,
    Crossing,
    Data,
    Remesh,
}

const RULE_KINDS: [(&str, RuleKind); 6] = [
    ("wiener", RuleKind::Wiener),
    ("schedule", RuleKind::Schedule),
    ("condition", RuleKind::Condition),
    ("crossing", RuleKind::Crossing),
    ("data", RuleKind::Data),
    ("remesh", RuleKind::Remesh),
];

const DIRECTIONS: [(&str, Direction); 3] = [("up", Direction::Up), ("down", Direction::Down), ("any", Direction::Any)];

const FILE_FIELDS: [&str; 7] =
    ["file_variable", "unit_conversion", "codes", "select", "description", "reference", "records_per_sample"];

/// Gives each variable the rules of its `update`.
pub fn updates(declarations: &[Declaration], resolver: &mut Resolver, store: &mut Store) {
    for Declaration { variable, json } in declarations {
        let Some(field) = json.get("update") else { continue };
        let scope = Scope::of(store.variables[*variable].component);
        let rules = read_rules(field, *variable, &mut resolver.reader(store, scope));
        check_rules(&rules, json);
        store.variables[*variable].updates = rules;
    }
}

fn read_rules(field: Json, parameter: VarId, reader: &mut Reader) -> Vec<Update> {
    field.check(!field.is_array() || field.items().len() != 1, "schema", "a single rule is written without brackets");
    let rules = if field.is_array() { field.some_items() } else { vec![field] };
    rules.iter().filter_map(|rule| read_rule(rule, parameter, reader)).collect()
}

/// Checks what the rules ask of the rest of their variable's declaration.
fn check_rules(rules: &[Update], variable: &Json) {
    if rules.iter().any(|rule| matches!(rule.trigger, Trigger::Wiener)) {
        let message = "noise needs a `distribution`, and must be the parameter's only update";
        variable.check(rules.len() == 1 && variable.has("distribution"), "schema", message);
    }
    let refills =
        |rule: &Update| matches!(rule.trigger, Trigger::Schedule { .. } | Trigger::Record(_) | Trigger::Remesh);
    // From 2.0, a coupling may give a data-fed parameter its shape.
    if rules.iter().any(refills) && variable.version() < Version::TEMPLATES_ONLY {
        let message = "this parameter is refilled, and needs a `shape`, which may be `[]`";
        variable.check(variable.has("shape"), "schema", message);
    }
}

fn read_rule(json: &Json, parameter: VarId, reader: &mut Reader) -> Option<Update> {
    let allow = |own: &[&str]| json.fields(&[&["kind", "expression", "from", "handler"], own].concat());
    let trigger = match json.need("kind")?.choice(&RULE_KINDS)? {
        RuleKind::Wiener => {
            json.fields(&["kind"])?;
            return Some(Update { trigger: Trigger::Wiener, value: UpdateValue::Noise, span: json.span() });
        }
        RuleKind::Schedule => read_schedule(allow(&["times", "interval", "initial_offset"])?),
        RuleKind::Condition => reader.expression(&allow(&["when"])?.need("when")?).map(Trigger::Condition),
        RuleKind::Crossing => {
            let direction = json.optional("direction", |direction| direction.choice(&DIRECTIONS));
            let condition = reader.expression(&allow(&["when", "direction"])?.need("when")?)?;
            Some(Trigger::Crossing(condition, direction?.unwrap_or(Direction::Any)))
        }
        RuleKind::Data => {
            data_source(&allow(&["source"])?.need("source")?, reader.names().assembly).map(Trigger::Record)
        }
        RuleKind::Remesh => allow(&["hook"]).map(|_| Trigger::Remesh),
    };
    Some(Update { value: read_value(json, parameter, reader)?, trigger: trigger?, span: json.span() })
}

fn read_value(rule: &Json, parameter: VarId, reader: &mut Reader) -> Option<UpdateValue> {
    match ["expression", "from", "handler"].map(|key| rule.get(key)) {
        [Some(expression), None, None] => reader.expression(&expression).map(UpdateValue::Expression),
        [None, Some(from), None] => read_file_binding(rule, &from, parameter, reader).map(UpdateValue::File),
        [None, None, Some(handler)] => {
            handler.fields(&["handler_id", "read_vars", "read_params", "config"])?;
            Some(UpdateValue::Handler(handler.need("handler_id")?.text()?.to_string()))
        }
        _ => rule.fail("schema", "an update takes its value from one of `expression`, `from` and `handler`"),
    }
}

/// The data source that a field names.
fn data_source(field: &Json, assembly: &Assembly) -> Option<DataSourceId> {
    let name = field.text()?;
    assembly.data_source(&name).or_else(|| {
        let finding = Diagnostic::invalid("data_source_undefined", format!("there is no data source `{name}`"));
        let known = assembly.data_sources.as_slice().iter().map(|source| &source.name);
        field.findings().misspelt(finding.at(field.span()), &name, known)
    })
}

fn read_file_binding(rule: &Json, from: &Json, parameter: VarId, reader: &mut Reader) -> Option<FileBinding> {
    from.fields(&FILE_FIELDS)?;
    let conversion = from.get("unit_conversion").and_then(|conversion| reader.expression(&conversion));
    let assembly = reader.names().assembly;
    let source = rule.get("source").and_then(|name| assembly.data_source(name.as_text()?));
    let instance = assembly.parts[reader.store().variables[parameter].component].instance;
    let temporal = source.and_then(|source| assembly.data_sources[source].json.get("temporal"));
    let records = [Some(from), temporal.as_ref()].into_iter().find_map(|owner| owner?.get("records_per_sample"));
    let records = records.and_then(|count| {
        count
            .as_integer()
            .filter(|count| matches!(count, 1 | 2))
            .or_else(|| count.fail("records_per_sample_invalid", "this must be 1 or 2"))
    });
    Some(FileBinding {
        variable: from.need("file_variable")?.text()?.to_string(),
        unit_conversion: from.get("unit_conversion").map(|conversion| conversion.canonical()),
        conversion: conversion.map(|expr| ingest::conversion(expr, parameter, reader.store())),
        select: from.get("select").and_then(|select| ingest::select(&select, instance, assembly)),
        codes: from.get("codes").and_then(|codes| ingest::codes(&codes)),
        asks_for_pair: records == Some(2),
        is_static: source.is_some_and(|source| assembly.data_sources[source].timing().is_static()),
    })
}
