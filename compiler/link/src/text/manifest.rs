//! `NAME.json`: what a library holds, for tools that would rather not load it.

use super::banner::{VERSION, banner};
use crate::api::ABI_VERSION;
use crate::{Library, Toolchain};
use esmc_plan::{Cadence, Extent, Feed, InputDecl, Interface, State, Variable, cells};
use serde_json::{Value, json};

/// It rises only if a key changes its meaning. Keys may be added.
const MANIFEST_VERSION: i64 = 1;

pub fn manifest(library: &Library, toolchain: &Toolchain) -> String {
    let Library { name, interface, .. } = library;
    let mut manifest = json!({
        "comment": banner(),
        "manifest_version": MANIFEST_VERSION,
        "abi_version": ABI_VERSION,
        "compiler_version": VERSION,
        "name": name.to_string(),
        "model": interface.name,
        "library": toolchain.file_name(name),
        "target": toolchain.target,
        "cpus": library.variants.iter().map(|variant| &variant.cpu).collect::<Vec<_>>(),
    });
    library.provenance.iter().for_each(|(key, value)| manifest[key] = value.clone());
    manifest["functions"] = library.api.exports(name).into();
    manifest["state_count"] =
        interface.states.iter().map(|one| cells(&one.variable.shape).fixed()).sum::<Option<i64>>().into();
    manifest["states"] = interface.states.iter().map(|one| state(interface, one)).collect();
    manifest["inputs"] = inputs(interface);
    manifest["observed"] =
        interface.observed.iter().filter(|one| !one.is_internal()).map(|one| variable(interface, one)).collect();
    format!("{manifest:#}\n")
}

fn state(interface: &Interface, state: &State) -> Value {
    let mut entry = variable(interface, &state.variable);
    entry["offset"] = state.offset.fixed().into();
    entry["has_initial"] = state.has_initial.into();
    entry
}

fn inputs(interface: &Interface) -> Value {
    let mut feeds = vec![Vec::new(); interface.inputs.len()];
    for one in &interface.feeds {
        feeds[one.input.index()].push(feed(one));
    }
    interface.inputs.iter().zip(feeds).map(|(one, feeds)| input(interface, one, feeds)).collect()
}

fn feed(feed: &Feed) -> Value {
    // An expression that is nested too deeply for a JSON reader stays a string.
    let conversion =
        feed.unit_conversion.as_deref().map(|text| serde_json::from_str(text).unwrap_or(Value::from(text)));
    json!({"source": feed.source, "file_variable": feed.file_variable, "unit_conversion": conversion})
}

fn input(interface: &Interface, input: &InputDecl, feeds: Vec<Value>) -> Value {
    let mut entry = variable(interface, &input.variable);
    entry["kind"] = if input.cadence == Cadence::Const { "parameter" } else { "forcing" }.into();
    entry["required"] = input.default.is_none().into();
    if let Some(&[value]) = input.default.as_deref() {
        entry["default"] = value.into();
    }
    if !feeds.is_empty() {
        entry["data"] = feeds.into();
    }
    entry
}

fn variable(interface: &Interface, variable: &Variable) -> Value {
    let extent = |extent: &Extent| match extent.size {
        Some((size, more)) => json!({"size": interface.sizes[size.index()].name, "plus": more}),
        None => extent.max.into(),
    };
    let bound = |number: Option<f64>, name: &Option<String>| name.as_deref().map_or(json!(number), Value::from);
    json!({
        "name": variable.name,
        "units": variable.units,
        "description": variable.description,
        "shape": variable.shape.iter().map(extent).collect::<Value>(),
        "axes": variable.axes,
        "count": cells(&variable.shape).fixed(),
        "lower": bound(variable.lower, &variable.lower_name),
        "upper": bound(variable.upper, &variable.upper_name),
        "records": variable.has_records,
    })
}
