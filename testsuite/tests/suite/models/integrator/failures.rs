//! A cell that fails stops no other, and what lanes cannot do is refused by name.

use super::*;

#[test]
fn cells_that_fail_keep_their_state_and_say_why() {
    let document = Document::new("n 2")
        .parameter("growth", "0")
        .parameter("row", "1")
        .parameter("spin", "0")
        .rate("x", "(+ (* growth x x) (at {op const args [] value [-1 -2]} row))")
        .rate("y", "(* spin z)")
        .rate("z", "(- (* spin y))");
    for layout in LAYOUTS {
        let mut cells = Cells::of(&document, 6, Build { layout, ..USUAL }).within(1e-4, 1e-6);
        cells.integrator.set_most_attempts(3000).unwrap();
        cells.set("growth", &[0.0, 0.0, 10.0, 0.0, 0.0, 0.0]);
        cells.set("row", &[1.0, 1.0, 1.0, 3.0, 1.0, 2.0]);
        cells.set("spin", &[0.0, 0.0, 0.0, 0.0, 1e5, 0.0]);
        let start = [[5.0, f64::NAN, 5.0, 5.0, 5.0, 5.0], [1.0; 6], [0.0; 6]].concat();
        let mut u = start.clone();
        let message = cells.integrate([0.0, 1.0], &mut u).unwrap_err().to_string();
        assert_says(&message, &["cell [2]", "not finite", "3 more cells failed"]);

        use Outcome::*;
        assert_eq!(cells.outcomes(), [Done, NotFinite, Stalled, Fault, TooManySteps, Done], "{layout:?}");
        assert_near(&[u[0], u[5]], &[4.0, 3.0], 1e-12);
        for place in (0..u.len()).filter(|place| (1..5).contains(&(place % 6))) {
            assert_eq!(u[place].to_bits(), start[place].to_bits());
        }
        assert_eq!(cells.integrator.failure(0), None);
        assert_says(&cells.integrator.failure(2).unwrap(), &["t = 0.020", "no step is short enough"]);
        assert_says(&cells.integrator.failure(3).unwrap(), &["t = 0.0", "M.x", "outside a constant array"]);
        assert_says(&cells.integrator.failure(4).unwrap(), &["3000 steps"]);
    }
}

#[test]
fn rates_that_always_fault_fail_every_cell() {
    let document = Document::new("n 3").parameter("p n", "1").rate("x", "(+ x (at p 4))");
    for layout in LAYOUTS {
        let mut cells = Cells::of(&document, 2, Build { layout, ..USUAL });
        let message = cells.integrate([0.0, 1.0], &mut [1.0, 2.0]).unwrap_err().to_string();
        assert_says(&message, &["outside the constant array `M.p`"]);
        assert_eq!(cells.outcomes(), [Outcome::Fault; 2]);
    }
}

#[test]
fn no_number_of_unknowns_passes_through_infinity_together() {
    for size in 1..=4 {
        let document = Document::new(&format!("n {size}")).rate("x n", "(* x x)");
        let mut cells = Cells::of(&document, 1, USUAL).within(1e-3, 1e-6);
        assert!(cells.integrate([0.0, 10.0], &mut vec![1.0; size]).is_err());
        assert_eq!(cells.outcomes(), [Outcome::Stalled], "{size}");
    }
}

#[test]
fn a_step_whose_matrix_is_singular_is_tried_again() {
    // With Rodas3, 1 / (γ h) is the rate's slope at the step 1.
    let mut cells = Cells::of(&Document::new("").rate("x", "(* 2 x)"), 1, USUAL).within(1e-4, 1e-9);
    cells.integrator.set_next_steps(&[1.0]).unwrap();
    assert_near(&cells.after([0.0, 1.0], &[1.0]), &[2.0_f64.exp()], 1e-3);
}

#[test]
fn wrong_requests_change_nothing() {
    let document = Document::new("").declare("parameter", "k", "").rate("x", "k");
    let mut cells = Cells::of(&document, 2, USUAL);
    let mut u = [1.0, 2.0];
    let mut refuses = |cells: &mut Cells, span, part: &str| {
        assert_says(&cells.integrate(span, &mut u).unwrap_err().to_string(), &[part]);
        assert_eq!(u, [1.0, 2.0]);
    };
    refuses(&mut cells, [0.0, 1.0], "`M.k` has no default");
    cells.set("k", &[1.0, 1.0]);
    refuses(&mut cells, [1.0, 0.0], "from 1 to 0");
    refuses(&mut cells, [0.0, f64::NAN], "to NaN");
    assert_eq!(cells.after([3.0, 3.0], &[1.0, 2.0]), [1.0, 2.0]);
    assert!(cells.integrate([0.0, 1.0], &mut [1.0]).is_err());
    for (reltol, abstol) in [(0.0, 0.0), (-1e-3, 1.0), (1e-3, f64::NAN), (f64::INFINITY, 1.0)] {
        assert!(cells.integrator.set_tolerances(None, reltol, abstol).is_err());
    }
    assert!(cells.integrator.set_next_steps(&[1.0, -1.0]).is_err() && cells.integrator.set_most_attempts(0).is_err());
}

#[test]
fn what_a_lane_cannot_hold_is_refused_by_name() {
    let refusal = |document: Document| Cells::on_sets(&document, &[], 1, USUAL).map(drop).unwrap_err().to_string();
    assert_says(&refusal(Document::new("").observed("y", "1")), &["no state"]);
    assert_says(&refusal(Document::new("n 60000").rate("u n", "(- u)")), &["60000 unknowns"]);
    let single = Document::new("").with("domain", "{element_type Float32}").rate("x", "x");
    assert_says(&refusal(single), &["`M.x` is binary32"]);
}
