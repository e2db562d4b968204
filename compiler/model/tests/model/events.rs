use crate::support::{equation, everything, load, op, rate};
use esmc_model::events::{expose, refusals_for_host};
use esmc_plan::Trigger;
use serde_json::{Value, json};

/// The state `x`, the observed value `y`, the unknown `z` without an equation, and some continuous events.
fn with_events(events: Vec<Value>) -> Value {
    let state = json!({"type": "unknown", "default": 0});
    json!({"models": {"M": {
        "variables": {"x": state, "y": {"type": "unknown"}, "z": state},
        "equations": [equation(rate("x"), 1), equation("y", op!(">", "x", 2))],
        "continuous_events": events,
    }}})
}

fn setting(target: &str, condition: Value) -> Value {
    json!({"conditions": [condition], "affects": [equation(target, 0)]})
}

#[test]
fn affects_become_observed_values_that_read_copies() {
    let mut model = load(everything());
    let declared = model.equations.len();
    let events = expose(&mut model);
    model.verify("events").unwrap();
    let names: Vec<&str> = events.iter().map(|event| event.name.as_str()).collect();
    assert_eq!(names, ["Pond.spill", "Pond.open"]);
    let added: Vec<String> = model.equations[declared..].iter().map(|added| model.show_equation(added)).collect();
    let expected = [
        "$condition10 = (Pond.total - Pond.rim)",
        "$value(Pond.depth) = Pond.depth",
        "$affect13(Pond.depth) = ($pre1(Pond.depth) / 2)",
        "$value(Pond.open) = Pond.open",
        "$affect16(Pond.open) = (1 - $pre2(Pond.open))",
    ];
    assert_eq!(added, expected);
}

#[test]
fn an_unknown_that_only_events_set_is_held_once() {
    let mut model = load(with_events(vec![setting("z", json!("x")), setting("z", op!("-", "x", 1))]));
    expose(&mut model);
    let equations: Vec<String> = model.equations.iter().map(|equation| model.show_equation(equation)).collect();
    assert_eq!(equations.iter().filter(|equation| *equation == "D(M.z) = 0").count(), 1);
}

#[test]
fn a_flag_fires_just_after_it_turns_true() {
    let mut model = load(with_events(vec![json!({"conditions": ["y", "x"], "affects": [equation("z", 1)]})]));
    let crossing = |event: esmc_plan::Event| match event.trigger {
        Trigger::Crossing { direction, right_of_root, .. } => (direction, right_of_root),
        other => panic!("{other:?}"),
    };
    assert_eq!(expose(&mut model).into_iter().map(crossing).collect::<Vec<_>>(), [(0, false), (1, true)]);
}

#[test]
fn what_could_not_be_carried_out_is_refused() {
    let model = load(with_events(vec![setting("y", json!("x")), setting("z", op!("==", "x", 1))]));
    let codes: Vec<&str> = refusals_for_host(&model).iter().map(|refusal| refusal.code()).collect();
    assert_eq!(codes, ["event_sets_observed", "crossing_equality"]);
}

#[test]
fn added_variables_hide_neither_a_declared_one_nor_its_obstacle() {
    let mut document = with_events((0..8).map(|level| setting("z", op!("-", "x", level))).collect());
    document["models"]["M"]["variables"]["p"] = json!({"type": "parameter", "shape": ["misspelt"], "default": 1});
    let mut model = load(document);
    expose(&mut model);
    for (id, variable) in model.variables.iter() {
        assert_eq!(model.variable_named(&variable.name), Some(id));
    }
    let codes: Vec<&str> = model.findings_of(&model.obstacles).map(|finding| finding.code()).collect();
    assert_eq!(codes, ["undefined_index_set"]);
}
