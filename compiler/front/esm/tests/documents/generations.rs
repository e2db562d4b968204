//! Each change between format 1.x and 2.5, as a pair of documents that give the same bits or a stated difference.

use crate::support::*;
use esmc_esm::Options;
use esmc_model::Precision;
use serde_json::{Value, json};

fn rate_is(rhs: &str) -> Value {
    with(
        single(model("u[x]=[0.1,0.7]", "k=1.3", &[&format!("(D u) = {rhs}")])),
        sets(&[("x", json!(2)), ("z", json!(2))]),
    )
}

fn in_model(document: Value, fields: Value) -> Value {
    with(document, json!({"models": {"M": fields}}))
}

#[track_caller]
fn assert_pair(old: &Value, new: &Value) {
    let (u, du) = start(&load(old, &[]));
    let (v, dv) = start(&load(new, &[]));
    assert_same_bits(&[u, du].concat(), &[v, dv].concat());
}

#[test]
fn versions_outside_the_known_ones_are_told_apart() {
    let plain = rate_is("k");
    let report = try_load(&at_version("0.9.0", plain.clone()), &[], &Options::default()).unwrap_err();
    assert!(report.to_string().contains("migrate"), "{report}");
    assert_eq!(refusal(&at_version("3.0.0", plain.clone()), &[]), ["version_too_new"]);
    for version in ["1.9.0", "2.6.1"] {
        let newer = at_version(version, plain.clone());
        assert_eq!(warnings(&load(&newer, &[])), ["newer_minor_version"]);
        let report = try_load(&in_model(newer, json!({"delays": []})), &[], &Options::default()).unwrap_err();
        assert!(report.to_string().starts_with("unsupported[unknown_construct]: `delays`"), "{report}");
    }
    assert_eq!(refusal(&at_version("1.0.0", rate_is("(faq :output_idx [] :expr 1)")), &[]), ["faq_version_too_old"]);
}

#[test]
fn a_removed_operator_is_refused_in_a_new_file_and_works_in_an_old_one_that_it_mounts() {
    for rhs in
        ["(fn k :name datetime.year)", "(aggregate :output_idx [] :expr 1)", "(skolem 1)", "(argmin :arg i :expr 1)"]
    {
        assert_eq!(refusal(&at_version("2.0.0", rate_is(rhs)), &[]), ["removed_op"], "{rhs}");
    }
    assert_eq!(refusal(&with(at_version("2.0.0", rate_is("k")), json!({"function_tables": {}})), &[]), ["removed_op"]);
    let root = at_version("2.5.0", single(json!({"ref": "old.esm"})));
    assert_eq!(rates(&load(&root, &[("old.esm", rate_is("(fn k :name datetime.year)"))])), [1970.0; 2]);
}

/// What a host is told of the document, after a trip through the tape's text form.
fn interface(document: &Value) -> esmc_plan::Interface {
    let text = crate::support::lower(&load(document, &[])).unwrap().to_string();
    text.parse::<esmc_tape::Tape>().unwrap().interface
}

/// A forcing that is blended between two records.
fn blended(version: &str, axis: Value, from: Value) -> Value {
    let update = json!({"kind": "data", "source": "met", "from": with(json!({"file_variable": "F"}), from)});
    let component = with(
        model("u=0", "F[rec]=[1,4]", &["(D u) = (/ (+ (index F 1) (index F 2)) 3)"]),
        json!({"variables": {"F": {"update": update}}}),
    );
    let source =
        json!({"kind": "grid", "source": {"url_template": "met.nc"}, "temporal": {"start": "2020-01-01T00:00:00Z"}});
    let axis = with(json!({"kind": "interval", "size": 2}), axis);
    with(at_version(version, single(component)), json!({"index_sets": {"rec": axis}, "data_sources": {"met": source}}))
}

#[test]
fn a_record_axis_replaces_records_per_sample() {
    let flagged = json!({"records": true});
    let counted = json!({"records_per_sample": 2});
    let new = blended("2.0.0", flagged.clone(), json!({}));
    assert_pair(&blended("1.3.0", json!({}), counted.clone()), &new);
    assert!(interface(&new).inputs[0].variable.has_records);
    assert_eq!(warnings(&load(&blended("2.0.0", flagged, counted.clone()), &[])), ["deprecated_records_per_sample"]);
    assert_eq!(refusal(&blended("2.0.0", json!({}), counted), &[]), ["records_per_sample_invalid"]);
    assert_eq!(
        refusal(&blended("2.0.0", json!({"records": true, "size": 3}), json!({})), &[]),
        ["record_axis_invalid"]
    );
    let changed = |variable| in_model(new.clone(), json!({"variables": {"F": variable}}));
    assert_eq!(refusal(&changed(json!({"shape": ["rec", "rec"], "default": 1})), &[]), ["record_axis_misplaced"]);
    assert_eq!(
        refusal(&with(new.clone(), json!({"data_sources": {"met": {"temporal": null}}})), &[]),
        ["record_axis_time_invariant_source"]
    );

    let fed = json!({"models": {"Use": model("", "G[rec]", &[])}, "coupling": x("[{type variable_map from M.F to Use.G transform param_to_var}]")});
    assert_eq!(shape(&load(&with(changed(json!({"shape": null, "default": 1})), fed), &[]), "M.F"), ["rec"]);
}

