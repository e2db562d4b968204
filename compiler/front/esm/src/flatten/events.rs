//! Events, and the updates of parameters.

use super::Flattener;
use super::merge::Generic;
use super::resolve::Scope;
use crate::findings::all;
use crate::json::Json;
use crate::version::Version;
use esmc_model::{Affect, ComponentId, Direction, Event, Kind, Trigger, Update, UpdateValue, When};
use esmc_source::Diagnostic;

/// The fields of an event besides those that say when it fires.
pub const EVENT_FIELDS: [&str; 4] = ["name", "description", "affects", "reinitialize"];
pub const CONTINUOUS_FIELDS: [&str; 3] = ["conditions", "affect_neg", "root_find"];

impl Flattener<'_, '_> {
    pub(super) fn read_events(&mut self, component: ComponentId) {
        for (key, own) in [("continuous_events", &CONTINUOUS_FIELDS[..]), ("discrete_events", &["trigger"])] {
            for json in self.assembly.parts[component].json.list(key) {
                let is_continuous = key == "continuous_events";
                if json.fields(&[&EVENT_FIELDS, own].concat()).is_some()
                    && !self.hold_if_generic(Generic::event(&json, component, is_continuous))
                {
                    self.read_event(&json, is_continuous, Scope::of(component));
                }
            }
        }
    }

    pub(super) fn read_event(&mut self, json: &Json, is_continuous: bool, scope: Scope) -> Option<()> {
        let when = if is_continuous {
            self.read_crossings(json, scope)
        } else {
            self.read_trigger(json, scope).map(When::Discrete)
        };
        let affects = self.read_affects(&json.need("affects")?, scope)?;
        let (name, reinitialize) = (json.string_at("name"), json.flag_at("reinitialize").unwrap_or(false));
        self.model.events.push(Event {
            name,
            component: scope.component,
            when: when?,
            affects,
            reinitialize,
            span: json.span(),
        });
        Some(())
    }

    fn read_crossings(&mut self, json: &Json, scope: Scope) -> Option<When> {
        let conditions =
            all(json.need("conditions")?.some_items().iter().map(|condition| self.expression(condition, scope)));
        let falling = json.get("affect_neg").map_or(Some(None), |affects| self.read_affects(&affects, scope).map(Some));
        // Format 1.0 also had `all`, which asks for every root and for neither side of it.
        let sides = [("left", false), ("right", true), ("all", false)];
        let sides = if json.version() < Version::STRICT { &sides[..] } else { &sides[..2] };
        let right_of_root = json.get("root_find").map_or(Some(false), |side| side.choice(sides));
        Some(When::Continuous { conditions: conditions?, falling: falling?, right_of_root: right_of_root? })
    }

    fn read_trigger(&mut self, event: &Json, scope: Scope) -> Option<Trigger> {
        let json = event.need("trigger")?;
        match json.need("type")?.keyword(&["condition", "periodic", "preset_times"])? {
            "condition" => self
                .expression(&json.fields(&["type", "expression"])?.need("expression")?, scope)
                .map(Trigger::Condition),
            "periodic" => {
                json.fields(&["type", "interval", "initial_offset"])?.need("interval").and(read_schedule(&json))
            }
            _ => json.fields(&["type", "times"])?.need("times").and(read_schedule(&json)),
        }
    }

    fn read_affects(&mut self, list: &Json, scope: Scope) -> Option<Vec<Affect>> {
        all(list.items().iter().map(|json| {
            let lhs = json.fields(&["lhs", "rhs"])?.need("lhs")?;
            let target = self.variable(&lhs, scope, "event_var_undeclared");
            let (value, target) = (self.expression(&json.need("rhs")?, scope)?, target?);
            let variable = &self.model.variables[target];
            if variable.kind == Kind::Parameter {
                let finding =
                    Diagnostic::invalid("event_affects_parameter", format!("`{}` is a parameter", variable.name));
                return self
                    .findings
                    .fail(finding.at(lhs.span()).advise("an event sets unknowns; give the parameter an `update`"));
            }
            Some(Affect { target, value, span: json.span() })
        }))
    }

