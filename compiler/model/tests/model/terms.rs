use crate::support::{equation, load, load_with, op, rate};
use esmc_esm::Options;
use esmc_model::{Equation, Model};
use serde_json::{Value, json};

/// `B` and `C` are composed, that is converted and composed with `A`, `Gain` scales the whole, and `Feed` adds to it.
pub fn coupled() -> Value {
    let variables = json!({"x": {"type": "unknown", "default": 1}});
    let state = |rhs: Value| json!({"variables": variables, "equations": [equation(rate("x"), rhs)]});
    let constant = json!({"variables": {"k": {"type": "parameter", "default": 2}}, "equations": []});
    let connector = [
        json!({"from": "Gain.k", "to": "A.x", "transform": "multiplicative"}),
        json!({"from": "Feed.k", "to": "A.x", "transform": "additive", "expression": op!("-", "Feed.k")}),
    ];
    json!({
        "models": {
            "A": state(op!("-", 1, "x")), "B": state(op!("sin", "x")), "C": state(op!("+", "x", "t")),
            "Gain": constant, "Feed": constant,
        },
        "coupling": [
            {"type": "operator_compose", "systems": ["B", "C"], "translate": {"B.x": "C.x"}},
            {"type": "operator_compose", "systems": ["A", "B"], "translate": {"A.x": {"var": "B.x", "factor": 10}}},
            {"type": "couple", "systems": ["Gain", "A"], "connector": {"equations": connector}},
        ],
    })
}

fn only_rate(model: &Model) -> Equation {
    *model.equations.iter().find(|equation| model.show(equation.lhs) == "D(A.x)").unwrap()
}

#[test]
fn each_term_keeps_its_component() {
    let model = load(coupled());
    let terms = model.terms(&only_rate(&model));
    let shown: Vec<String> = terms
        .iter()
        .map(|term| format!("{}: {}", model.components[term.component].name, model.show(term.value)))
        .collect();
    assert_eq!(shown, ["A: (1 - A.x)", "B: sin(A.x)", "C: (A.x + t)", "Feed: -Feed.k"]);
}

#[test]
fn choosing_every_component_gives_the_unsplit_sum() {
    let mut model = load(coupled());
    let equation = only_rate(&model);
    assert_eq!(model.select_terms(&equation, |_| true), Some(equation.rhs));
    assert_eq!(model.select_terms(&equation, |_| false), None);
}

#[test]
fn selected_terms_are_those_that_loading_only_their_components_gives() {
    let authors = ["A", "B", "C", "Feed"];
    let mut whole = load(coupled());
    let equation = only_rate(&whole);
    let components = whole.components.clone();
    for subset in 1..1 << authors.len() {
        let chosen = authors.iter().enumerate().filter(|(position, _)| subset >> position & 1 == 1);
        let only: Vec<String> = chosen.map(|(_, &name)| name.to_owned()).collect();
        let selected = whole.select_terms(&equation, |component| only.contains(&components[component].name)).unwrap();
        let part = load_with(coupled(), &Options { only: only.clone(), ..Options::default() });
        assert_eq!(whole.show(selected), part.show(only_rate(&part).rhs), "{only:?}");
    }
}
