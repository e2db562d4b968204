//! A cell's bits depend on nothing but that cell.

use super::*;
use esmc_runtime::lanes::{Record, Resumption};
use fastrand::Rng;

const COUNT: usize = 37;

/// The state, the attempts and the next step of each cell after two calls, with the cells in some order.
fn run(build: Build, threads: usize, order: &[usize]) -> Vec<(Vec<u64>, u32, u64)> {
    let mut document = robertson();
    // Each cell has a sunrise of its own.
    let light = super::super::notation::parse("(* k (max 0.01 (sin (- (* 0.05 t) k))))");
    document.json["reaction_systems"]["R"]["reactions"][0]["rate"] = light;
    let mut cells = Cells::of(&document, order.len(), build).within(1e-2, 1e-9);
    cells.threads = threads;
    cells.set("k", &order.iter().map(|&cell| 1e-3 * 1.3_f64.powi(cell as i32)).collect::<Vec<_>>());
    let amounts = |species: usize| order.iter().map(move |&cell| [1.0, 0.0, 0.1 * (cell % 3) as f64][species]);
    let u = cells.after([0.0, 10.0], &(0..3).flat_map(amounts).collect::<Vec<_>>());
    cells.integrator.set_method(Some(esmc_plan::lanes::Method::Rodas4));
    let u = cells.after([10.0, 30.0], &u);

    let mut results = vec![Default::default(); COUNT];
    for ((place, &cell), record) in order.iter().enumerate().zip(cells.integrator.records()) {
        let state = u[place..].iter().step_by(order.len()).map(|value| value.to_bits()).collect();
        results[cell] = (state, record.attempts, record.next_step.to_bits());
    }
    results
}

#[test]
fn backend_width_threads_and_neighbours_change_no_bit() {
    let in_order: Vec<usize> = (0..COUNT).collect();
    let mut shuffled = in_order.clone();
    Rng::with_seed(1).shuffle(&mut shuffled);
    for layout in LAYOUTS {
        let expected = run(Build { backend: Backend::Interp, layout, width: 4 }, 1, &in_order);
        assert!(expected.iter().any(|cell| cell.1 != expected[0].1), "the cells take steps of their own");
        let others =
            [(Backend::Jit, 16, 1, &shuffled), (Backend::Jit, 1, 3, &in_order), (Backend::Llvm, 8, 3, &shuffled)];
        for (backend, width, threads, order) in others {
            let build = Build { backend, layout, width };
            assert_eq!(run(build, threads, order), expected, "{build:?} on {threads} threads");
        }
        assert_eq!(run(Build { layout, ..USUAL }, 1, &[20])[20], expected[20]);
    }
}

#[test]
fn saved_steps_restart_a_run_with_the_same_bits_and_forgotten_ones_start_it_afresh() {
    let start = || Cells::of(&robertson(), 1, USUAL).within(1e-3, 1e-9);
    let mut first = start();
    let halfway = first.after([0.0, 10.0], &[1.0, 0.0, 0.0]);
    let steps: Vec<f64> = first.integrator.records().map(|record| record.next_step).collect();
    let expected = first.after([10.0, 20.0], &halfway);

    let mut second = start();
    let afresh = second.after([10.0, 20.0], &halfway);
    assert_ne!(afresh, expected);
    second.integrator.set_next_steps(&steps).unwrap();
    assert_eq!(second.after([10.0, 20.0], &halfway), expected);
    second.integrator.forget_steps();
    assert_eq!(second.after([10.0, 20.0], &halfway), afresh);
}

/// The state and the record of each cell after two calls, of which some may fail. All cells have one segment.
fn run_abreast(width: usize, resumption: Resumption, most_attempts: i64) -> (Vec<u64>, Vec<Record>) {
    let mut cells = Cells::of(&robertson(), COUNT, Build { width, ..USUAL }).within(1e-2, 1e-9);
    cells.integrator.set_resumption(resumption);
    cells.integrator.set_most_attempts(most_attempts).unwrap();
    let rate = |cell: usize| if cell == 9 { f64::NAN } else { 1e-9 * 2.0_f64.powi(cell as i32 * 7 % 31) };
    cells.set("k", &(0..COUNT).map(rate).collect::<Vec<_>>());
    let mut u = [[1.0; COUNT], [0.0; COUNT], [0.0; COUNT]].concat();
    for span in [[0.0, 10.0], [10.0, 30.0]] {
        cells.integrate(span, &mut u).unwrap_err();
    }
    (u.iter().map(|value| value.to_bits()).collect(), cells.integrator.records().collect())
}

#[test]
fn a_cell_ends_alike_whether_it_keeps_abreast_of_its_neighbours_or_goes_on_alone() {
    for resumption in [Resumption::AfterLastStep, Resumption::AfterFirstStep] {
        for most_attempts in [3, 12, 1000] {
            let alone = run_abreast(1, resumption, most_attempts);
            let has = |outcome| alone.1.iter().any(|record| record.outcome == outcome);
            assert!(has(Outcome::Done) && has(Outcome::TooManySteps) == (most_attempts < 1000), "{:?}", alone.1);
            for width in [4, 16] {
                assert_eq!(run_abreast(width, resumption, most_attempts), alone, "{width} {resumption:?}");
            }
        }
    }
}

#[test]
fn a_cell_that_is_upset_before_each_call_does_better_to_remember_its_first_step() {
    let [last, first] = [Resumption::AfterLastStep, Resumption::AfterFirstStep].map(|resumption| {
        let mut cells = Cells::of(&robertson(), 1, USUAL).within(1e-3, 1e-12);
        cells.integrator.set_resumption(resumption);
        (0..3).for_each(|_| drop(cells.after([0.0, 10.0], &[1.0, 0.0, 0.0])));
        cells.attempts()[0]
    });
    assert!(first + 3 < last, "{first} and {last}");
}
