//! A quick, seeded part of what `scripts/compare` does. Each test counts what it has compared.

use crate::backends::{Native, sometimes_native};
use esmc_compare::Source::{Models, Tapes};
use esmc_compare::{Check, Source, Tally, Trial};
use esmc_testsuite::seeds;

/// Compares a case for each seed. Each seed is printed first, in case it crashes.
fn agree(check: Check, source: Source, count: u64, backend: fn(u64) -> Option<Native>) -> Tally {
    let mut tally = Tally::default();
    for seed in seeds(count) {
        println!("seed {seed}");
        let outcome = Trial { check, source, backend: backend(seed) }.run(seed, &mut tally);
        outcome.unwrap_or_else(|difference| panic!("{difference}\n{}", difference.shrunk()));
    }
    assert_eq!(tally.cases, seeds(count).count());
    // Models are drawn to fit. Tapes are not, so that they show what must be refused too.
    let most_passed_over = if source == Models { 1 + tally.cases / 4 } else { 4 + 3 * tally.cases };
    assert!(tally.passed_over.len() <= most_passed_over, "{:#?}", tally.passed_over);
    tally
}

#[test]
fn the_jit_agrees_with_the_interpreter_on_tapes() {
    agree(Check::Backends, Tapes, 100, |_| Some(Native::Jit));
}

#[test]
fn the_jit_agrees_with_the_interpreter_on_models_of_every_kind() {
    let tally = agree(Check::Backends, Models, 60, |_| Some(Native::Jit));
    for (name, count) in tally.traits() {
        assert!(count >= tally.cases / 20, "only {count} models have {name}");
    }
}

#[test]
fn llvm_agrees_with_the_interpreter() {
    agree(Check::Backends, Tapes, 12, |_| Some(Native::Llvm));
    agree(Check::Backends, Models, 12, |_| Some(Native::Llvm));
}

#[cfg(feature = "mlir")]
#[test]
fn mlir_agrees_with_the_interpreter() {
    agree(Check::Backends, Tapes, 12, |_| Some(Native::Mlir));
}

#[test]
fn derivatives_agree_with_each_other_and_have_the_same_bits() {
    agree(Check::Derivatives, Tapes, 30, sometimes_native);
    agree(Check::Derivatives, Models, 12, sometimes_native);
}

#[test]
fn tiles_have_the_bits_of_the_whole() {
    agree(Check::Tiles, Tapes, 30, sometimes_native);
    agree(Check::Tiles, Models, 24, sometimes_native);
}

#[test]
fn the_derivatives_of_tiles_add_up_to_the_whole() {
    agree(Check::TileDerivatives, Tapes, 15, sometimes_native);
    agree(Check::TileDerivatives, Models, 12, sometimes_native);
}

#[test]
fn each_cell_has_the_bits_that_it_has_alone() {
    agree(Check::Cells, Tapes, 40, sometimes_native);
    agree(Check::Cells, Models, 12, sometimes_native);
}

#[test]
fn each_cell_has_its_own_derivatives() {
    agree(Check::CellDerivatives, Tapes, 12, sometimes_native);
    agree(Check::CellDerivatives, Models, 12, sometimes_native);
}

#[test]
fn the_lane_integrator_gives_a_cell_the_same_bits_in_any_company() {
    agree(Check::Lanes, Models, 9, sometimes_native);
}
