//! One file: declarations, expressions, reactions, tables, events and tests.

use crate::support::*;
use esmc_model::{Stiffness, Tolerance, VariableKind, When};
use serde_json::{Value, json};

#[test]
fn names_resolve_locally_then_in_subsystems_then_in_full() {
    let inner = model("v=2", "k=3", &["(D v) = (* k Other.k)"]);
    let outer =
        with(model("u=1", "k=5", &["(D u) = (+ k Inner.k M.Inner.v t)"]), json!({"subsystems": {"Inner": inner}}));
    let model = load(&with(single(outer), json!({"models": {"Other": model("", "k=7", &[])}})), &[]);
    assert_eq!(
        equations(&model),
        ["D(M.u) = (M.k + M.Inner.k + M.Inner.v + t)", "D(M.Inner.v) = (M.Inner.k * Other.k)"]
    );
}

#[test]
fn faults_in_a_model_are_refused_by_their_own_codes() {
    for (rhs, code) in [
        ("Nowhere.u", "unresolved_scoped_ref"),
        ("(min u)", "operator_arity"),
        ("(broadcast u :fn index)", "invalid_broadcast_fn"),
        ("(fn u :name datetime.week)", "unknown_closed_function"),
        ("(arrayop u)", "removed_op"),
        ("(enum season summer)", "unknown_enum"),
        ("(const :value [[1 2] [3]])", "ragged_array"),
        ("(faq :output_idx [t] :expr 1)", "reserved_index_symbol"),
        ("(faq :output_idx [] :ranges {i {from y}} :expr i)", "undefined_index_set"),
        ("(faq :output_idx [] :ranges {i [1 0 3]} :expr i)", "schema"),
        ("(makearray :regions [[[2 0]]] :values [1])", "makearray_region_inverted"),
        ("(+ (faq :id a :output_idx [] :expr 1) (faq :id a :output_idx [] :expr 2))", "duplicate_node_id"),
        ("(ic u)", "misplaced_ic"),
    ] {
        assert_eq!(refusal(&single(model("u=1", "", &[&format!("(D u) = {rhs}")])), &[])[0], code, "{rhs}");
    }
    assert_eq!(refusal(&single(model("", "t=1", &[])), &[]), ["reserved_variable_name"]);
    assert_eq!(refusal(&single(model("", "k=[1,2]", &[])), &[]), ["array_default_without_shape"]);
    assert_eq!(
        refusal(&with(single(model("", "k[x]=[1,2]", &[])), sets(&[("x", json!(3))])), &[]),
        ["array_shape_mismatch"]
    );
}

#[test]
fn models_may_read_each_other_unless_definitions_close_a_cycle() {
    let pair = |a: &[&str], b: &[&str]| {
        document("1.3.0", json!({"models": {"A": model("u=1 v", "", a), "B": model("u=2 v", "", b)}}))
    };
    let mutual = pair(&["(D u) = (+ B.u B.v)", "v = (* 10 u)"], &["(D u) = A.u", "v = (* 10 A.v)"]);
    assert_eq!(rates(&load(&mutual, &[])), [102.0, 1.0]);
    let circular = pair(&["(D u) = v", "v = B.v"], &["(D u) = v", "v = A.v"]);
    assert_eq!(late_refusal(&circular, &[]), ["circular_dependency"]);
}

#[test]
fn an_unknown_needs_an_equation_unless_something_else_accounts_for_it() {
    let forgotten = model("u=0 y=2", "", &["(D u) = y"]);
    assert_eq!(refusal(&single(forgotten.clone()), &[]), ["equation_count_mismatch"]);
    assert_eq!(refusal(&single(model("u=0", "", &[])), &[]), ["equation_count_mismatch"]);
    let field = with(single(model("u=0 y[x]=2", "", &["(D u) = (index y 1)"])), sets(&[("x", json!(1))]));
    assert_eq!(refusal(&field, &[]), ["equation_count_mismatch"]);
    assert_eq!(rates(&load(&at_version("1.0.0", field), &[])), [2.0, 0.0]);
    let event = x("[{trigger {type periodic interval 1} affects [{lhs y rhs 1}]}]");
    assert_eq!(rates(&load(&single(with(forgotten, json!({"discrete_events": event}))), &[])), [2.0, 0.0]);
    assert_eq!(rates(&load(&single(model("u=0 y=2", "", &["(D u) = y", "(ic y) = 3"])), &[])), [3.0, 0.0]);
}

#[test]
fn format_1_0_may_ask_for_all_roots() {
    let event = x("[{conditions [u] affects [] root_find all}]");
    let bouncing = single(with(model("u=1", "", &["(D u) = -1"]), json!({"continuous_events": event})));
    assert_eq!(load(&at_version("1.0.0", bouncing.clone()), &[]).events.len(), 1);
    assert_eq!(refusal(&bouncing, &[]), ["schema"]);
}

