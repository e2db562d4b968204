//! Random tapes and models give the same bits and the same faults on every backend.

use crate::backends::{Native, scheduled};
use crate::interpreted;
use esmc_tape::Tape;
use esmc_testsuite::{Feature, random_model, random_tape, seeds, shrink, transcript};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// How a backend goes wrong on a tape, if it does.
fn failure(tape: &Tape, seed: u64, backend: Native) -> Option<String> {
    let expected = interpreted(tape, seed);
    catch_unwind(AssertUnwindSafe(|| expected.difference(&transcript(&mut backend.instance(tape, seed), seed))))
        .unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Some(format!("panic: {}", message.unwrap_or_default().lines().next().unwrap_or_default()))
        })
}

/// Tries every seed, and shrinks the first tape that fails. Each seed is printed first, in case it crashes.
pub fn agree(count: u64, make: fn(u64) -> Tape, backend: Native) {
    let fails = |&seed: &u64| {
        println!("seed {seed}");
        failure(&make(seed), seed, backend).inspect(|why| println!("seed {seed} fails: {why}")).is_some()
    };
    let failing: Vec<u64> = seeds(count).filter(fails).collect();
    let Some(&seed) = failing.first() else { return };
    let small = shrink(&make(seed), |tape| failure(tape, seed, backend).is_some());
    println!("{small}\nseed {seed}, shrunk: {:?}\n{:?}", failure(&small, seed, backend), backend.choices(seed));
    let schedule = scheduled(&small, &backend.choices(seed).options);
    panic!("the seeds {failing:?} fail\n{}\n{}", schedule.report, schedule.program);
}

#[test]
fn the_jit_agrees_with_the_interpreter() {
    agree(100, |seed| random_tape(seed, Feature::ALL), Native::Jit);
}

#[test]
fn llvm_agrees_with_the_interpreter() {
    agree(12, |seed| random_tape(seed, Feature::ALL), Native::Llvm);
}

#[cfg(feature = "mlir")]
#[test]
fn mlir_agrees_with_the_interpreter() {
    agree(12, |seed| random_tape(seed, Feature::ALL), Native::Mlir);
}

#[test]
fn random_models_agree_on_the_jit() {
    agree(40, |seed| crate::lowered(&random_model(seed)), Native::Jit);
}

#[test]
fn random_models_agree_on_llvm() {
    agree(5, |seed| crate::lowered(&random_model(seed)), Native::Llvm);
}
