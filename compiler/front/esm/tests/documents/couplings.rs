//! Every kind of coupling, lifting, and a model that is split by `only`.

use crate::support::*;
use esmc_esm::Options;
use serde_json::{Value, json};

/// The reaction `A -> B` at rate 2, a three-cell axis, and more models.
fn coupled(models: Value, couplings: &str) -> Value {
    let chemistry = json!({"Chem": reactions("A=3 B=5", "k=2", &["A -> B : k"])});
    let contents = json!({"reaction_systems": chemistry, "models": models, "coupling": x(&format!("[{couplings}]"))});
    document("1.3.0", with(contents, sets(&[("x", json!(3))])))
}

const COMPOSE: &str = "{type operator_compose systems [Chem Op]}";

#[test]
fn the_placeholder_stands_for_each_state() {
    let dilution = json!({"Op": model("", "r=10", &["(D _var) = (* r _var)", "(ic _var) = 1"])});
    assert_eq!(start(&load(&coupled(dilution.clone(), COMPOSE), &[])), (vec![1.0, 1.0], vec![8.0, 12.0]));
    assert_eq!(refusal(&coupled(dilution.clone(), ""), &[]), ["unused_placeholder"; 2]);
    assert_eq!(warnings(&load(&single(dilution["Op"].clone()), &[])), ["unused_placeholder"; 2]);
}

#[test]
fn a_placeholder_and_a_named_rate_are_composed_in_either_order() {
    let models = json!({"Op": model("", "", &["(D _var) = 10"]), "Town": model("", "", &["(D Chem.A) = 100"])});
    let named = "{type operator_compose systems [Chem Town]}";
    for couplings in [format!("{COMPOSE} {named}"), format!("{named} {COMPOSE}")] {
        assert_eq!(rates(&load(&coupled(models.clone(), &couplings), &[])), [104.0, 16.0], "{couplings}");
    }
}

#[test]
fn a_translation_makes_two_states_one() {
    let models = json!({"Op": model("a=100 seen", "", &["(D a) = a", "seen = a"])});
    let model = load(
        &coupled(
            models,
            "{type operator_compose systems [Chem Op] translate {A {var a factor 10}} require_match false}",
        ),
        &[],
    );
    assert_eq!(start(&model), (vec![3.0, 5.0], vec![24.0, 6.0]));
    assert_eq!(equations(&model)[2..], ["Op.seen = Chem.A", "Op.a = Chem.A"]);
}

#[test]
fn a_composition_that_merges_too_little_is_reported() {
    let own = |equations: &[&str]| json!({"Op": model("w=0", "", equations)});
    let some = own(&["(D w) = 1", "(D Chem.B) = 1"]);
    assert_eq!(refusal(&coupled(own(&["(D w) = 1"]), COMPOSE), &[]), ["operator_compose_no_merge"]);
    let partial = load(&coupled(some.clone(), COMPOSE), &[]);
    assert_eq!(warnings(&partial), ["operator_compose_partial_merge"]);
    assert_eq!(rates(&partial), [-6.0, 7.0, 1.0]);
    assert_eq!(
        refusal(&coupled(some, &COMPOSE.replace('}', " require_match true}")), &[]),
        ["operator_compose_require_match_unmatched"]
    );
    assert_eq!(
        refusal(&coupled(json!({"Op": model("A=1", "", &["(D A) = 1"])}), COMPOSE), &[]),
        ["operator_compose_ambiguous_bare_name"]
    );
}

fn connector(to: &str, transform: &str) -> String {
    format!(
        "{{type couple systems [Chem Op] connector {{equations [{{from Op.v to {to} transform {transform} expression (* 2 Op.v)}}]}}}}"
    )
}

#[test]
fn connectors_apply_after_compositions_wherever_they_are_listed() {
    let models = json!({"Op": model("", "v=5", &["(D _var) = 1"])});
    for (transform, rate) in [("additive", 5.0), ("multiplicative", -50.0), ("replacement", 10.0)] {
        let couplings = format!("{} {COMPOSE}", connector("Chem.A", transform));
        assert_eq!(rates(&load(&coupled(models.clone(), &couplings), &[])), [rate, 7.0], "{transform}");
    }
    assert_eq!(
        refusal(&coupled(models, &connector("Chem.k", "multiplicative")), &[]),
        ["couple_multiplicative_no_tendency"]
    );
}

