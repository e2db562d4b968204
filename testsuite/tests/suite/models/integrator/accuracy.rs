//! Results against exact and published values.

use super::*;
use esmc_plan::lanes::Method;

const METHODS: [(Method, i32); 2] = [(Method::Rodas3, 3), (Method::Rodas4, 4)];

#[test]
fn each_method_converges_at_its_order_with_rates_that_follow_the_time() {
    // The solution is x = 1 / (1 + t), y = exp(t² / 2).
    let document = Document::new("")
        .rate("x", "(- (/ (* y (exp (* -0.5 t t))) (^ (+ 1 t) 2)) (* 2 (/ x (+ 1 t))))")
        .rate("y", "(* t y x (+ 1 t))");
    for layout in LAYOUTS {
        // No step is rejected at these tolerances, and each call is one step.
        let mut cells = Cells::of(&document, 1, Build { layout, ..USUAL }).within(1e3, 1e3);
        for (method, order) in METHODS {
            cells.integrator.set_method(Some(method));
            let [coarse, fine] = [32, 64].map(|steps| {
                let mut u = vec![1.0, 1.0];
                for step in 0..steps {
                    cells.integrator.set_next_steps(&[1.0]).unwrap();
                    u = cells.after([step, step + 1].map(|step| 1.0 * f64::from(step) / f64::from(steps)), &u);
                    assert_eq!(cells.attempts(), [1]);
                }
                (u[0] - 0.5).hypot(u[1] - 0.5_f64.exp())
            });
            let measured = (coarse / fine).log2();
            assert!((measured - f64::from(order)).abs() < 0.15, "{layout:?}: {method:?} has the order {measured}");
        }
    }
}

/// The reference values here and below are those of the Test Set for IVP Solvers (Mazzia and Magherini).
#[test]
fn robertson_has_its_published_values_and_keeps_its_mass() {
    for (method, _) in METHODS {
        let mut cells = Cells::of(&robertson(), 1, USUAL).within(1e-8, 1e-20);
        cells.integrator.set_method(Some(method));
        let u = cells.after([0.0, 1e11], &[1.0, 0.0, 0.0]);
        assert_near(&u, &[2.083340149701255e-8, 8.333360770334713e-14, 0.999999979166505], 1e-6);
        assert_near(&[u.iter().sum()], &[1.0], 1e-13);
    }
}

#[test]
fn hires_has_its_published_values() {
    let document = Document::new("")
        .rate("y1", "(+ (* -1.71 y1) (* 0.43 y2) (* 8.32 y3) 0.0007)")
        .rate("y2", "(- (* 1.71 y1) (* 8.75 y2))")
        .rate("y3", "(+ (* -10.03 y3) (* 0.43 y4) (* 0.035 y5))")
        .rate("y4", "(+ (* 8.32 y2) (* 1.71 y3) (* -1.12 y4))")
        .rate("y5", "(+ (* -1.745 y5) (* 0.43 y6) (* 0.43 y7))")
        .rate("y6", "(+ (* -280 y6 y8) (* 0.69 y4) (* 1.71 y5) (* -0.43 y6) (* 0.69 y7))")
        .rate("y7", "(- (* 280 y6 y8) (* 1.81 y7))")
        .rate("y8", "(- (* 1.81 y7) (* 280 y6 y8))");
    let published = [
        7.371312573325668e-4,
        1.442485726316185e-4,
        5.888729740967575e-5,
        1.175651343283149e-3,
        2.386356198831331e-3,
        6.238968252742796e-3,
        2.849998395185769e-3,
        2.850001604814231e-3,
    ];
    for layout in LAYOUTS {
        let mut cells = Cells::of(&document, 1, Build { layout, ..USUAL }).within(1e-9, 1e-14);
        let u = cells.after([0.0, 321.8122], &[1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0057]);
        assert_near(&u, &published, 1e-7);
    }
}