#[test]
fn renaming_the_independent_variable_frees_t() {
    let renamed = with(
        single(model("u=1", "t=280", &["(D u :wrt t) = (+ t s)"])),
        json!({"domain": {"independent_variable": "s"}}),
    );
    assert_eq!(equations(&load(&renamed, &[])), ["D(M.u) = (M.t + s)"]);
}

#[test]
fn a_range_over_a_ragged_set_must_read_its_members() {
    let ragged = json!({"index_sets": {"row": {"kind": "ragged", "of": ["x"], "offsets": "n", "values": "m"}}});
    let summing = |term: &str| {
        let sum = format!("(D u) = (faq :output_idx [i] :ranges {{i {{from x}} k {{from row of [i]}}}} :expr {term})");
        with(
            with(single(model("u[x]=0", "n[x]=[1,2] m[x,x]=[[5,0],[6,7]]", &[&sum])), sets(&[("x", json!(2))])),
            ragged.clone(),
        )
    };
    assert_eq!(rates(&load(&summing("(index m i k)"), &[])), [5.0, 13.0]);
    assert_eq!(refusal(&summing("k"), &[]), ["ragged_values_not_gathered"]);
}

fn chemistry(system: Value) -> Value {
    document("1.3.0", json!({"reaction_systems": {"R": system}}))
}

#[test]
fn reactions_follow_mass_action() {
    let system = reactions("A=2 B=3 C=0 M=10 Z=1", "k=0.5", &["2A B M -> 0.25C B : k", "-> A : 7"]);
    let model = load(&chemistry(with(system, json!({"species": {"M": {"constant": true}}}))), &[]);
    assert_eq!(rates(&model), [-113.0, 0.0, 15.0, 0.0]);
    assert_eq!(model.variables[model.variable_named("R.M").unwrap()].kind, VariableKind::Parameter);
    assert_eq!(
        refusal(&chemistry(reactions("A=1", "", &["A -> B : 1", "-> : 1", "A -> : j"])), &[]),
        ["undefined_species", "null_reaction", "undefined_parameter"]
    );
}

#[test]
fn a_rate_that_divides_by_its_substrate_is_finite_without_it() {
    for rate in ["(/ k A)", "(* k (^ A -1))", "(/ (* 2 k) (* A 2))", "(* (/ 1 A) k)", "(- (/ (- k) A))"] {
        let model = load(&chemistry(reactions("A=0 B=3", "k=2", &[&format!("A B -> : {rate}")])), &[]);
        assert_eq!(rates(&model), [-6.0, -6.0], "{rate}");
    }
    assert_eq!(rates(&load(&chemistry(reactions("A=0", "k=2", &["2A -> : (/ k (^ A 2))"])), &[])), [-4.0]);
    assert_eq!(rates(&load(&chemistry(reactions("A=1", "k=2", &["A -> : (/ k (+ A 1))"])), &[])), [-1.0]);
}

#[test]
fn a_lookup_takes_its_axes_and_its_output_by_name() {
    let table = json!({"axes": [{"name": "p", "values": [0, 1]}, {"name": "a", "values": [0, 2]}], "interpolation": "bilinear",
        "outputs": ["one", "two"], "data": [[[0, 0], [0, 0]], [[0, 2], [10, 12]]]});
    let looking = |lookup: &str, change: Value| {
        let lookup = format!("(D u) = (table_lookup :table F {lookup})");
        with(single(model("u=0", "", &[&lookup])), json!({"function_tables": {"F": with(table.clone(), change)}}))
    };
    assert_eq!(rates(&load(&looking(":axes {a 1 p 0.25} :output two", json!({})), &[])), [3.5]);
    assert_eq!(refusal(&looking(":axes {a 1}", json!({})), &[]), ["table_lookup_axis_name_mismatch"]);
    assert_eq!(refusal(&looking(":axes {a 1 p 1} :output 2", json!({})), &[]), ["table_lookup_output_out_of_range"]);
    assert_eq!(refusal(&looking(":axes {a 1 p 1}", json!({"outputs": ["one"]})), &[]), ["table_data_shape_mismatch"]);
}

#[test]
fn an_event_sets_unknowns_only() {
    let bouncing = |target: &str| {
        let event = json!({"conditions": ["h"], "affects": [], "affect_neg": [{"lhs": target, "rhs": x("(- (Pre h))")}], "root_find": "right"});
        single(with(model("h=1", "g=1", &["(D h) = g"]), json!({"continuous_events": [event]})))
    };
    let model = load(&bouncing("h"), &[]);
    let When::Continuous { falling: Some(falling), right_of_root: true, .. } = &model.events[0].when else {
        panic!("{:?}", model.events)
    };
    assert_eq!(model.show(falling[0].value), "-Pre(M.h)");
    assert_eq!(refusal(&bouncing("g"), &[]), ["event_affects_parameter"]);
    assert_eq!(refusal(&bouncing("z"), &[]), ["event_var_undeclared"]);
}

