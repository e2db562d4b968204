//! Arms that are not taken, singular points, refusals, and patterns that follow inputs.

use crate::harness::{Subject, parse, text};
use esmc_derive::{Wanted, add_entries, adjoints};
use esmc_tape::{BinaryOp, Def, Tape, Type, View};

fn pair(body: &str, u: [f64; 2]) -> Subject {
    Subject::new(&[("x", &[2])], body).at(&u)
}

#[test]
fn an_arm_that_is_not_taken_gives_no_nan() {
    for body in [
        "def dx[2] = map select(x[i0] > 0.0, sqrt(x[i0]), 0.0)",
        "def dx[2] = map sqrt(max(x[i0], 0.0))",
        "def y[2] = map sqrt(x[i0])\ndef dx[2] = map select(x[i0] > 0.0, y[i0], 0.0)",
        "def y[2] = map max(x[i0], 0.0)\ndef dx[2] = map sqrt(y[i0])",
        "def y[2] = map sqrt(x[i0])\ndef dx[2] = map fold add(i1 in 0..2 if i1 == i0 & x[i1] > 0.0: y[i1])",
        "def y[2] = map sqrt(x[i0])\ndef dx[2] = map y[2 * i0 - 1]",
        "def y[2] = sweep down 0: sqrt(x[i0] * (1.0 + 0.0 * prior f64[i0 + 1]))\ndef dx[2] = map select(y[i0] > 0.0, y[i0], 0.0)",
        "def y[2] = sweep down 0: sqrt(x[i0] + prior f64[i0 + 1])\ndef dx[2] = map select(y[i0] > 0.0, y[i0], 0.0)",
        "def dx[2] = map select(x[i0] > 0.0, fold add(i1 in 0..2: 0.5 * sqrt(x[i0])), 0.0)",
    ] {
        let mut subject = pair(body, [-9.0, 4.0]);
        subject.assert_matrix([[0.0, 0.0], [0.0, 0.25]]);
        assert!(subject.gradient(&[1.0, 1.0]).iter().all(|&slope| slope == 0.0), "{body}");
    }
}

#[test]
fn a_power_has_its_limit_at_zero() {
    let mut subject = pair("def dx[2] = map pow(x[i0], p[i0])", [0.0, 0.0]);
    subject.instance.set_input("p", &[1.0, 2.5, 0.0, 0.0]).unwrap();
    subject.assert_matrix([[1.0, 0.0], [0.0, 0.0]]);
    assert_eq!(subject.gradient(&[1.0, 1.0]), [0.0; 6]);
    subject.instance.set_input("p", &[0.0, 3.0, 0.0, 0.0]).unwrap();
    subject.at(&[0.0, -2.0]).assert_matrix([[0.0, 0.0], [0.0, 12.0]]);
}

#[test]
fn a_drag_law_has_its_derivative_at_rest() {
    let square = "x[0] * x[0] + x[1] * x[1]";
    for body in [
        format!("def dx[2] = map x[i0] * (2.0 - k * sqrt({square}))"),
        format!("def s = map {square}\ndef speed = map sqrt(s)\ndef dx[2] = map x[i0] * (2.0 - k * speed)"),
        "def dx[2] = map x[i0] * (2.0 - pow(abs(x[i0]), k))".into(),
        "def y[2] = map sqrt(x[i0])\ndef dx[2] = map 2.0 * x[i0] + y[1 - i0] * x[i0]".into(),
    ] {
        pair(&body, [0.0, 0.0]).assert_matrix([[2.0, 0.0], [0.0, 2.0]]);
    }
    assert_eq!(pair("def dx[2] = map sqrt(x[i0])", [0.0, 4.0]).rows(), [[(0, f64::INFINITY)], [(1, 0.25)]]);
}

#[test]
fn a_product_with_zeros() {
    let body = "def dx[2] = map fold mul(i1 in 0..2: x[i1])";
    pair(body, [0.0, 3.0]).assert_matrix([[3.0, 0.0], [3.0, 0.0]]);
    pair(body, [0.0, 0.0]).assert_matrix([[0.0, 0.0], [0.0, 0.0]]);
}

#[test]
fn the_first_of_equal_extremes_has_the_derivative() {
    let body = "def dx[2] = map select(i0 == 0, max(x[0], x[1]), fold min(i1 in 0..2: x[i1]))";
    pair(body, [2.0, 2.0]).assert_matrix([[1.0, 0.0], [1.0, 0.0]]);
    pair(body, [f64::NAN, 2.0]).assert_matrix([[1.0, 0.0], [1.0, 0.0]]);
    pair(body, [2.0, f64::NAN]).assert_matrix([[0.0, 1.0], [0.0, 1.0]]);
}

#[test]
fn derivative_calls_fault_where_the_model_does() {
    let mut subject = pair("def dx[2] = map guard(x[i0] > 0.0, \"not positive\", x[i0])", [1.0, -1.0]);
    let instance = &mut subject.instance;
    let u = [1.0, -1.0];
    let mut out = [0.0; 2];
    let expected = instance.rhs(0.0, &u, &mut out).unwrap_err();
    assert_eq!(instance.jvp(0.0, &u, &u, &mut out).unwrap_err(), expected);
    assert_eq!(instance.vjp(0.0, &u, &u, &mut out).unwrap_err(), expected);
    assert_eq!(instance.jacobian(0.0, &u, &mut out).unwrap_err(), expected);
}