fn map(transform: &str) -> String {
    format!("{{type variable_map from Met.T to Chem.k transform {transform}}}")
}

#[test]
fn a_map_replaces_a_parameter() {
    let met = json!({"Met": model("T=7", "", &["(D T) = 0"])});
    for (transform, rate) in
        [("param_to_var", 21.0), ("conversion_factor factor 0.5", 10.5), ("(+ Met.T Chem.B)", 36.0)]
    {
        assert_eq!(rates(&load(&coupled(met.clone(), &map(transform)), &[])), [-rate, rate, 0.0], "{transform}");
    }
    assert_eq!(refusal(&coupled(met.clone(), &map("identity factor 2")), &[]), ["schema"]);
    assert_eq!(refusal(&coupled(met, &(map("identity") + &map("additive factor 2"))), &[]), ["variable_map_conflict"]);
}

#[test]
fn a_field_lifts_the_box_that_it_feeds_unless_it_is_averaged() {
    let met = json!({"Met": model("", "T[x]=[1,2,6]", &[])});
    let lifted = load(&coupled(met.clone(), &map("param_to_var")), &[]);
    assert_eq!(shape(&lifted, "Chem.B"), ["x"]);
    assert_eq!(rates(&lifted), [-3.0, -6.0, -18.0, 3.0, 6.0, 18.0]);
    assert_eq!(rates(&load(&coupled(met, &map("param_to_var lifting mean")), &[])), [-9.0, 9.0]);
}

/// Chemistry under a stencil that shifts each species along `x`.
fn transported() -> Value {
    let shift = "(D _var) = (makearray :regions [[[1 1]] [[2 3]]] :values [100 (faq :output_idx [i] :ranges {i [2 3]} :expr (index _var (- i 1)))])";
    coupled(
        json!({"Op": model("", "", &[shift, "(ic Chem.A) = (const :value [1 2 3])"])}),
        &COMPOSE.replace('}', " lifting pointwise}"),
    )
}

#[test]
fn a_stencil_lifts_the_species_that_it_is_composed_with() {
    assert_eq!(rates(&load(&transported(), &[])), [98.0, -3.0, -4.0, 102.0, 9.0, 11.0]);
}

#[test]
fn the_parts_of_a_split_model_share_its_layout_and_add_up_to_it() {
    let only = |name: &str| try_load(&transported(), &[], &Options { only: vec![name.into()], ..Options::default() });
    assert_eq!(rates(&only("Chem").unwrap()), [-2.0, -4.0, -6.0, 2.0, 4.0, 6.0]);
    assert_eq!(rates(&only("Op").unwrap()), [100.0, 1.0, 2.0, 100.0, 5.0, 5.0]);
    assert_eq!(codes(only("Chemistry")), ["undefined_system"]);
}

#[test]
fn a_coupling_library_is_bound_to_components_by_role() {
    let edges = "[{type variable_map from Air.T to Box.k transform (* 2 Air.T)}
        {type event event_type discrete trigger {type periodic interval 1} affects [{lhs Box.A rhs Air.T}]}]";
    let library =
        [("wiring.esm", document("1.3.0", json!({"coupling_roles": {"Air": {}, "Box": {}}, "coupling": x(edges)})))];
    let binding = |bind: &str| {
        coupled(
            json!({"Met": model("", "T=7", &[])}),
            &format!("{{type coupling_import ref wiring.esm bind {{{bind}}}}}"),
        )
    };
    let model = load(&binding("Air Met Box Chem"), &library);
    assert_eq!(rates(&model), [-42.0, 42.0]);
    assert_eq!(Some(model.events[0].affects[0].target), model.variable_named("Chem.A"));
    assert_eq!(model.show(model.events[0].affects[0].value), "Met.T");
    for (bind, code) in [
        ("Air Met", "coupling_import_role_unbound"),
        ("Air Met Box Chem Sea Met", "coupling_import_unknown_role"),
        ("Air Met Box Chem.A", "coupling_import_bind_not_a_component"),
        ("Air Chem Box Chem", "unresolved_scoped_ref"),
    ] {
        assert_eq!(refusal(&binding(bind), &library)[0], code, "{bind}");
    }
}

