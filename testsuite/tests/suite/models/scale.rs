//! Large inputs. Each would take hours, or all memory, if its cost were of the wrong order.

use super::{Document, instance, rate};
use esmc::Backend;

fn on_jit(document: &Document, state: &str) -> Vec<f64> {
    rate(&mut instance(&document.model(), Backend::Jit), state).unwrap()
}

#[test]
fn the_tape_does_not_grow_with_the_grid() {
    let size = |cells: usize| {
        let document = Document::new(&format!("x {cells}"))
            .state("u x", "1")
            .parameter("key x", "1")
            .rate("scan x", "(faq [i] {i x j x} (at u j) :filter (<= j i))")
            .rate("join x", "(faq [i] {i x j x} (at u j) :join [{on [[key key]]}])")
            .rate("edges x", &format!("(makearray :regions [[[1 {cells}]] [[1 1]]] :values [u 0])"));
        let tape = crate::lowered(&document.json.to_string());
        (tape.values().len(), tape.expr_count())
    };
    assert_eq!(size(1000), size(20_000_000));
}

#[test]
fn scans_joins_and_pins_cost_their_matches() {
    const CELLS: usize = 300_000;
    let document = Document::new(&format!("x {CELLS}"))
        .state("u x", "1")
        .observed("mirror x", &format!("(faq [i] {{i x}} (- {} i))", CELLS + 1))
        .observed("own x", "(faq [i] {i x} i)")
        .observed("scan x", "(faq [i] {i x j x} (at u j) :filter (>= j i))")
        .observed("join x", "(faq [i] {i x j x} (* j (at u j)) :join [{on [[own mirror]]}])")
        .observed("pin x", "(faq [i] {i x j x} (* j (at u j)) :filter (== j (at mirror i)))")
        .observed("group x", "(faq [i] {i x j x} (* j (at u j)) :filter (== (at mirror j) i))")
        .observed("anomaly x", "(faq [i] {i x} (- (faq [] {j x} (at u j)) i))")
        .rate("all x", "(+ scan join pin group anomaly)");
    let wanted = (0..CELLS).map(|k| (5 * (CELLS - k) - 1) as f64);
    assert!(on_jit(&document, "all").into_iter().eq(wanted));
}

#[test]
fn overlaps_cost_their_pairs() {
    const CELLS: usize = 20_000;
    let ring = |shift: f64| {
        let corner = "(at (const [[0 0] [1 0] [1 1] [0 1]]) v c)";
        format!("(faq [i v c] {{i x v corner c xy}} (+ {corner} (ifelse (== c 1) (+ i {shift}) 0)))")
    };
    let area = "(polygon_intersection_area (at a i) (at b j) :manifold planar)";
    let document = Document::new(&format!("x {CELLS} corner 4 xy 2"))
        .state("u x", "2")
        .observed("a x corner xy", &ring(0.0))
        .observed("b x corner xy", &ring(0.25))
        .rate("moved x", &format!("(faq [j] {{i x j x}} (* {area} (at u i)))"));
    assert!(on_jit(&document, "moved").into_iter().eq((1..=CELLS).map(|k| if k < CELLS { 2.0 } else { 1.5 })));
}

#[test]
fn long_sums_and_chains_need_no_deep_stack() {
    let document = Document::new("").state("u", "0.5").rate("sum", &format!("(+ {})", "u ".repeat(100_000)));
    let link = |document: Document, k: usize| document.observed(&format!("v{k}"), &format!("(+ v{} 1)", k + 1));
    let model = (0..3000).fold(document, link).observed("v3000", "u").rate("chain", "v0").model();
    let mut instance = instance(&model, Backend::Interp);
    assert_eq!([rate(&mut instance, "sum").unwrap(), rate(&mut instance, "chain").unwrap()], [[50_000.0], [3000.5]]);
}

#[test]
fn stencils_of_stencils_cost_their_sum() {
    let smooth = "{params [f] body (faq [i] {i x} (+ (at f (- i 1)) (at f (+ i 1))))}";
    let nested = (0..24)
        .fold("u".to_owned(), |inner, _| format!("(apply_expression_template :name smooth :bindings {{f {inner}}})"));
    let mut document = Document::new("x 2").state("u x", "[3 5]").rate("r x", &nested);
    document.json["models"]["M"]["expression_templates"] = super::parse(&format!("{{smooth {smooth}}}"));
    assert!(crate::lowered(&document.json.to_string()).expr_count() < 500);
    assert_eq!(on_jit(&document, "r"), [3.0, 5.0]);
}
