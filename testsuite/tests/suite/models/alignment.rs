//! A `faq` over index sets aligns by their names, and any other must have as many cells as its variable.

use super::{Document, assert_says};

/// Two sets of one size, so that no extent gives a transposition away.
fn square() -> Document {
    Document::new("x 2 y 2")
}

/// `10 i + j` for `i` in `x` and `j` in `y`, with `y` first.
const TURNED: &str = "(faq [j i] {i x j y} (+ (* 10 i) j))";
const UPRIGHT: [i32; 4] = [11, 21, 12, 22];

#[test]
fn a_faq_over_sets_aligns_by_name_wherever_it_stands() {
    square()
        .gives("x y", TURNED, &UPRIGHT)
        .gives("x y", &format!("(max 0 (* 1 {TURNED}))"), &UPRIGHT)
        .gives("x y", "(+ (faq [j] {j y} j) (faq [i] {i x} (* 10 i)))", &UPRIGHT)
        .observed("bare", TURNED)
        .gives("x y", "bare", &UPRIGHT)
        .gives("", "(at bare 1 2)", &[21])
        .observed("sum", "(+ (faq [i] {i x} (* 10 i)) (faq [j] {j y} j))")
        .gives("", "(at sum 1 2)", &[12])
        .gives("x y", "(faq [j i] {i [1 2] j y} (+ (* 10 i) j))", &UPRIGHT)
        .gives("x y", "(faq [j i] {i [1 2] j [1 2]} (+ (* 10 i) j))", &[11, 12, 21, 22])
        .declare("unknown", "started x y", "")
        .equation("(ic started)", TURNED)
        .equation("(D started)", "started")
        .expect("started", &UPRIGHT)
        .declare("unknown", "looped x y", "default 0")
        .equation("(faq [a b] {a [1 2] b [1 2]} (D (at looped a b)))", TURNED)
        .expect("looped", &UPRIGHT)
        .observed("swept x y", "(faq [j i] {i x j y} (ifelse (== j 1) (+ (* 10 i) 1) (+ 1 (at swept i (- j 1)))))")
        .gives("x y", "swept", &UPRIGHT)
        .check();
    Document::new("x 3 y 2").gives("x y", TURNED, &[11, 21, 31, 12, 22, 32]).check();
}

#[test]
fn a_faq_over_another_set_or_too_few_cells_is_refused() {
    let base = || Document::new("x 4 y 4 z 2");
    for document in [
        base().observed("v y", "(faq [i] {i x} i)"),
        base().rate("v y", "(* 2 (faq [i] {i x} i))"),
        base().observed("bare", "(faq [i] {i x} i)").rate("v y", "bare"),
        base().observed("v y z", "(faq [i k] {i x k [1 2]} i)"),
        base().observed("v y", "(faq [i] {i x} (ifelse (== i 1) 0 (at v (- i 1))))"),
        base().state("v y", "0").equation("(ic v)", "(faq [i] {i x} i)"),
        base().observed("v x", "(faq [i] {i [2 4]} i)"),
        base().observed("v x", "(faq [i] {i [2 2]} i)"),
        base().observed("v x z", "(faq [i] {i [1 4]} i)"),
        base().rate("v x", "(faq [i] {i [1 3]} i)"),
        base().rate("v x", "(+ 1 (faq [i] {i [1 3]} i))"),
        base().rate("v x z", "(faq [i k] {i x k [2 2]} i)"),
        base().rate("v x z", "(faq [i k] {i [2 3] k z} i)"),
    ] {
        assert_says(&document.refusal(), &["array_shape_mismatch"]);
    }
}