#[test]
fn a_callback_is_left_to_a_host_unless_its_variable_is_read() {
    let callback = "{type callback callback_id host config {callback_variables [{name flux}]}}";
    let called = load(&coupled(json!({}), callback), &[]);
    assert_eq!(warnings(&called), ["callback_ignored"]);
    assert_eq!(run_refusal(&called), ["callback_ignored"]);
    assert_eq!(
        refusal(&coupled(json!({"M": model("y", "", &["y = flux"])}), callback), &[]),
        ["callback_unregistered"]
    );
}

#[test]
fn a_state_cannot_be_mapped_onto_and_in_format_1_0_cannot_then_be_run() {
    let models = json!({"Op": model("fed=7 w=0", "", &["(D w) = fed"])});
    let mapped = coupled(models, "{type variable_map from Chem.A to Op.fed transform param_to_var}");
    assert_eq!(refusal(&mapped, &[]), ["variable_map_onto_state"]);
    let model = load(&at_version("1.0.0", mapped), &[]);
    assert_eq!(start(&model), (vec![3.0, 5.0, 7.0, 0.0], vec![-6.0, 6.0, 0.0, 3.0]));
    assert_eq!(run_refusal(&model), ["variable_map_onto_state"]);
}

#[test]
fn a_translation_that_would_be_passed_over_is_refused() {
    let models = json!({"Op": model("", "a=1", &["(D _var) = a"])});
    let translated = COMPOSE.replace('}', " translate {A a}}");
    assert_eq!(refusal(&coupled(models, &translated), &[]), ["operator_compose_translation_unused"]);
}

#[test]
fn a_lifting_holds_or_is_refused() {
    let met = json!({"Met": model("", "T[x]=[1,2,6] one=4 relay=0", &[])});
    let rates_of = |couplings: &str| rates(&load(&coupled(met.clone(), couplings), &[]));
    let refusal_of = |couplings: &str| refusal(&coupled(met.clone(), couplings), &[]);
    assert_eq!(rates_of(&map("param_to_var lifting broadcast").replace("Met.T", "Met.one")), [-12.0, 12.0]);
    assert_eq!(refusal_of(&map("param_to_var lifting broadcast")), ["lifting_ignored"]);
    assert_eq!(refusal_of(&map("param_to_var lifting integral")), ["unsupported_construct"]);

    // The source of the mean is a field only through a map that is listed after it.
    let relayed = map("param_to_var lifting mean").replace("Met.T", "Met.relay");
    let relay = "{type variable_map from Met.T to Met.relay transform param_to_var}";
    assert_eq!(rates_of(&format!("{relayed} {relay}")), [-9.0, 9.0]);

    let source = |from: &str, lifting: &str| {
        format!(
            "{{type couple systems [Chem Met] lifting {lifting} connector {{equations [{{from {from} to Chem.A transform additive}}]}}}}"
        )
    };
    assert_eq!(rates_of(&source("Met.T", "mean")), [-3.0, 6.0]);
    assert_eq!(refusal_of(&source("Met.T", "broadcast")), ["lifting_ignored"]);
    assert_eq!(refusal_of(&format!("{} {relay}", source("Met.relay", "mean"))), ["lifting_ignored"]);

    for (lifting, code) in [("broadcast", "lifting_ignored"), ("mean", "unsupported_construct")] {
        let mut composed = transported();
        composed["coupling"][0]["lifting"] = lifting.into();
        assert_eq!(refusal(&composed, &[])[0], code);
    }
}

