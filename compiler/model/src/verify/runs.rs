//! Rules 14 to 16.

use super::rule::{Check, require};
use crate::{Model, Solver, Trigger, UpdateValue, VariableKind, When};

pub(super) fn triggers(model: &Model) -> Check {
    for (number, event) in (1..).zip(&model.events) {
        match &event.when {
            When::Discrete(trigger) => {
                let suits_events = matches!(trigger, Trigger::Condition(_) | Trigger::Schedule { .. });
                require!(suits_events, "event {number} has the trigger of an update");
                require!(has_valid_period(trigger), "the period of event {number} is not positive");
            }
            When::Continuous { conditions, .. } => require!(!conditions.is_empty(), "event {number} watches nothing"),
        }
    }
    for variable in model.variables.as_slice() {
        let are_valid = variable.updates.iter().all(|update| has_valid_period(&update.trigger));
        require!(are_valid, "the period of an update of `{}` is not positive", variable.name);
    }
    Ok(())
}

pub(super) fn updates(model: &Model) -> Check {
    for variable in model.variables.as_slice() {
        let name = &variable.name;
        for update in &variable.updates {
            require!(variable.kind == VariableKind::Parameter, "the unknown `{name}` has an update");
            let is_each_step = matches!(update.trigger, Trigger::Wiener);
            let is_noise = matches!(update.value, UpdateValue::Noise);
            require!(is_each_step == is_noise, "the trigger and the value of `{name}` disagree on whether it is noise");
        }
    }
    Ok(())
}

pub(super) fn settings(model: &Model) -> Check {
    let Solver { abstol, reltol, time_span, .. } = model.solver;
    require!([abstol, reltol].into_iter().flatten().all(is_positive), "a tolerance of the solver is not positive");
    require!(time_span.is_none_or(|[start, end]| start < end), "the solver's span does not run forward");
    for test in &model.tests {
        let mut tolerances = test.assertions.iter().map(|assertion| assertion.tolerance);
        let are_valid = tolerances.all(|tolerance| tolerance.abs >= 0.0 && tolerance.rel >= 0.0);
        require!(are_valid, "a tolerance of the test `{}` is negative", test.id);
    }
    for coordinate in &model.coordinates {
        let has_one_origin = coordinate.source.is_some() == coordinate.values.is_empty();
        require!(has_one_origin, "the coordinate `{}` needs either a variable or values", coordinate.name);
    }
    Ok(())
}

fn has_valid_period(trigger: &Trigger) -> bool {
    match trigger {
        Trigger::Schedule { interval, .. } => interval.is_none_or(is_positive),
        _ => true,
    }
}

fn is_positive(number: f64) -> bool {
    number > 0.0
}
