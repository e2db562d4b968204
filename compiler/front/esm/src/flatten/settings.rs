//! What the root document says about the model as a whole: its name, its clock, its solver and its coordinates.

use super::Flattener;

use crate::findings::all;
use crate::json::{Entry, Json, Value};
use crate::time::Instant;
use crate::version::{self, Version};
use esmc_model::{AxisOrder, Coordinate, Solver, Stiffness};

impl Flattener<'_, '_> {
    pub(super) fn read_settings(&mut self) {
        self.model.precision = self.choose_precision();
        let (root, model) = (self.root(), &mut self.model);
        if let Some(metadata) = root.get("metadata") {
            (model.name, model.description) =
                (metadata.string_at("name").unwrap_or_default(), metadata.string_at("description"));
        }

        // Format 2 fixes the order. Before it, documents were written against an implementation that had another.
        if root.version() < Version::TEMPLATES_ONLY {
            model.axis_order = AxisOrder::WidestOperand;
        }
        model.domain.time_name = version::time_name(root);
        let temporal = root.get("domain").and_then(|domain| domain.get("temporal"));
        let origin = temporal.and_then(|temporal| {
            let is_given = |time: &Json| time.as_text().is_none_or(|text| !text.is_empty());
            ["reference_time", "start"].into_iter().filter_map(|key| temporal.get(key)).find(is_given)
        });
        model.domain.origin = origin.as_ref().and_then(Json::text).map(|text| text.to_string());
        model.solver = root.get("solver").and_then(|solver| read_solver(&solver, origin.as_ref())).unwrap_or_default();
    }

    pub(super) fn read_coordinates(&mut self) {
        for Entry { name, value: json, .. } in self.root().map("coordinates") {
            json.fields(&["source", "values", "standard_name", "units", "axis"]);
            json.check(json.has("source") != json.has("values"), "schema", "a coordinate has a `source` or `values`");
            let source = json.string_at("source").and_then(|name| match self.variables_ending_with(&name)[..] {
                [variable] => Some(variable),
                _ => {
                    let message = format!("`{name}` does not name one variable, so output will lack this coordinate");
                    json.warn_once("coordinate_left_out", message, json.span());
                    None
                }
            });
            let values = json.get("values").and_then(|values| all(values.some_items().iter().map(Json::number)));
            let axis = json.get("axis").and_then(|axis| axis.keyword(&["X", "Y", "Z", "T"])).map(String::from);
            let (standard_name, units) = (json.string_at("standard_name"), json.string_at("units"));
            if source.is_some() || values.is_some() {
                let (name, values) = (name.to_string(), values.unwrap_or_default());
                self.model.coordinates.push(Coordinate { name, source, values, standard_name, units, axis });
            }
        }
    }
}

fn read_solver(json: &Json, origin: Option<&Json>) -> Option<Solver> {
    json.fields(&["stiffness", "abstol", "reltol", "splitting", "external", "time_span"])?;
    for (key, code) in
        [("external", "solver_external_version_too_old"), ("time_span", "solver_time_span_version_too_old")]
    {
        json.key(key).inspect(|&span| version::since(json, Version(1, 3), code, &format!("`{key}`"), span));
    }
    json.get("splitting").and_then(|splitting| splitting.keyword(&["none", "lie", "strang"]));
    if let Some(external) = json.get("external") {
        let is_path = external.text().is_none_or(|path| !path.is_empty() && !path.contains("${"));
        external.check(is_path, "solver_external_unresolved", "this must be a path, and cannot use the environment");
    }
    let degrees = [("low", Stiffness::Low), ("moderate", Stiffness::Moderate), ("high", Stiffness::High)];
    let tolerance = |key| json.get(key)?.positive();
    Some(Solver {
        stiffness: json.get("stiffness").and_then(|stiffness| stiffness.choice(&degrees)),
        abstol: tolerance("abstol"),
        reltol: tolerance("reltol"),
        time_span: json.get("time_span").and_then(|span| read_time_span(&span, origin)),
    })
}

fn read_time_span(json: &Json, origin: Option<&Json>) -> Option<[f64; 2]> {
    json.fields(&["start", "end"])?;
    let bound = |key| {
        let bound = json.need(key)?;
        let Value::Text(_) = bound.value() else { return bound.number() };
        Some(Instant::read(&bound)?.seconds_since(origin.map_or(Some(Instant::default()), Instant::read)?))
    };
    let (start, end) = bound("start").zip(bound("end"))?;
    json.check(start < end, "solver_time_span_invalid", "`end` must be after `start`")?;
    Some([start, end])
}