#[test]
fn the_lift_binds_the_free_subscripts_of_an_operators_regions() {
    let shift = "(D _var) = (makearray :regions [[[1 1]] [[2 3]]] :values [100 (index _var (- i 1))])";
    let operator = json!({"Op": model("", "", &[shift, "(ic Chem.A) = (const :value [1 2 3])"])});
    assert_eq!(rates(&load(&coupled(operator, COMPOSE), &[])), rates(&load(&transported(), &[])));
    let alone = json!({"Op": model("u[x]=0", "", &[&shift.replace("_var", "u")])});
    assert_eq!(refusal(&coupled(alone, ""), &[]), ["undefined_variable"]);
}

#[test]
fn a_repeated_composition_adds_its_terms_once() {
    let dilution = json!({"Op": model("", "r=10", &["(D _var) = (* r _var)"])});
    assert_eq!(rates(&load(&coupled(dilution, &COMPOSE.repeat(2)), &[])), [24.0, 56.0]);
}

#[test]
fn a_transform_must_read_its_source() {
    let edge = "{type variable_map from Met.T to Chem.k transform (* 2 Met.p)}";
    let document = coupled(json!({"Met": model("", "T=7 p=1", &[])}), edge);
    assert_eq!(refusal(&document, &[]), ["variable_map_source_unused"]);
}

#[test]
fn a_coupling_library_is_held_to_its_roles_whether_or_not_it_is_imported() {
    let library =
        |edge: &str| document("1.3.0", json!({"coupling_roles": {"Air": {}, "Box": {}}, "coupling": [x(edge)]}));
    let importer =
        coupled(json!({"Met": model("", "T=7", &[])}), "{type coupling_import ref wiring.esm bind {Air Met Box Chem}}");
    load(&library("{type operator_compose systems [Air Box]}"), &[]);
    for (edge, code) in [
        ("{type variable_map from Air.T to Box.k transform (* Air.T Met.T)}", "coupling_edge_unknown_role"),
        ("{type variable_map from Box.A to Box.k transform identity}", "coupling_role_unused"),
        ("{type coupling_import ref other.esm bind {}}", "coupling_library_nested_import"),
        ("{type callback callback_id a}", "coupling_library_illegal_payload"),
    ] {
        assert_eq!(refusal(&library(edge), &[]), [code]);
        assert_eq!(refusal(&importer, &[("wiring.esm", library(edge))]), [code]);
    }
}

#[test]
fn a_role_does_not_capture_a_name_in_the_event_of_an_operator() {
    let event = x("[{trigger {type periodic interval 1} affects [{lhs _var rhs Air.T}]}]");
    let operator = with(model("", "T=1", &[]), json!({"discrete_events": event}));
    let models = json!({"Op": operator, "Air": model("", "T=7", &[])});
    let edges = x("[{type operator_compose systems [Box Air]}]");
    let library =
        [("wiring.esm", document("1.3.0", json!({"coupling_roles": {"Air": {}, "Box": {}}, "coupling": edges})))];
    let model = load(&coupled(models, "{type coupling_import ref wiring.esm bind {Air Op Box Chem}}"), &library);
    let values: Vec<String> = model.events.iter().map(|event| model.show(event.affects[0].value)).collect();
    assert_eq!(values, ["Air.T"; 2]);
}

#[test]
fn a_term_for_some_cells_is_not_added_to_all() {
    let composed = |left_side: &str| {
        let models = json!({"A": model("u[x]=1", "", &["(D u) = 1"]), "B": model("u[x]=1", "", &[&format!("{left_side} = 10")])});
        coupled(models, "{type operator_compose systems [A B] translate {A.u B.u}}")
    };
    let over_cells =
        |more: &str| format!("(faq :output_idx [i] :ranges {{i {{from x}}}} :expr (D (index u i)) {more})");
    assert_eq!(rates(&load(&composed(&over_cells("")), &[]))[..3], [11.0; 3]);
    for more in [":filter (> i 2)", ":distinct true"] {
        assert_eq!(refusal(&composed(&over_cells(more)), &[]), ["unsupported_construct"], "{more}");
    }
    let mut both_loop = composed(&over_cells(":filter (> i 2)"));
    both_loop["models"]["A"]["equations"][0]["lhs"] = x(&over_cells(""));
    assert_eq!(refusal(&both_loop, &[]), ["unsupported_construct"]);
}
