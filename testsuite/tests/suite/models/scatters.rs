//! Filters that send each term to a few cells, in many spellings, against the plain double loop.

use super::{Document, instance, rate};
use esmc::Backend;

/// Enough terms for their destinations to be sorted.
const TERMS: usize = 150;
const CELLS: usize = 12;

/// A filter, and whether it holds for `i` and for the term whose keys are `a` and `b`.
type Filter = (&'static str, fn(f64, f64, f64) -> bool);

const FILTERS: [Filter; 12] = [
    ("(or (== i $a) (== i (+ $a 1)))", |i, a, _| i == a || i == a + 1.0),
    ("(or (== $a i) (== i $b))", |i, a, b| i == a || i == b),
    ("(or (== i $a) (== (- i 1) $a) (== (+ i 2) $b))", |i, a, b| i == a || i - 1.0 == a || i + 2.0 == b),
    ("(or (and (== i $a) (> $b 3)) (== (- $b i) 0))", |i, a, b| (i == a && b > 3.0) || b - i == 0.0),
    ("(== (- i $a) 0)", |i, a, _| i - a == 0.0),
    ("(== 1 (- i $a))", |i, a, _| i - a == 1.0),
    ("(== (+ $a (- 7) (* 2 i)) 4)", |i, a, _| a - 7.0 + 2.0 * i == 4.0),
    ("(not (!= i $a))", |i, a, _| i == a),
    ("(< (abs (- i $a)) 0.5)", |i, a, _| (i - a).abs() < 0.5),
    ("(>= 1.5 (abs (- $a i)))", |i, a, _| (a - i).abs() <= 1.5),
    ("(== (- (/ i 2) $a) 0)", |i, a, _| i / 2.0 - a == 0.0),
    ("(or (== (/ i 2) $a) (== (/ i 2) $b))", |i, a, b| i / 2.0 == a || i / 2.0 == b),
];

/// Keys that repeat, lie between cells or beyond them, or are so small that a sum forgets them.
fn keys(step: usize) -> Vec<f64> {
    let kinds = [3.0, 1.0, 12.0, 2.5, 1e-20, 5.0, -1.0, 4.4999, 13.0, 1e300, 0.0, 7.0, 6.000000000000001];
    (0..TERMS).map(|j| kinds[j * step % 41 % kinds.len()]).collect()
}

/// The terms have many sizes, so their sum shows their order.
fn weights() -> Vec<f64> {
    (0..TERMS as i32).map(|j| 1.1_f64.powi(j * 37 % 101) / 3.0).collect()
}

fn document() -> Document {
    let states = [("a term", keys(1)), ("b term", keys(3)), ("w term", weights())];
    let document = Document::new(&format!("x {CELLS} term {TERMS}"));
    states.iter().fold(document, |document, (heading, values)| document.state(heading, &format!("{values:?}")))
}

fn spelled(filter: &str) -> String {
    filter.replace("$a", "(at a j)").replace("$b", "(at b j)")
}

/// The sum of the terms for whose keys something holds.
fn total(holds: impl Fn(f64, f64) -> bool) -> f64 {
    let terms = keys(1).into_iter().zip(keys(3)).zip(weights());
    terms.filter(|&((a, b), _)| holds(a, b)).fold(0.0, |sum, (_, weight)| sum + weight)
}

fn sorts(document: &Document) -> usize {
    crate::lowered(&document.json.to_string()).to_string().matches("routine matches").count()
}

#[test]
fn each_spelling_sorts_once_and_keeps_the_bits_of_the_whole_loop() {
    let add = |document: Document, (filter, holds): Filter| {
        let cells: Vec<f64> = (1..=CELLS).map(|i| total(|a, b| holds(i as f64, a, b))).collect();
        assert!(cells.iter().any(|&cell| cell > 0.0), "{filter}");
        document.gives("x", &format!("(faq [i] {{i x j term}} (at w j) :filter {})", spelled(filter)), &cells)
    };
    for filter in FILTERS {
        assert_eq!(sorts(&add(document(), filter)), 1, "{}", filter.0);
    }
    FILTERS.into_iter().fold(document(), add).check();
}

#[test]
fn a_term_reaches_the_four_corners_of_its_cell() {
    let filter = spelled("(and (or (== i $a) (== i (+ $a 1))) (or (== k $b) (== (- k $b) 1)))");
    let cell = |i: f64, k: f64| total(|a, b| (i == a || i == a + 1.0) && (k == b || k - b == 1.0));
    let cells: Vec<f64> = (0..CELLS * CELLS).map(|n| cell((n % CELLS + 1) as f64, (n / CELLS + 1) as f64)).collect();
    let document =
        document().gives("x x", &format!("(faq [i k] {{i x k x j term}} (at w j) :filter {filter})"), &cells);
    assert!(crate::lowered(&document.json.to_string()).to_string().contains("routine matches [2]"));
    document.check();
}

#[test]
fn an_alternative_that_pins_nothing_keeps_the_whole_loop() {
    let cells: Vec<f64> = (1..=CELLS).map(|i| total(|a, b| i as f64 == a || b > i as f64)).collect();
    let faq = spelled("(faq [i] {i x j term} (at w j) :filter (or (== i $a) (> $b i)))");
    let document = document().gives("x", &faq, &cells);
    assert_eq!(sorts(&document), 0);
    document.check();
}

/// The whole loop would have 10¹¹ terms.
#[test]
fn a_scatter_costs_its_terms() {
    const MANY: usize = 300_000;
    let document = Document::new(&format!("x {MANY}"))
        .state("u x", "1")
        .observed("a x", &format!("(faq [i] {{i x}} (- {MANY} i))"))
        .rate("r x", &spelled("(faq [i] {i x j x} (* j (at u j)) :filter (or (== i $a) (== (- i $a) 1)))"));
    let got = rate(&mut instance(&document.model(), Backend::Jit), "r").unwrap();
    assert!(got.into_iter().eq((1..=MANY).map(|i| (2 * (MANY - i) + 1) as f64)));
}
