//! What the root document says about the model as a whole: its name, precision, clock, solver and coordinates.

use super::names::Names;
use crate::compose::Assembly;
use crate::dialect;
use crate::findings::all;
use crate::json::{Entry, Json};
use crate::time::Instant;
use crate::version::Version;
use esmc_model::{Coordinate, Precision, Solver, Splitting, Stiffness};
use esmc_source::{Diagnostic, Span};

pub struct Settings {
    pub name: String,
    pub description: Option<String>,
    /// The precision of the variables that declare none.
    pub precision: Precision,
    /// The instant at which time is 0, as it is written.
    pub origin: Option<String>,
    pub solver: Solver,
}

impl Settings {
    /// `chosen` is the precision that the caller asks for.
    pub fn read(assembly: &Assembly, chosen: Option<Precision>) -> Settings {
        let root = assembly.root();
        let metadata = |key| root.get("metadata")?.string_at(key);
        let origin = origin(root);
        Settings {
            precision: choose_precision(assembly, chosen),
            name: metadata("name").unwrap_or_default(),
            description: metadata("description"),
            origin: origin.as_ref().and_then(Json::text).map(|text| text.to_string()),
            solver: root.get("solver").and_then(|solver| read_solver(&solver, origin.as_ref())).unwrap_or_default(),
        }
    }
}

/// From 2.4 a root may leave the precision to the caller.
fn choose_precision(assembly: &Assembly, chosen: Option<Precision>) -> Precision {
    let root = assembly.root();
    let implied = (root.version() < Version::OPERATORS).then_some(Precision::Float64);
    let declared = assembly.instances[Assembly::ROOT].precision.or(implied);
    if let (Some(declared), Some(chosen)) = (declared, chosen)
        && declared != chosen
    {
        let message = format!("{chosen:?} is asked for, and the document is {declared:?}");
        let field = root.get("domain").and_then(|domain| domain.get("element_type")).or_else(|| root.get("esm"));
        let finding = Diagnostic::invalid("precision_choice_conflict", message)
            .at(field.map_or(Span::NONE, |field| field.span()))
            .note("precision can be chosen for a document of format 2.4.0 or later that has no `domain.element_type`");
        root.findings().add(finding);
    }
    declared.or(chosen).unwrap_or_default()
}

/// The field that says when time is 0.
fn origin(root: &Json) -> Option<Json> {
    let temporal = root.get("domain")?.get("temporal")?;
    ["reference_time", "start"].into_iter().filter_map(|key| temporal.get(key)).find(|time| !time.is_text(""))
}

fn read_solver(json: &Json, origin: Option<&Json>) -> Option<Solver> {
    json.fields(&["stiffness", "abstol", "reltol", "splitting", "external", "time_span"])?;
    for (key, code) in
        [("external", "solver_external_version_too_old"), ("time_span", "solver_time_span_version_too_old")]
    {
        if let Some(span) = json.key(key) {
            dialect::since(json, Version::new(1, 3), code, &format!("`{key}`"), span);
        }
    }
    let orders = [("none", None), ("lie", Some(Splitting::Lie)), ("strang", Some(Splitting::Strang))];
    let splitting = json.get("splitting").and_then(|splitting| splitting.choice(&orders)).flatten();
    if let Some(external) = json.get("external") {
        let is_path = external.text().is_none_or(|path| !path.is_empty() && !path.contains("${"));
        external.check(is_path, "solver_external_unresolved", "this must be a path, and cannot use the environment");
    }
    let degrees = [("low", Stiffness::Low), ("moderate", Stiffness::Moderate), ("high", Stiffness::High)];
    let tolerance = |key| json.get(key)?.positive();
    Some(Solver {
        stiffness: json.get("stiffness").and_then(|stiffness| stiffness.choice(&degrees)),
        splitting,
        abstol: tolerance("abstol"),
        reltol: tolerance("reltol"),
        time_span: json.get("time_span").and_then(|span| read_time_span(&span, origin)),
    })
}

fn read_time_span(json: &Json, origin: Option<&Json>) -> Option<[f64; 2]> {
    json.fields(&["start", "end"])?;
    let seconds = |key| {
        let bound = json.need(key)?;
        if bound.as_text().is_none() {
            return bound.number();
        }
        Some(Instant::read(&bound)?.seconds_since(origin.map_or(Some(Instant::EPOCH), Instant::read)?))
    };
    let [Some(start), Some(end)] = ["start", "end"].map(seconds) else { return None };
    json.check(start < end, "solver_time_span_invalid", "`end` must be after `start`")?;
    Some([start, end])
}

pub fn read_coordinates(names: &Names) -> Vec<Coordinate> {
    names.assembly.root().map("coordinates").iter().filter_map(|entry| read_coordinate(entry, names)).collect()
}

fn read_coordinate(Entry { name, value: json, .. }: &Entry, names: &Names) -> Option<Coordinate> {
    json.fields(&["source", "values", "standard_name", "units", "axis"]);
    json.check(json.has("source") != json.has("values"), "schema", "a coordinate has a `source` or `values`");
    let source = json.string_at("source").and_then(|name| match names.variables_ending_with(&name)[..] {
        [variable] => Some(variable),
        _ => {
            let message = format!("`{name}` does not name one variable, so output will lack this coordinate");
            json.warn_once("coordinate_left_out", message, json.span());
            None
        }
    });
    let values = json.get("values").and_then(|values| all(values.some_items().iter().map(Json::number)));
    let has_contents = source.is_some() || values.is_some();
    let coordinate = Coordinate {
        name: name.to_string(),
        source,
        values: values.unwrap_or_default(),
        axis: json.get("axis").and_then(|axis| axis.keyword(&["X", "Y", "Z", "T"])).map(String::from),
        standard_name: json.string_at("standard_name"),
        units: json.string_at("units"),
    };
    has_contents.then_some(coordinate)
}
