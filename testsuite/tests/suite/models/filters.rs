//! Random filters against the plain triple loop. Each may become bounds, a running total or a join.

use super::{Document, instance};
use esmc::Backend;
use esmc_testsuite::seeds;
use fastrand::Rng;

const KEYS: [f64; 12] = [3.0, 1.0, 4.0, 1.0, 5.0, 9.0, 2.5, 6.0, 5.0, 3.0, -1.0, 12.0];
const INDICES: [&str; 3] = ["i", "j", "k"];

/// An expression, and its value at `[i, j, k]`.
type Term = (String, Box<dyn Fn([i32; 3]) -> f64>);

fn key(subscript: i32) -> f64 {
    KEYS[subscript as usize - 1]
}

fn side(rng: &mut Rng, own: usize, indices: usize) -> Term {
    let other = rng.usize(..indices);
    let by = rng.i32(-2..4);
    let a = INDICES[own];
    let b = INDICES[other];
    match rng.u8(..10) {
        0 => (format!("(+ {a} {by})"), Box::new(move |at| (at[own] + by).into())),
        1 => (format!("(- 9 {a})"), Box::new(move |at| (9 - at[own]).into())),
        2 => (format!("(abs (- {a} {b}))"), Box::new(move |at| (at[own] - at[other]).abs().into())),
        3 => (format!("(/ {a} 2)"), Box::new(move |at| f64::from(at[own]) / 2.0)),
        4 => (by.to_string(), Box::new(move |_| by.into())),
        5 | 6 => (format!("(at key {a})"), Box::new(move |at| key(at[own]))),
        _ => (a.to_owned(), Box::new(move |at| at[own].into())),
    }
}

fn condition(rng: &mut Rng, indices: usize) -> Term {
    let first = rng.usize(..indices);
    let op = ["==", "==", "<", "<=", ">", ">="][rng.usize(..6)];
    let second = (first + rng.usize(1..indices)) % indices;
    let (a, left) = side(rng, first, indices);
    let (b, right) = side(rng, second, indices);
    let holds = move |at| match (op, left(at), right(at)) {
        ("==", a, b) => a == b,
        ("<", a, b) => a < b,
        ("<=", a, b) => a <= b,
        (">", a, b) => a > b,
        (_, a, b) => a >= b,
    };
    (format!("({op} {a} {b})"), Box::new(move |at| holds(at).into()))
}

fn range(rng: &mut Rng) -> (String, Vec<i32>) {
    let first = rng.i32(1..4);
    let last = rng.i32(10..13);
    match rng.u8(..6) {
        0 => (format!("[{first} 2 {last}]"), (first..=last).step_by(2).collect()),
        1 => (format!("[{last} -1 {first}]"), (first..=last).rev().collect()),
        2 => (format!("[{first} 2]"), (first..=2).collect()),
        3 => (format!("[{first} {last}]"), (first..=last).collect()),
        _ => ("x".to_owned(), (1..=12).collect()),
    }
}

/// A `faq` over `x`, and its cells. They are exact in any order.
fn case(rng: &mut Rng) -> (String, Vec<f64>) {
    let indices = rng.usize(2..4);
    let conditions: Vec<Term> = (0..rng.usize(1..3)).map(|_| condition(rng, indices)).collect();
    let (j_range, js) = range(rng);
    let (k_range, ks) = if indices == 3 { range(rng) } else { ("[1 1]".into(), vec![1]) };
    let filter = match &conditions[..] {
        [(only, _)] => only.clone(),
        all => format!("(and {} {})", all[0].0, all[1].0),
    };
    let (k_range, k) = if indices == 3 { (format!("k {k_range}"), "k") } else { (String::new(), "1") };
    let cell = |i: i32| {
        let points = js.iter().flat_map(|&j| ks.iter().map(move |&k| [i, j, k]));
        let counted = points.filter(|&at| conditions.iter().all(|(_, holds)| holds(at) != 0.0));
        counted.fold(0.0, |sum, [_, j, k]| sum + key(j) + f64::from(64 * j * k))
    };
    let faq = format!("(faq [i] {{i x j {j_range} {k_range}}} (+ (at key j) (* 64 j {k})) :filter {filter})");
    (faq, (1..=12).map(cell).collect())
}

#[test]
fn a_filter_admits_the_same_terms_however_it_is_compiled() {
    for seed in seeds(8) {
        let mut rng = Rng::with_seed(seed);
        let cases: Vec<_> = (0..30).map(|_| case(&mut rng)).collect();
        let document = Document::new("x 12").state("key x", &format!("{KEYS:?}"));
        let model =
            cases.iter().enumerate().fold(document, |all, (k, (faq, _))| all.rate(&format!("r{k} x"), faq)).model();
        for backend in [Backend::Interp, Backend::Jit] {
            let mut instance = instance(&model, backend);
            let u = instance.initial_state().unwrap();
            let mut du = vec![0.0; u.len()];
            instance.rhs(0.0, &u, &mut du).unwrap();
            for (k, (faq, wanted)) in cases.iter().enumerate() {
                assert_eq!(
                    du[instance.state_range(&format!("r{k}")).unwrap()],
                    wanted[..],
                    "{backend:?}, seed {seed}: {faq}"
                );
            }
        }
    }
}