#[test]
fn bounds_are_carried_and_change_no_number() {
    let bounded =
        |version, bounds| in_model(at_version(version, rate_is("(* k u)")), json!({"variables": {"u": x(bounds)}}));
    assert_pair(&rate_is("(* k u)"), &bounded("2.1.0", "{lb 0.5 ub k}"));
    let u = interface(&bounded("2.1.0", "{lb 0.5 ub k}")).states.remove(0).variable;
    assert_eq!(u.lower, Some(0.5));
    assert_eq!(u.lower_name, None);
    assert_eq!(u.upper, None);
    assert_eq!(u.upper_name, Some("M.k".into()));
    assert_eq!(refusal(&bounded("2.0.0", "{lb 0}"), &[]), ["variable_bounds_version_too_old"]);
    assert_eq!(refusal(&bounded("2.1.0", "{lb 1 ub 0}"), &[]), ["variable_bounds_inverted"]);
    assert_eq!(refusal(&bounded("2.1.0", "{lb u}"), &[]), ["variable_bound_circular"]);
}

#[test]
fn from_2_2_a_field_lifts_every_state_of_the_component() {
    let models = json!({"Box": model("fed=1 apart=1", "k=0", &["(D fed) = k", "(D apart) = 9"]), "Met": model("", "T[x]=[1,2]", &[])});
    let contents =
        json!({"models": models, "coupling": x("[{type variable_map from Met.T to Box.k transform param_to_var}]")});
    let at = |version| rates(&load(&document(version, with(contents.clone(), sets(&[("x", json!(2))]))), &[]));
    assert_eq!(at("1.3.0"), [9.0, 1.0, 2.0]);
    assert_eq!(at("2.2.0"), [9.0, 9.0, 1.0, 2.0]);
}

#[test]
fn each_deprecated_spelling_warns_once_and_means_what_it_did() {
    let old = rate_is("(+ (pow u k) (pow k u) (neg u) (neg k))");
    assert_pair(&old, &at_version("2.3.0", rate_is("(+ (^ u k) (^ k u) (- u) (- k))")));
    assert_pair(&old, &at_version("2.3.0", old.clone()));
    assert!(warnings(&load(&old, &[])).is_empty());
    assert_eq!(warnings(&load(&at_version("2.3.0", old.clone()), &[])), ["deprecated_op"; 2]);

    let templates = x("{twice {params [v] body (* 2 v)} slope {params [f] match (D f :wrt x) body (* k f)}}");
    let old = in_model(
        rate_is("(apply_expression_template :name twice :bindings {v (D u :wrt x)})"),
        json!({"system_kind": "pde", "expression_templates": templates}),
    );
    let aliased = at_version("2.4.0", old.clone());
    assert_pair(&old, &aliased);
    assert_eq!(
        warnings(&load(&aliased, &[])),
        ["deprecated_op", "deprecated_system_kind", "deprecated_field", "deprecated_op"]
    );
    let operators = x("{twice {params [v] body (* 2 v)} slope {params [f] match (partial f :wrt x) body (* k f)}}");
    for rhs in ["(apply_operator :name twice :bindings {v (partial u :wrt x)})", "(twice (partial u :wrt x))"] {
        let new = in_model(at_version("2.4.0", rate_is(rhs)), json!({"operators": operators}));
        assert_pair(&old, &new);
        assert!(load(&new, &[]).warnings.is_empty());
    }
}

/// What `rhs` becomes under the same definitions in each generation.
#[track_caller]
fn in_both(rhs: &str, definitions: &str) -> [String; 2] {
    ["1.3.0", "2.4.0"].map(|version| {
        let document = in_model(at_version(version, rate_is(rhs)), json!({"expression_templates": x(definitions)}));
        equations(&load(&document, &[]))[0].replace("M.", "").replace("D(u) = ", "")
    })
}

