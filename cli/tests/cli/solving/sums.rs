//! A stiff model in which every cell reads one sum.

use super::*;

/// A dense Jacobian of this size would take 3 GB, and its factors hours.
#[test]
fn cells_that_relax_to_their_mean_do_not_make_the_jacobian_dense() {
    const CELLS: f64 = 20_000.0;
    let mut relaxing = document("u[x]=1 mean", "", "(D u) = (- (* 1e6 (- mean u)) (* mean mean)); mean = 0");
    relaxing["index_sets"]["x"]["size"] = json!(CELLS as u32);
    relaxing["models"]["M"]["equations"][1]["rhs"] = json!({
        "op": "faq", "args": [], "output_idx": [], "ranges": {"j": {"from": "x"}},
        "expr": expr(&format!("(/ (index u j) {CELLS})")),
    });
    let done = Case::new(&relaxing).esmc("run case.esm --times 1 --vars mean --method bdf --reltol 1e-3 --max-step 1");
    let done = done.expect(0, &[]);
    assert_near(&rows(&done.out)[0], &[1.0, 0.5], 5e-3);
    assert!(done.steps() < 100, "{}", done.err);
}