/// The overlap of a fixed triangle with one whose size is `scale`.
fn overlap(scale: &str) -> String {
    let body = format!(
        "def fixed[2, 3, 1] = data f64 [0.0, 0.0, 1.0, 0.0, 0.0, 1.0]
         def moved[2, 3, 1] = map fixed[i0, i1, 0] * {scale}
         def area[19] = routine areas [0, 3, 3] [fixed, moved]
         def dx[2] = map area[0] * x[i0] * p[1]"
    );
    text(&[("x", &[2])], &body)
}

#[test]
fn geometry_that_follows_the_state_is_refused_by_name() {
    for wanted in [Wanted { products: true, ..Wanted::default() }, Wanted { jacobian: true, ..Wanted::default() }] {
        let refusals = add_entries(&mut parse(&overlap("x[0]")), wanted).unwrap_err();
        assert_eq!(refusals.iter().map(|refusal| &refusal.rule).collect::<Vec<_>>(), ["area"]);
    }
}

#[test]
fn geometry_that_follows_a_parameter_refuses_that_parameter_alone() {
    let mut subject = Subject::from_text(overlap("k"), &[]);
    subject.check_tight();
    let refusal = subject.instance.gradient_range("k").unwrap_err().to_string();
    assert!(refusal.contains("`k`: cannot differentiate `area`"), "{refusal}");
    assert_eq!((subject.instance.gradient_range("p"), subject.instance.gradient_count()), (Ok(0..4), 5));
}

#[test]
fn sums_that_are_nested_too_deeply_are_refused_by_name() {
    let nest = |depth| (0..depth).fold("x[0]".to_owned(), |sum, _| format!("fold add(i0 in 0..2: x[i0] * sin({sum}))"));
    pair(&format!("def dx[2] = map {}", nest(12)), [0.3, 0.6]).check();
    let mut tape = parse(&text(&[("x", &[2])], &format!("def dx[2] = map {}", nest(70))));
    assert_eq!(add_entries(&mut tape, Wanted::ALL).unwrap_err()[0].rule, "dx");
}

#[test]
fn a_jacobian_that_is_too_dense_fails_alone() {
    let body = "def mean = map fold add(i0 in 0..70000: x[i0])\ndef dx[70000] = map mean";
    let mut subject = Subject::new(&[("x", &[70_000])], body);
    assert_eq!(subject.vjp(&vec![1.0; 70_000])[9], 70_000.0);
    let error = subject.instance.jacobian_nonzeros().unwrap_err().to_string();
    assert!(error.contains("`dx`: its Jacobian is too dense"), "{error}");
}

#[test]
fn a_pattern_follows_the_inputs_that_decide_it_and_no_others() {
    let mut subject = pair("def dx[2] = map select(k > 0.0, 2.0, x[i0]) * x[int(p[i0])]", [3.0, 5.0]);
    assert_eq!(subject.rows(), [[(0, 0.0), (1, 2.0)], [(0, 2.0), (1, 0.0)]]);
    let instance = &mut subject.instance;
    let mut values = [0.0; 4];
    instance.set_input("k", &[-1.0]).unwrap();
    instance.set_input("p", &[1.1, 0.1, 0.0, 0.0]).unwrap();
    instance.jacobian(0.0, &[3.0, 5.0], &mut values).unwrap();
    assert_eq!(values, [5.0, 3.0, 5.0, 3.0]);
    instance.set_input("p", &[0.0; 4]).unwrap();
    assert!(instance.jacobian(0.0, &[3.0, 5.0], &mut values).unwrap_err().to_string().contains("changed"));
    assert!(instance.jacobian_pattern().is_err());
    assert_eq!(subject.rows(), [vec![(0, 6.0)], vec![(0, 5.0), (1, 3.0)]]);
}

#[test]
fn a_model_without_any_dependence_has_an_empty_jacobian() {
    let mut subject = pair("def dx[2] = map k", [1.0, 2.0]);
    subject.check();
    assert_eq!(subject.rows(), [[], []]);
}

#[test]
fn an_expression_may_be_very_deep() {
    let mut tape = Tape::new("deep");
    let rule = tape.rule("x", "");
    let port = tape.port("x", Type::F32, 1.into());
    let x = tape.define(rule, &[], Def::Argument(port, View::dense(0.into(), &[])));
    let x = tape.read(x, &[]);
    let one = tape.literal(Type::F32, 1.0);
    let sum = (1..30_000).fold(x, |sum, _| tape.binary(BinaryOp::Add, sum, x));
    let slope = adjoints(&mut tape, &[(sum, one)], &[x])[0];
    assert_eq!((tape.ty(slope), tape.as_float(slope)), (Type::F32, Some(30_000.0)));
}