#[test]
fn a_call_takes_priority_then_a_constraint_then_order() {
    let operators = "{any {params [f] defines div body 1} on_x {params [f] defines div where {f {shape [x]}} body 2} later {params [f] defines div body 3}
        two {params [f g] defines div body 4} best {params [f g] defines div body 5 priority 1} hidden {params [f] defines div body 6 priority 9 reference_only true}}";
    let calling = |rhs| in_model(at_version("2.4.0", rate_is(rhs)), json!({"operators": x(operators)}));
    assert_eq!(
        equations(&load(&calling("(+ (div k) (div u) (div u u) (curl u))"), &[])),
        ["D(M.u) = (1 + 2 + 5 + curl?(M.u))"]
    );
    assert_eq!(refusal(&calling("(div)"), &[]), ["operator_arity_mismatch"]);
    assert_eq!(
        refusal(&in_model(calling("1"), json!({"operators": x("{exp {params [v] body v}}")})), &[]),
        ["operator_defines_core_op"]
    );
    assert_eq!(
        in_both(
            "(div u)",
            "{any {params [f] match (div f) body 1} on_x {params [f] match (div f) where {f {shape [x]}} body 2}}"
        ),
        ["1", "2"]
    );
}

#[test]
fn from_2_4_no_pattern_spans_the_edge_of_a_definition() {
    let rules =
        "fused {params [f] match (abs (grad f)) body 100 priority 1} plain {params [f] match (grad f) body (- f)}";
    let call = |argument| format!("(apply_expression_template :name g :bindings {{v {argument}}})");
    let with_g = |body: &str| format!("{{{rules} g {{params [v] body {body}}}}}");
    assert_eq!(in_both(&format!("(abs {})", call("u")), &with_g("(grad v)")), ["100", "abs(-u)"]);
    assert_eq!(in_both(&call("(grad u)"), &with_g("(abs v)")), ["100", "abs(-u)"]);
    assert_eq!(in_both(&call("u"), &with_g("(abs (grad v))")), ["100", "100"]);
    assert_eq!(
        in_both(
            "(abs (div u))",
            "{fused {params [f] match (abs (* 2 f)) body 100} r {params [f] match (div f) body (* 2 f)}}"
        ),
        ["100", "abs((2 * u))"]
    );
    assert_eq!(
        in_both(&call("(sqrt k)"), "{root {params [f] match (sqrt f) body 7} g {params [v] body (- v)}}"),
        ["-sqrt(k)", "-7"]
    );
    assert_eq!(
        in_both(
            &call("u"),
            "{on_x {params [f] match (div f) where {f {shape [x]}} body (- f)} g {params [v] body (div v)}}"
        ),
        ["-u", "-u"]
    );
}

#[test]
fn from_2_4_the_caller_may_choose_an_unspecified_precision() {
    let binary32 = Options { precision: Some(Precision::Float32), ..Options::default() };
    let old = rate_is("(/ u k)");
    let open = at_version("2.4.0", rate_is("(/ u k)"));
    assert_pair(&old, &open);
    let declared = with(old.clone(), json!({"domain": {"element_type": "Float32"}}));
    let chosen = load_with(&open, &[], &binary32);
    assert_same_bits(&rates(&load(&declared, &[])), &rates(&chosen));
    assert_eq!(rates(&chosen)[0], f64::from(0.1f32 / 1.3f32));
    assert_eq!(codes(try_load(&old, &[], &binary32)), ["precision_choice_conflict"]);
    assert_eq!(
        codes(try_load(&at_version("2.4.0", rate_is("(== k 3)")), &[], &binary32)),
        ["key_precision_unspecified"]
    );
}

#[test]
fn general_ic_equations_replace_initialization_equations() {
    let starting = |version, more: &[&str]| {
        let equations = [&["(D a) = (* k b)", "(D b) = 0", "(D c) = 0", "sum = (+ a b)"], more].concat();
        at_version(version, single(model("a=2 b=-1 c sum", "k=3", &equations)))
    };
    let listed = model("", "", &["c = (* k sum)", "b = (/ a 3)"])["equations"].clone();
    let old = in_model(starting("1.3.0", &[]), json!({"initialization_equations": listed}));
    let new = starting("2.5.0", &["(ic c) = (* k (ic sum))", "(/ (ic a) 3) = (ic b)"]);
    assert_pair(&old, &new);
    assert_eq!(start(&load(&new, &[])).0, [2.0, 2.0 / 3.0, 8.0]);
    assert_eq!(warnings(&load(&at_version("2.5.0", old), &[])), ["deprecated_field"]);
    assert_eq!(start(&load(&starting("2.5.0", &["(ic c) = (ic (D a))"]), &[])).0, [2.0, -1.0, -3.0]);
    assert_eq!(refusal(&starting("2.5.0", &["(ic c) = sum"]), &[]), ["ic_reads_state"]);
    assert_eq!(refusal(&starting("2.5.0", &["(ic k) = 5"]), &[]), ["ic_invalid_argument"]);
    assert_eq!(rates(&load(&starting("1.3.0", &["(ic k) = 5", "(ic c) = 0"]), &[]))[0], -5.0);
    let implicit =
        crate::support::lower(&load(&starting("2.5.0", &["(* (ic c) (ic c)) = 4"]), &[])).map(drop).unwrap_err();
    assert!(implicit.to_string().starts_with("unsupported"), "{implicit}");
}