#[test]
fn the_solver_block_counts_timestamps_from_the_origin() {
    let run = json!({"domain": {"temporal": {"start": "2020-02-28T00:00:00Z"}},
        "solver": {"stiffness": "high", "time_span": {"start": 60, "end": "2020-03-01T00:00:00Z"}}});
    let solver = load(&with(single(model("", "", &[])), run), &[]).solver;
    assert_eq!(solver.stiffness, Some(Stiffness::High));
    assert_eq!(solver.time_span, Some([60.0, 172_800.0]));
}

#[test]
fn a_test_inherits_each_tolerance_and_names_cells_and_subsystems() {
    let testing = |key: &str| {
        let test = json!({"id": "a", "time_span": {"start": 0, "end": 1}, "tolerance": {"abs": 0.5}, "parameter_overrides": {key: 2},
            "assertions": [{"variable": "u[2]", "time": 0, "expected": 1, "tolerance": {"rel": 0}}, {"variable": "A.k", "time": 0, "expected": 1}]});
        let parts = json!({"tolerance": {"rel": 0.25}, "tests": [test], "subsystems": {"A": model("", "k=1 j=1", &[]), "B": model("", "k=1", &[])}});
        with(single(with(model("u[x]=1", "", &["(D u) = 0"]), parts)), sets(&[("x", json!(2))]))
    };
    let model = load(&testing("j"), &[]);
    let test = &model.tests[0];
    assert_eq!(Some(test.parameters[0].variable), model.variable_named("M.A.j"));
    assert_eq!(&test.assertions[0].cell[..], &[2][..]);
    assert_eq!(test.assertions[0].tolerance, Tolerance { abs: 0.5, rel: 0.0 });
    assert_eq!(test.assertions[1].tolerance, Tolerance { abs: 0.5, rel: 0.25 });
    assert_eq!(load(&testing("k"), &[]).tests[0].problems[0].code(), "override_key_ambiguous");
    assert_eq!(refusal(&testing("q"), &[]), ["unknown_override_key"]);
}

#[test]
fn the_loop_of_a_left_side_binds_its_index_on_the_right() {
    let equation = "(faq :output_idx [i] :ranges {i {from x}} :expr (D (index u i))) = (* i (index u i))";
    let document = with(single(model("u[x]=[1,2,4]", "", &[equation])), sets(&[("x", json!(3))]));
    assert_eq!(rates(&load(&document, &[])), [1.0, 4.0, 12.0]);
}

#[test]
fn fields_that_change_no_number_are_still_held_to_the_schema() {
    let declaring = |fields: &str| {
        let variables = json!({"variables": {"p": x(&format!("{{type parameter {fields}}}"))}});
        single(with(model("u=1", "", &["(D u) = 1"]), variables))
    };
    load(&declaring("distribution {kind normal mean [0 0] cov [[1 0] [0 1]]}"), &[]);
    for (document, code) in [
        (declaring("distribution {kind normal mean 0 std -1}"), "schema"),
        (declaring("distribution {kind normal mean 0 std 1 cov [[1]]}"), "schema"),
        (declaring("distribution {kind lognormal mean 0 sigma 1}"), "schema"),
        (declaring("distribution {kind uniform low 2 high 1}"), "schema"),
        (declaring("distribution {kind normal mean [0 0] cov [[1]]}"), "distribution_covariance_invalid"),
        (declaring("location 3"), "schema"),
        (with(declaring(""), x("{domain {temporal {start noon}}}")), "schema"),
        (single(model("u=1", "", &["(D u) = true"])), "schema"),
        (single(model("u=1", "", &["(D u) = (const u :value 1)"])), "operator_arity"),
    ] {
        assert_eq!(refusal(&document, &[])[0], code, "{document}");
    }
    let mut system = reactions("A=1", "", &["-> A : 1"]);
    system["reactions"][0]["substrates"] = json!([]);
    assert_eq!(refusal(&document("1.3.0", json!({"reaction_systems": {"R": system}})), &[]), ["schema"]);
}

#[test]
fn an_update_may_look_into_a_table() {
    let update = x("{kind condition when (> t 1) expression (table_lookup :table T :axes {at t})}");
    let component = with(model("", "p=1", &[]), json!({"variables": {"p": {"update": update}}}));
    let tables = x("{function_tables {T {axes [{name at values [0 1]}] data [2 3]}}}");
    let model = load(&with(single(component), tables), &[]);
    let rule = &model.variables[model.variable_named("M.p").unwrap()].updates[0];
    let esmc_model::UpdateValue::Expression(value) = rule.value else { panic!("{rule:?}") };
    assert!(matches!(model.exprs[value], esmc_model::Node::Lookup(..)), "{}", model.show(value));
}
