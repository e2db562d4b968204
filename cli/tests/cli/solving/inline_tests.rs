//! `esmc test`.

use super::*;

fn with_test(mut document: Value, end: f64, assertions: Value, more: Value) -> Value {
    let mut test = json!({"id": "one", "time_span": {"start": 0, "end": end}, "assertions": assertions});
    test.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    document["models"]["M"]["tests"] = json!([test]);
    document
}

fn at(variable: &str, time: f64, expected: f64) -> Value {
    json!({"variable": variable, "time": time, "expected": expected})
}

fn test(document: &Value) -> Done {
    Case::new(document).esmc("test case.esm")
}

fn field() -> Value {
    document("u[x,y]=[[1,2],[3,4],[5,9]]", "k[x]=0", "(D u) = k")
}

#[test]
fn states_observed_values_and_parameters_are_checked_on_every_backend() {
    let c = 3.0 * (-2.0_f64).exp();
    let assertions = json!([at("c", 1.0, c), at("loss", 1.0, 2.0 * c), at("k", 0.0, 2.0), at("c", 0.0, 3.0)]);
    let more = json!({"parameter_overrides": {"k": 2}, "initial_conditions": {"c": 3}, "tolerance": {"rel": 1e-9}});
    let case = Case::new(&with_test(decay(), 1.0, assertions, more));
    for backend in ["interp", "jit", "llvm"] {
        case.esmc(&format!("test case.esm --backend {backend}")).expect(0, &["1/1", "4/4", "ok"]);
    }
}

#[test]
fn a_failure_shows_both_values_and_its_place() {
    let assertions = json!([at("c", 0.0, 2.0), at("loss", 0.0, 1.25)]);
    let done = test(&with_test(decay(), 1.0, assertions, json!({})));
    done.expect(1, &["FAILED M/one", "M.loss at time 0.0 (case.esm:", "expected 1.25", "actual   1.0", "1/2"]);
}

#[test]
fn overrides_do_not_leak_into_the_next_test() {
    let mut document = with_test(decay(), 1.0, json!([at("loss", 0.0, 6.0)]), json!({"parameter_overrides": {"k": 3}}));
    let second = json!({"id": "two", "time_span": {"start": 0, "end": 1}, "assertions": [at("loss", 0.0, 1.0)]});
    document["models"]["M"]["tests"].as_array_mut().unwrap().push(second);
    let case = Case::new(&document);
    case.esmc("test case.esm").expect(0, &["2/2"]);
    case.esmc("test case.esm --filter M/two").expect(0, &["1/1"]);
    case.esmc("test case.esm --filter three").expect(1, &["no tests that match"]);
}

#[test]
fn cells_are_picked_by_subscripts_or_by_the_nearest_coordinates() {
    let pick = |x: f64, y: f64, expected| json!({"variable": "u", "time": 0, "coords": {"x": x, "y": y}, "expected": expected});
    let assertions = json!([pick(2.5, 1.0, 3), pick(2.51, 2.0, 9), at("u[1,2]", 0.0, 2.0)]);
    test(&with_test(field(), 1.0, assertions, json!({}))).expect(0, &["3/3"]);
    test(&with_test(field(), 1.0, json!([pick(3.6, 1.0, 5)]), json!({}))).expect(1, &["0/1"]);
}

#[test]
fn array_overrides_are_nested_by_rows_and_one_cell_may_be_set() {
    let more = json!({"parameter_overrides": {"k": [1, 2, 3]}, "initial_conditions": {"u[3,1]": 7}});
    let assertions = json!([at("u[3,1]", 2.0, 13.0), at("u[2,2]", 2.0, 8.0)]);
    test(&with_test(field(), 2.0, assertions, more)).expect(0, &["2/2"]);
}

#[test]
fn fields_are_reduced_and_compared_with_references() {
    let reduce = |how: &str, expected: f64| json!({"variable": "u", "time": 0, "reduce": how, "expected": expected});
    let against = |how: &str, reference: Value, expected: f64| json!({"variable": "u", "time": 0, "reduce": how, "reference": reference, "expected": expected});
    let assertions = json!([
        reduce("mean", 4.0),
        reduce("integral", 4.0),
        reduce("max", 9.0),
        reduce("min", 1.0),
        against("Linf_error", expr("(+ (* 2 x) y -2)"), 3.0),
        against("L2_error", expr("(+ (* 2 x) y -2)"), 3.0 / 91.0_f64.sqrt()),
        against("Linf_error", json!(1), 8.0),
        against("Linf_error", json!({"type": "from_file", "path": "field.json"}), 0.5),
    ]);
    let case = Case::new(&with_test(field(), 1.0, assertions, json!({})));
    case.write("field.json", "[[1, 2], [3.5, 4], [5, 9]]");
    case.esmc("test case.esm").expect(0, &["8/8"]);
    case.write("field.json", "[[1, 2, 3], [4, 5, 9]]");
    case.esmc("test case.esm").expect(1, &["has the shape [3, 2], not [2, 3]"]);
}

