//! Reads one event of a component or of a coupling.

use crate::findings::all;
use crate::flatten::resolve::Reader;
use crate::json::Json;
use crate::version::Version;
use esmc_model::{Affect, Event, Trigger, VariableKind, When};
use esmc_source::Diagnostic;

/// The fields of an event besides those that say when it fires.
pub const COMMON_FIELDS: [&str; 4] = ["name", "description", "affects", "reinitialize"];

#[derive(Clone, Copy, PartialEq)]
pub enum Timing {
    Continuous,
    Discrete,
}

impl Timing {
    /// The fields that say when such an event fires.
    pub fn fields(self) -> &'static [&'static str] {
        match self {
            Timing::Continuous => &["conditions", "affect_neg", "root_find"],
            Timing::Discrete => &["trigger"],
        }
    }
}

#[derive(Clone, Copy)]
enum TriggerType {
    Condition,
    Periodic,
    PresetTimes,
}

const TRIGGER_TYPES: [(&str, TriggerType); 3] = [
    ("condition", TriggerType::Condition),
    ("periodic", TriggerType::Periodic),
    ("preset_times", TriggerType::PresetTimes),
];

pub fn read(json: &Json, timing: Timing, reader: &mut Reader) -> Option<Event> {
    let when = match timing {
        Timing::Continuous => read_crossings(json, reader),
        Timing::Discrete => read_trigger(json, reader).map(When::Discrete),
    };
    Some(Event {
        affects: read_affects(&json.need("affects")?, reader)?,
        name: json.string_at("name"),
        reinitialize: json.flag_at("reinitialize").unwrap_or(false),
        component: reader.scope().component,
        when: when?,
        span: json.span(),
    })
}

fn read_crossings(json: &Json, reader: &mut Reader) -> Option<When> {
    let conditions = all(json.need("conditions")?.some_items().iter().map(|condition| reader.expression(condition)));
    let falling = json.optional("affect_neg", |affects| read_affects(affects, reader));
    let mut sides = vec![("left", false), ("right", true)];
    // Format 1.0 also had `all`, which asks for every root and for neither side of it.
    if json.version() < Version::STRICT {
        sides.push(("all", false));
    }
    let right_of_root = json.optional("root_find", |side| side.choice(&sides))?.unwrap_or(false);
    Some(When::Continuous { conditions: conditions?, falling: falling?, right_of_root })
}

fn read_trigger(event: &Json, reader: &mut Reader) -> Option<Trigger> {
    let json = event.need("trigger")?;
    match json.need("type")?.choice(&TRIGGER_TYPES)? {
        TriggerType::Condition => {
            reader.expression(&json.fields(&["type", "expression"])?.need("expression")?).map(Trigger::Condition)
        }
        TriggerType::Periodic => {
            json.fields(&["type", "interval", "initial_offset"])?.need("interval").and(read_schedule(&json))
        }
        TriggerType::PresetTimes => json.fields(&["type", "times"])?.need("times").and(read_schedule(&json)),
    }
}

pub(super) fn read_schedule(json: &Json) -> Option<Trigger> {
    json.check(json.has("times") || json.has("interval"), "schema", "a schedule needs `times` or an `interval`")?;
    Some(Trigger::Schedule {
        times: json.optional("times", |times| all(times.some_items().iter().map(Json::number)))?.unwrap_or_default(),
        interval: json.optional("interval", Json::positive)?,
        offset: json.number_at("initial_offset").unwrap_or(0.0),
    })
}

fn read_affects(list: &Json, reader: &mut Reader) -> Option<Vec<Affect>> {
    all(list.items().iter().map(|json| read_affect(json, reader)))
}

fn read_affect(json: &Json, reader: &mut Reader) -> Option<Affect> {
    let lhs = json.fields(&["lhs", "rhs"])?.need("lhs")?;
    let target = reader.variable(&lhs, "event_var_undeclared");
    let value = reader.expression(&json.need("rhs")?)?;
    let target = target?;
    let variable = &reader.store().variables[target];
    if variable.kind == VariableKind::Parameter {
        let finding = Diagnostic::invalid("event_affects_parameter", format!("`{}` is a parameter", variable.name))
            .at(lhs.span())
            .advise("an event sets unknowns; give the parameter an `update`");
        return json.findings().fail(finding);
    }
    Some(Affect { target, value, span: json.span() })
}