#[test]
fn a_species_that_is_used_up_does_not_go_below_its_tolerance() {
    let mut document = robertson();
    document.json["reaction_systems"]["R"]["reactions"].as_array_mut().unwrap().truncate(1);
    let constants: Vec<f64> = (0..40).map(|power| 1.5_f64.powi(power)).collect();
    let mut cells = Cells::of(&document, constants.len(), USUAL).within(0.1, 1e-12);
    cells.set("k", &constants);
    let start = [1.0, 0.0, 0.0].map(|amount| vec![amount; constants.len()]).concat();
    let u = cells.after([0.0, 1.0], &start[..cells.interface.states.len() * constants.len()]);
    for ((a, b), k) in u.iter().zip(&u[constants.len()..]).zip(&constants) {
        // The stages round terms that are up to `k` times the amounts.
        assert!(*a >= -1e-12 && (a + b - 1.0).abs() < f64::EPSILON * (10.0 + k), "{a} and {b}");
    }
}

#[test]
fn a_species_that_swings_below_zero_as_its_loss_fades_does_not_stay_there() {
    let mut document = robertson();
    let reactions = &mut document.json["reaction_systems"]["R"]["reactions"];
    reactions[0]["rate"] = serde_json::json!({"op": "*", "args": ["k", "B"]});
    reactions[0]["products"] = serde_json::Value::Null;
    reactions[1]["substrates"] = serde_json::json!([{"species": "B", "stoichiometry": 1}]);
    reactions[1]["products"] = serde_json::json!([{"species": "C", "stoichiometry": 1}]);
    reactions[1]["rate"] = 30.into();
    reactions.as_array_mut().unwrap().truncate(2);

    let constants: Vec<f64> = (0..200).map(|power| 10.0 * 1.05_f64.powi(power)).collect();
    let mut cells = Cells::of(&document, constants.len(), USUAL).within(0.9, 1e-12);
    cells.set("k", &constants);
    let u = cells.after([0.0, 1.0], &[1.0, 1.0, 0.0].map(|amount| vec![amount; constants.len()]).concat());
    assert!(u.iter().all(|&amount| amount >= -1e-12), "{u:?}");
}

#[test]
fn negative_amounts_that_a_host_hands_over_are_integrated_as_they_are() {
    let mut cells = Cells::of(&robertson(), 1, USUAL).within(1e-6, 1e-15);
    let u = cells.after([0.0, 1e-3], &[-1e-3, 0.0, 0.0]);
    assert_near(&u[1..2], &[-4e-8], 1e-2);
    assert!(cells.attempts()[0] < 200, "{:?}", cells.attempts());
}

#[test]
fn unknowns_that_stand_still_change_no_bit_of_the_others() {
    let alone = Document::new("").rate("x", "(- (* x x x))");
    let among_idle = Document::new("n 500").rate("x", "(- (* x x x))").state("z n", "1");
    let build = Build { layout: Layout::Unrolled, ..USUAL };
    let [a, b] = [(alone, 1), (among_idle, 501)].map(|(document, size)| {
        Cells::of(&document, 1, build).within(1e-3, 1e-9).after([0.0, 49.5], &vec![1.0; size])[0]
    });
    assert_eq!(a, b);
    assert_near(&[a], &[0.1], 1e-3);
}

#[test]
fn a_state_can_have_tolerances_of_its_own() {
    let document = Document::new("").rate("x", "(- (* x x x))").rate("y", "0");
    let mut cells = Cells::of(&document, 1, USUAL).within(0.1, 0.1);
    let loose = cells.after([0.0, 49.5], &[1.0, 1.0])[0];
    cells.integrator.set_tolerances(Some("x"), 1e-10, 0.0).unwrap();
    assert_near(&cells.after([0.0, 49.5], &[1.0, 1.0])[..1], &[0.1], 1e-9);
    assert!((loose - 0.1).abs() > 1e-7);
    assert_says(&cells.integrator.set_tolerances(Some("w"), 1.0, 1.0).unwrap_err().to_string(), &["no state `w`"]);
}

#[test]
fn no_pulse_or_narrow_bump_of_a_cell_is_stepped_over_even_at_unix_times() {
    let document = Document::new("")
        .parameter("onset", "0")
        .rate("bump", "(exp (- (^ (/ (- t onset) 2) 2)))")
        .rate("pulse", "(ifelse (and (>= t onset) (< t (+ onset 3))) 1 0)")
        .rate("ramp", "(max 0 (- 1 (abs (- t onset))))");
    for origin in [0.0, 1.7e9] {
        let onsets: Vec<f64> = (0..11).map(|cell| origin + 100.0 + 7717.25 * f64::from(cell)).collect();
        let mut cells = Cells::of(&document, onsets.len(), USUAL).within(1e-6, 1e-8);
        cells.set("onset", &onsets);
        let u = cells.after([origin, origin + 86400.0], &vec![0.0; 3 * onsets.len()]);
        let expected = [2.0 * std::f64::consts::PI.sqrt(), 3.0, 1.0].map(|area| vec![area; onsets.len()]);
        assert_near(&u, &expected.concat(), 1e-4);
    }
}