#[test]
fn a_reference_may_not_read_the_time_or_an_unknown() {
    for reference in ["(* t x)", "(+ u 0)"] {
        let assertion =
            json!({"variable": "u", "time": 0, "reduce": "Linf_error", "reference": expr(reference), "expected": 0});
        test(&with_test(field(), 1.0, json!([assertion]), json!({"tolerance": {"abs": 100}})))
            .expect(1, &["reference"]);
    }
}

#[test]
fn a_name_in_a_reference_may_not_be_both_an_axis_and_a_variable() {
    let clashing = document("u[x]=1", "x=1", "(D u) = 0");
    let assertion = json!({"variable": "u", "time": 0, "reduce": "Linf_error", "reference": "x", "expected": 0});
    test(&with_test(clashing, 1.0, json!([assertion]), json!({}))).expect(1, &["`x` is both an axis and a variable"]);
}

#[test]
fn an_initial_value_for_an_observed_value_must_agree_with_its_equation() {
    let starting =
        |loss| with_test(decay(), 1.0, json!([at("c", 0.0, 2.0)]), json!({"initial_conditions": {"loss": loss}}));
    test(&starting(1)).expect(0, &[]);
    test(&starting(4)).expect(1, &["`M.loss` cannot start at 4.0, since its equation gives 1.0"]);
}

#[test]
fn a_cell_needs_an_initial_value_only_if_time_advances() {
    let one_cell = |time| {
        let more = json!({"initial_conditions": {"u[1]": 5}});
        with_test(document("u[x]", "", "(D u) = 0"), 1.0, json!([at("u[1]", time, 5.0)]), more)
    };
    test(&one_cell(0.0)).expect(0, &[]);
    test(&one_cell(1.0)).expect(1, &["`M.u[2]` has no initial value"]);
}

#[test]
fn a_test_that_cannot_be_checked_fails_and_says_why() {
    test(&with_test(decay(), 1.0, json!([at("c", 2.0, 0.0)]), json!({}))).expect(1, &["span"]);
    let typo = json!({"parameter_overrides": {"kk": 1}});
    test(&with_test(decay(), 1.0, json!([at("c", 0.0, 2.0)]), typo)).expect(1, &["kk"]);
    let blows_up = document("c=1", "", "(D c) = (* c c)");
    let done = test(&with_test(blows_up, 2.0, json!([at("c", 0.5, 2.0), at("c", 2.0, -1.0)]), json!({})));
    done.expect(1, &["stopped at t = ", "`M.c`", "1/2"]);
}

#[test]
fn a_tiny_value_is_integrated_as_finely_as_its_assertion_needs() {
    for variable in ["c", "w"] {
        let document = document("c=1 w", "", "(D c) = (* -50 c); w = c");
        test(&with_test(document, 1.0, json!([at(variable, 1.0, (-50.0_f64).exp())]), json!({}))).expect(0, &[]);
    }
}

#[test]
fn a_component_is_tested_apart_from_those_that_it_is_not_coupled_to() {
    let mut both = with_test(decay(), 4.0, json!([at("c", 4.0, 2.0 * (-2.0_f64).exp())]), json!({}));
    both["models"]["Other"] = document("z=1", "", "(D z) = (* z z)")["models"]["M"].take();
    test(&both).expect(0, &["1/1"]);
}

#[test]
fn folders_are_searched_and_a_path_without_tests_is_no_pass() {
    let case = Case::new(&decay());
    case.esmc("test case.esm").expect(1, &["`case.esm` has no tests"]);
    case.esmc("test .").expect(1, &["has no tests"]);
    case.esmc("test missing.esm").expect(1, &["missing.esm"]);
    case.write("a/smog.esm", example("smog.esm").to_string());
    case.write("b/c/decay.esm", with_test(decay(), 1.0, json!([at("c", 0.0, 2.0)]), json!({})).to_string());
    case.esmc("test .").expect(0, &["a/smog.esm", "b/c/decay.esm", "total", "2/2"]);
    case.esmc("test a case.esm").expect(1, &["no tests"]);
    case.write("b/broken.esm", "{\"tests\": [");
    case.esmc("test .").expect(1, &["not loaded", "b/c/decay.esm"]);
}
