//! `min` and `max` at NaN and at zeros of both signs, on every backend and in every form that they are compiled to.

use crate::backends::Native;
use esmc_runtime::Instance;
use esmc_tape::Tape;
use esmc_tape::passes::faults;

const NAN: f64 = f64::NAN;
const VALUES: [f64; 7] = [0.0, -0.0, 1.5, -2.0, f64::INFINITY, f64::NEG_INFINITY, NAN];

/// An operand of which more or less is known, as text in `$`, and its value.
type Form = (&'static str, fn(f64) -> f64);

const FORMS: [Form; 7] = [
    ("$", |x| x),
    ("abs($)", f64::abs),
    ("$ * $ + $", |x| x * x + x),
    ("TYPE(0.0)", |_| 0.0),
    ("TYPE(-0.0)", |_| -0.0),
    ("TYPE(1.5)", |_| 1.5),
    ("-sign($)", |x| -f64::from(i8::from(x > 0.0) - i8::from(x < 0.0))),
];

/// IEEE 754-2019, 9.6.
fn expected(op: &str, a: f64, b: f64) -> f64 {
    let a_is_less = a < b || a == b && a.is_sign_negative();
    match op {
        _ if a.is_nan() || b.is_nan() => NAN,
        "min" if a_is_less => a,
        "max" if !a_is_less => a,
        _ => b,
    }
}

/// A right-hand side that writes each of `definitions`, of `cells` cells, from the two arrays `a` and `b`.
fn tape(version: u8, cells: usize, definitions: &[String]) -> Tape {
    let len = cells * definitions.len().max(2);
    let mut text = format!("tape {version} test  port t f64[1]  port u f64[{len}]  port du f64[{len}]\n");
    text += &format!("state u[{len}] at 0  def a[{cells}] = argument u  def b[{cells}] = argument u at {cells}\n");
    let mut entry = "entry rhs(t, u) -> (du) hot".to_owned();
    for (k, definition) in definitions.iter().enumerate() {
        text += &format!("def y{k}[{cells}] = {definition}\n");
        entry += &format!(" write y{k} to du at {}", k * cells);
    }
    (text + &entry).parse().unwrap_or_else(|error| panic!("{error}"))
}

/// Checks the results of `definitions` at `a` and `b` on every backend.
fn check(version: u8, [a, b]: [&[f64]; 2], cases: &[(String, Vec<f64>)]) {
    let definitions: Vec<String> = cases.iter().map(|(definition, _)| definition.clone()).collect();
    let tape = tape(version, a.len(), &definitions);
    let mut instances: Vec<Instance> = vec![esmc_interp::instance(faults(&tape)).unwrap()];
    instances.extend((0..3).map(|seed| Native::Jit.instance(&tape, seed)));
    instances.push(Native::Llvm.instance(&tape, 1));
    #[cfg(feature = "mlir")]
    instances.push(Native::Mlir.instance(&tape, 1));
    for (backend, instance) in instances.iter_mut().enumerate() {
        let mut u = [a, b].concat();
        u.resize(instance.state_count(), 0.0);
        let mut du = vec![7.0; u.len()];
        instance.rhs(0.0, &u, &mut du).unwrap();
        for ((definition, wanted), got) in cases.iter().zip(du.chunks(a.len())) {
            // The text of a number shows the sign of a zero, and not the payload of a NaN.
            assert_eq!(format!("{got:?}"), format!("{wanted:?}"), "{definition}, on backend {backend}");
        }
    }
}

fn all_pairs() -> [Vec<f64>; 2] {
    let pairs = VALUES.iter().flat_map(|&a| VALUES.map(|b| (a, b)));
    <(Vec<f64>, Vec<f64>)>::from_iter(pairs).into()
}

#[test]
fn a_nan_spreads_and_minus_zero_is_less_whatever_is_known_of_the_operands() {
    let [a, b] = all_pairs();
    for (op, ty) in [("min", "f64"), ("max", "f64"), ("min", "f32"), ("max", "f32")] {
        let mut cases = Vec::new();
        for (left, of_a) in FORMS {
            for (right, of_b) in FORMS {
                let call = format!("{op}({}, {})", left.replace('$', "TYPE(a[i0])"), right.replace('$', "TYPE(b[i0])"));
                let wanted = a.iter().zip(&b).map(|(&a, &b)| expected(op, of_a(a), of_b(b)));
                cases.push((format!("map f64({})", call.replace("TYPE", ty)), wanted.collect()));
            }
        }
        check(2, [&a, &b], &cases);
    }
}

#[test]
fn so_it_is_in_folds_and_scatters() {
    let [a, b] = all_pairs();
    let mut cases = Vec::new();
    for op in ["min", "max"] {
        for (form, of) in &FORMS[..2] {
            let wanted: Vec<f64> = a.iter().zip(&b).map(|(&a, &b)| expected(op, of(a), of(b))).collect();
            let term = |turn: &str| form.replace('$', &format!("select({turn} == 0, a[i0], b[i0])"));
            cases.push((format!("map fold {op}(i1 in 0..2: {})", term("i1")), wanted.clone()));
            cases.push((format!("map fold {op}(i1 in 0..40: {})", term("i1")), wanted.clone()));
            cases.push((format!("scatter {op}(i0 in 0..49, i1 in 0..2: {} to [i0])", term("i1")), wanted));
        }
    }
    check(2, [&a, &b], &cases);
}

#[test]
fn a_clamped_subscript_is_still_checked_for_a_nan() {
    let cases = [
        ("map b[int(max(1.0, min(3.0, a[i0]))) - 1]".to_owned(), vec![0.0, 10.0, 30.0]),
        ("map f64(int(max(1.0, min(3.0, a[i0]))) >= 1)".to_owned(), vec![0.0, 1.0, 1.0]),
    ];
    check(2, [&[NAN, -5.0, 9.0], &[10.0, 20.0, 30.0]], &cases);
}

#[test]
fn a_tape_of_version_one_passes_over_a_nan_and_keeps_the_first_zero() {
    let [a, b] = all_pairs();
    let mut cases = Vec::new();
    for (op, start) in [("min", f64::INFINITY), ("max", f64::NEG_INFINITY)] {
        let earlier = |a: f64, b: f64| if a.is_nan() || if op == "min" { b < a } else { b > a } { b } else { a };
        let pairs = || a.iter().zip(&b);
        cases.push((format!("map {op}(a[i0], b[i0])"), pairs().map(|(&a, &b)| earlier(a, b)).collect()));
        let folded: Vec<f64> = pairs().map(|(&a, &b)| earlier(earlier(start, a), b)).collect();
        let loops = "i1 in 1..3, i2 in 0..i1 + 1 if i2 != 0: select(i1 == 1, a[i0], b[i0])";
        cases.push((format!("map fold {op}({loops})"), folded.clone()));
        cases.push((format!("scatter {op}(i0 in 0..49, {loops} to [i0])"), folded));
    }
    check(1, [&a, &b], &cases);
}

#[test]
fn a_tape_of_version_one_faults_where_it_did() {
    let definitions = [
        "map min(guard(a[i0] > 0.0, \"first\", a[i0]), guard(b[i0] > 0.0, \"second\", b[i0]))".to_owned(),
        "scatter max(i0 in 0..1: guard(a[i0] == a[i0], \"third\", a[i0]) to [i0])".to_owned(),
    ];
    for (definition, u, cause) in [(0, [-1.0, -1.0], "first"), (0, [1.0, -1.0], "second"), (1, [NAN, 1.0], "third")] {
        let tape = tape(1, 1, &[definitions[definition].clone(), "map 0.0".into()]);
        let fault = esmc_interp::instance(faults(&tape)).unwrap().rhs(0.0, &u, &mut [0.0; 2]).unwrap_err();
        assert!(fault.to_string().contains(cause), "{fault}");
    }
}