#[test]
fn an_unknown_is_not_frozen_when_a_fast_process_lets_it_go() {
    let with_time = Document::new("").rate("c", "(* (+ 1 (* 1e10 (- 1 (tanh (* (- t 1) 1e7))))) (- (cos t) c))");
    // It is held at 1 while the supply `s` is positive, and then falls by (t - 1)² / 2.
    let with_state = Document::new("").rate("c", "(- s (* 1e10 (max 0 (- c 1))))").rate("s", "-1");
    for layout in LAYOUTS {
        for (method, _) in METHODS {
            for (document, start, end) in [(&with_time, &[1.0][..], 0.191178), (&with_state, &[1.0, 1.0], 0.5)] {
                let mut cells = Cells::of(document, 1, Build { layout, ..USUAL }).within(1e-6, 1e-9);
                cells.integrator.set_method(Some(method));
                assert_near(&cells.after([0.0, 2.0], start)[..1], &[end], 1e-4);
            }
        }
    }
}

#[test]
fn what_would_grow_fast_but_is_absent_limits_no_step() {
    let mut cells = Cells::of(&Document::new("").rate("x", "(* 1e9 x)").rate("y", "1"), 1, USUAL);
    assert_near(&cells.after([0.0, 1.0], &[0.0, 0.0]), &[0.0, 1.0], 1e-14);
}

#[test]
fn a_switch_at_either_end_of_a_call_counts_on_its_own_side() {
    let document = Document::new("").rate("x", "(+ (ifelse (> t 10) 1 0) (ifelse (>= t 20) 100 0))");
    let mut cells = Cells::of(&document, 1, USUAL);
    assert_near(&cells.after([10.0, 20.0], &[0.0]), &[10.0], 1e-14);
    assert_near(&cells.after([0.0, 21.0], &[0.0]), &[111.0], 1e-14);
}

#[test]
fn a_root_that_starts_at_zero_does_not_stop_a_cell() {
    let document = Document::new("").rate("x", "1").rate("y", "(sqrt x)");
    let u = Cells::of(&document, 1, USUAL).within(1e-7, 1e-9).after([0.0, 4.0], &[0.0, 0.0]);
    assert_near(&u, &[4.0, 16.0 / 3.0], 1e-6);
}

#[test]
fn the_columns_of_a_grid_mix_along_their_own_axis() {
    const LEVELS: usize = 24;
    let flux = |offset: &str| format!("(- (at c i (max 1 (min {LEVELS} (+ k {offset})))) (at c i k))");
    let mixing = format!("(faq [i k] {{i x k z}} (* (at speed i) (+ {} {})))", flux("1"), flux("-1"));
    let document = Document::new(&format!("x 5 z {LEVELS}")).parameter("speed x", "1").rate("c x z", &mixing);

    // A cosine keeps its shape between closed ends, and fades at a known rate.
    let angle = std::f64::consts::PI / LEVELS as f64;
    let speeds = [10.0, 100.0, 1e6];
    let column = |fading: &dyn Fn(f64) -> f64| -> Vec<f64> {
        let level = |level: usize| speeds.map(|speed| 2.0 + fading(speed) * (angle * (level as f64 + 0.5)).cos());
        (0..LEVELS).flat_map(level).collect()
    };
    for layout in LAYOUTS {
        let mut cells = Cells::on_sets(&document, &["x"], 3, Build { layout, ..USUAL }).unwrap().within(1e-8, 1e-8);
        cells.set("speed", &speeds);
        let u = cells.after([0.0, 1.0], &column(&|_| 1.0));
        assert_near(&u, &column(&|speed| (-speed * (2.0 - 2.0 * angle.cos())).exp()), 1e-7);
    }
}
