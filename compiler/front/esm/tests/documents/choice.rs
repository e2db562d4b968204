//! Loading one component with what it needs.

use crate::support::*;
use esmc_esm::Options;
use esmc_model::Model;
use esmc_source::Report;
use serde_json::json;

/// `Meteorology` feeds `Chemistry`. `Ocean` stands apart, and cannot be compiled.
fn choose(name: &str) -> Result<Model, Report> {
    let empty = model("", "", &[]);
    let models = json!({
        "Meteorology": with(model("T=7", "", &["(D T) = 1"]), json!({"subsystems": {"Clouds": empty, "Grid": empty}})),
        "Ocean": with(model("z=0", "", &["(D z) = (grad z)"]), json!({"subsystems": {"Grid": empty}})),
    });
    let contents = json!({
        "models": models,
        "reaction_systems": {"Chemistry": reactions("A=3 B=5", "k=2", &["A -> B : k"])},
        "coupling": x("[{type variable_map from Meteorology.T to Chemistry.k transform identity}]"),
    });
    try_load(&document("1.3.0", contents), &[], &Options { model: Some(name.into()), ..Options::default() })
}

#[track_caller]
fn message(name: &str) -> String {
    choose(name).map(drop).unwrap_err().to_string()
}

#[test]
fn a_component_comes_with_what_feeds_it_and_without_what_it_feeds() {
    let chemistry = choose("Chemistry").unwrap();
    assert_eq!(rates(&chemistry), [-21.0, 21.0, 1.0]);
    assert_eq!(chemistry.reactions.len(), 1);
    let meteorology = choose("Meteorology").unwrap();
    assert_eq!(rates(&meteorology), [1.0]);
    assert!(meteorology.reactions.is_empty());
}

#[test]
fn a_subsystem_stands_for_its_top_level_component() {
    for name in ["Clouds", "Meteorology.Grid"] {
        assert_eq!(rates(&choose(name).unwrap()), [1.0], "{name}");
    }
}

#[test]
fn an_unknown_name_is_refused_with_the_choices() {
    let expected = "\
error[undefined_system]: the document has no component `Chemsitry`
 |
 = note: at its top level it has `Chemistry`, `Meteorology`, `Ocean`
 = help: did you mean `Chemistry`?";
    assert_eq!(message("Chemsitry"), expected);
    assert!(message("clouds").ends_with("did you mean `Clouds`?"));
    assert!(message("").ends_with("`Ocean`"));
}

#[test]
fn an_ambiguous_name_is_refused_with_the_full_ones() {
    assert!(message("Grid").ends_with("give its full name: `Meteorology.Grid`, `Ocean.Grid`"));
}
