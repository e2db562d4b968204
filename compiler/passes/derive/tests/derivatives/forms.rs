//! What the derivative tapes look like, since that decides their speed.

use crate::harness::{derive, text};
use esmc_derive::Wanted;
use esmc_plan::Call;
use esmc_tape::{Def, Tape};

fn scatters(body: &str) -> usize {
    let tape = derive(&text(&[("x", &[300, 200])], body), Wanted { products: true, ..Wanted::default() });
    let needed = tape.needed_by(tape.entry(Call::Vjp).unwrap().1.roots());
    tape.values().filter(|&value| needed[value.index()] && matches!(tape[value].def, Def::Scatter { .. })).count()
}

#[test]
fn the_reverse_of_a_stencil_is_no_scatter() {
    for read in [
        "x[i0 + 1, i1 - 2]",
        "x[mod(i0 + 2, 300), select(i1 < 1, 199, i1 - 1)]",
        "x[min(i0 + 3, 299), abs(i1 - 2)]",
        "x[299 - i0, 0]",
        "x[i1, i0]",
        "x[2 * i0, i1]",
        "x[i0 + int(k), i1]",
        "fold add(i2 in -2..3: x[mod(i0 + i2, 300), i1 + i2])",
        "fold max(i2 in 0..i1: x[i0, i2])",
    ] {
        assert_eq!(scatters(&format!("def dx[300, 200] = map sin({read})")), 0, "{read}");
    }
    assert_eq!(scatters("def dx[300, 200] = map x[int(p[mod(i0, 4)]), i1]"), 1);
}

fn terms(tape: &Tape) -> &[esmc_tape::Output] {
    &tape.entry(Call::JacobianTerms).unwrap().1.outputs
}

#[test]
fn the_code_does_not_grow_with_the_grid() {
    let size = |n: usize| {
        let body = format!(
            "def f[{n}] = map x[mod(i0 + 1, {n})] * x[i0] / x[mod(i0 - 1, {n})]
             def s[{n}] = sweep up 0: f[i0] + prior f64[i0 - 1]
             def dx[{n}] = map f[mod(i0 - 1, {n})] - f[i0] + s[i0]"
        );
        let tape = derive(&text(&[("x", &[n])], &body), Wanted::ALL);
        (tape.values().len(), terms(&tape).len())
    };
    assert_eq!(size(50), size(50_000_000));
}

#[test]
fn a_stencil_of_a_stencil_has_one_term_for_each_offset() {
    let body = "def f[90] = map x[mod(i0 + 1, 90)] * x[i0] / x[select(i0 < 1, i0 + 89, i0 - 1)]
        def dx[90] = map f[mod(i0 - 1, 90)] - f[i0]";
    assert_eq!(terms(&derive(&text(&[("x", &[90])], body), Wanted::ALL)).len(), 4);
}

#[test]
fn a_mechanism_writes_its_terms_in_the_order_of_compressed_rows() {
    let body = "def r[10] = map k * a[i0] * c[i0]
        def da[10] = map -r[i0] def db[10] = map r[i0] - b[i0] def dc[10] = map 2.0 * b[i0]";
    let tape = derive(&text(&[("a", &[10]), ("b", &[10]), ("c", &[10])], body), Wanted::ALL);
    let places: Vec<_> =
        terms(&tape).iter().map(|o| (o.view.offset.constant(), o.view.strides[0].constant())).collect();
    assert_eq!(places, [(0, 2), (1, 2), (20, 3), (21, 3), (22, 3), (50, 1)]);
}
