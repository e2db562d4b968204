//! What the model keeps of how a rate came about: the component of each term, and the reactions.

use crate::support::*;
use esmc_esm::Options;
use esmc_model::{Model, Participant};
use serde_json::{Value, json};

/// `Chem.A` gets a term from each kind of coupling, and then a factor.
fn coupled() -> Value {
    let models = json!({
        "Mix": model("", "r=10", &["(D _var) = (* r _var)"]),
        "Other": model("a=1", "", &["(D a) = 7"]),
        "Source": model("", "s=5", &[]),
    });
    let couplings = x("[{type operator_compose systems [Chem Mix]}
        {type operator_compose systems [Chem Other] translate {A {var a factor 3}}}
        {type couple systems [Chem Source] connector {equations [
            {from Source.s to Chem.A transform additive} {from Source.s to Chem.A transform multiplicative}]}}]");
    let chemistry = json!({"Chem": reactions("A=3 B=5", "k=2", &["A -> B : k"])});
    document("1.3.0", json!({"reaction_systems": chemistry, "models": models, "coupling": couplings}))
}

fn only(name: &str) -> Model {
    load_with(&coupled(), &[], &Options { only: vec![name.into()], ..Options::default() })
}

/// The terms of the first equation.
fn terms(model: &Model) -> Vec<String> {
    let terms = model.terms(&model.equations[0]).into_iter();
    terms.map(|term| format!("{}: {}", model.components[term.component].name, model.show(term.value))).collect()
}

#[test]
fn each_term_keeps_its_component() {
    let expected = ["Chem: -(Chem.k * Chem.A)", "Mix: (Mix.r * Chem.A)", "Other: 7", "Source: Source.s"];
    assert_eq!(terms(&load(&coupled(), &[])), expected);
    assert_eq!(terms(&only("Mix")), expected[1..2]);
}

#[test]
fn the_terms_of_a_component_are_what_only_keeps() {
    let mut whole = load(&coupled(), &[]);
    let equation = whole.equations[0];
    for component in whole.components.ids() {
        let selected = whole.select_terms(&equation, |author| author == component).unwrap();
        let part = only(&whole.components[component].name);
        assert_eq!(whole.show(selected), part.show(part.equations[0].rhs));
    }
}

#[test]
fn reactions_go_with_the_terms_of_their_system() {
    assert_eq!(only("Chem").reactions.len(), 1);
    assert!(only("Mix").reactions.is_empty());
}

#[test]
fn a_reaction_keeps_its_rate_law_as_it_is_written() {
    let system = reactions("A=3 B=5", "k=2", &["A 2B -> 3B : (/ k A)"]);
    let model = load(&document("1.3.0", json!({"reaction_systems": {"R": system}})), &[]);
    assert_eq!(rates(&model), [-50.0, 50.0]);
    let [reaction] = &model.reactions[..] else { panic!("{:?}", model.reactions) };
    let of = |name, stoichiometry| Participant { species: model.variable_named(name).unwrap(), stoichiometry };
    assert_eq!(reaction.substrates, [of("R.A", 1.0), of("R.B", 2.0)]);
    assert_eq!(reaction.products, [of("R.B", 3.0)]);
    assert_eq!(model.show(reaction.rate), "(R.k / R.A)");
}

#[test]
fn a_reaction_that_changes_nothing_brings_in_no_other_component() {
    let system = reactions("A=3", "", &["A -> A : Met.T"]);
    let root = document("1.3.0", json!({"reaction_systems": {"R": system}, "models": {"Met": model("", "T=7", &[])}}));
    assert_eq!(load(&root, &[]).reactions.len(), 1);
    let alone = load_with(&root, &[], &Options { model: Some("R".into()), ..Options::default() });
    assert_eq!(alone.variable_named("Met.T"), None);
    assert!(alone.reactions.is_empty());
}
