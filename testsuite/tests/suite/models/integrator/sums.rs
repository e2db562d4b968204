//! Wide sums that every rate reads, which the factors keep as unknowns of their own.

use super::*;
use esmc_plan::lanes::Method;

/// So many cells of `u`, with their `mean`.
fn with_mean(cells: usize, rate: &str) -> Document {
    let mean = format!("(faq [] {{j x}} (/ (at u j) {cells}))");
    Document::new(&format!("x {cells}")).observed("mean", &mean).rate("u x", rate)
}

/// Unequal values whose mean is 1.
fn uneven(cells: usize) -> Vec<f64> {
    (0..cells).map(|cell| if cell % 2 == 0 { 0.75 } else { 1.25 }).collect()
}

fn single(document: &Document, layout: Layout) -> Cells {
    Cells::of(document, 1, Build { layout, width: 1, ..USUAL })
}

/// A Rosenbrock method loses its order unless the Jacobian and the derivative in time are exact.
#[test]
fn the_order_stays_with_a_sum_that_reads_the_time_and_another_sum() {
    // The loss is mean² (1 + t), so every cell falls as 1 / sqrt(1 + 2 t + t²).
    let loss = "(faq [] {j x} (/ (* (at u j) mean (+ 1 t)) 32))";
    let document = with_mean(32, "(- (* loss u))").observed("loss", loss);
    for layout in LAYOUTS {
        let mut cells = single(&document, layout).within(1e3, 1e3);
        cells.integrator.set_method(Some(Method::Rodas3));
        let [coarse, fine] = [32, 64].map(|steps| {
            let mut u = uneven(32);
            for step in 0..steps {
                cells.integrator.set_next_steps(&[1.0]).unwrap();
                u = cells.after([step, step + 1].map(|step| f64::from(step) / f64::from(steps)), &u);
            }
            (u[0] - 0.375).hypot(u[31] - 0.625)
        });
        let order = (coarse / fine).log2();
        assert!((order - 3.0).abs() < 0.15, "{layout:?} has the order {order}");
    }
}

/// The factors of the Jacobian itself would be refused for their size.
#[test]
fn many_cells_that_relax_to_their_mean_take_few_steps() {
    let mut cells = single(&with_mean(400, "(- (* 1e6 (- mean u)) mean)"), Layout::Tables).within(1e-6, 1e-12);
    assert_near(&cells.after([0.0, 1.0], &uneven(400)), &[(-1.0_f64).exp(); 400], 1e-5);
    assert!(cells.attempts()[0] < 100, "{:?}", cells.attempts());
}

#[test]
fn no_step_passes_through_the_pole_of_a_sum() {
    let mut cells = single(&with_mean(32, "(* mean mean)"), Layout::Tables).within(1e-3, 1e-9);
    cells.integrator.set_method(Some(Method::Rodas3));
    cells.integrator.set_next_steps(&[3.0]).unwrap();
    assert!(cells.integrate([0.0, 3.0], &mut [1.0; 32]).is_err());
}

#[test]
fn a_sum_in_an_arm_that_is_not_taken_spoils_nothing() {
    let logs = "(faq [] {j x} (log (at u j)))";
    let document = with_mean(32, "(ifelse (> mean 5) logs (- u))").observed("logs", logs);
    let mut u = vec![0.0; 32];
    u[0] = 1.0;
    let found = single(&document, Layout::Tables).within(1e-6, 1e-12).after([0.0, 1.0], &u);
    assert_near(&found[..2], &[(-1.0_f64).exp(), 0.0], 1e-5);
}