    /// The `update` rules of a variable's declaration.
    pub(super) fn read_updates(&mut self, variable: &Json, scope: Scope) -> Vec<Update> {
        let Some(update) = variable.get("update") else { return Vec::new() };
        update.check(
            !update.is_array() || update.items().len() != 1,
            "schema",
            "a single rule is written without brackets",
        );
        let rules = if update.is_array() { update.some_items() } else { vec![update] };
        let updates: Vec<Update> = rules.iter().filter_map(|rule| self.read_update(rule, scope)).collect();
        if updates.iter().any(|update| matches!(update.trigger, Trigger::Wiener)) {
            let message = "noise needs a `distribution`, and must be the parameter's only update";
            variable.check(updates.len() == 1 && variable.has("distribution"), "schema", message);
        }
        let is_buffer =
            |update: &Update| matches!(update.trigger, Trigger::Schedule { .. } | Trigger::Data(_) | Trigger::Remesh);
        // From 2.0, a coupling may give a data-fed parameter its shape.
        if updates.iter().any(is_buffer) && variable.version() < Version::TEMPLATES_ONLY {
            variable.check(
                variable.has("shape"),
                "schema",
                "this parameter is refilled, and needs a `shape`, which may be `[]`",
            );
        }
        updates
    }

    fn read_update(&mut self, json: &Json, scope: Scope) -> Option<Update> {
        let kind = json.need("kind")?.keyword(&["wiener", "schedule", "condition", "crossing", "data", "remesh"])?;
        let allow = |own: &[&str]| json.fields(&[&["kind", "expression", "from", "handler"], own].concat());
        let trigger = match kind {
            "wiener" => {
                return json.fields(&["kind"]).map(|_| Update {
                    trigger: Trigger::Wiener,
                    value: UpdateValue::Noise,
                    span: json.span(),
                });
            }
            "schedule" => read_schedule(allow(&["times", "interval", "initial_offset"])?),
            "condition" => self.expression(&allow(&["when"])?.need("when")?, scope).map(Trigger::Condition),
            "crossing" => {
                let directions = [("up", Direction::Up), ("down", Direction::Down), ("any", Direction::Any)];
                let direction =
                    json.get("direction").map_or(Some(Direction::Any), |direction| direction.choice(&directions));
                Some(Trigger::Crossing(
                    self.expression(&allow(&["when", "direction"])?.need("when")?, scope)?,
                    direction?,
                ))
            }
            "data" => self.data_source(&allow(&["source"])?.need("source")?).map(Trigger::Data),
            _ => allow(&["hook"]).map(|_| Trigger::Remesh),
        };
        Some(Update { value: self.read_update_value(json, scope)?, trigger: trigger?, span: json.span() })
    }

    fn read_update_value(&mut self, json: &Json, scope: Scope) -> Option<UpdateValue> {
        match ["expression", "from", "handler"].map(|key| json.get(key)) {
            [Some(expression), None, None] => self.expression(&expression, scope).map(UpdateValue::Expression),
            [None, Some(from), None] => {
                from.fields(&[
                    "file_variable",
                    "unit_conversion",
                    "codes",
                    "select",
                    "description",
                    "reference",
                    "records_per_sample",
                ])?;
                from.get("unit_conversion").and_then(|conversion| self.expression(&conversion, scope));
                self.file_binding(json, &from).map(UpdateValue::File)
            }
            [None, None, Some(handler)] => {
                handler.fields(&["handler_id", "read_vars", "read_params", "config"])?;
                Some(UpdateValue::Handler(handler.need("handler_id")?.text()?.to_string()))
            }
            _ => json.fail("schema", "an update takes its value from one of `expression`, `from` and `handler`"),
        }
    }
}

fn read_schedule(json: &Json) -> Option<Trigger> {
    json.check(json.has("times") || json.has("interval"), "schema", "a schedule needs `times` or an `interval`")?;
    let times = json.get("times").map_or(Some(Vec::new()), |times| all(times.some_items().iter().map(Json::number)))?;
    let interval = json.get("interval").map_or(Some(None), |interval| interval.positive().map(Some))?;
    Some(Trigger::Schedule { times, interval, offset: json.number_at("initial_offset").unwrap_or(0.0) })
}
