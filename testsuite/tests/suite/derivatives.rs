//! Derivatives of random tapes: they are valid tapes, they agree with each other, and the JIT gives their bits.

use crate::backends::Native;
use crate::interpreted;
use esmc_derive::{Wanted, add_entries};
use esmc_runtime::{Error, Instance};
use esmc_tape::passes::faults;
use esmc_tape::{Call, Input, Tape, Type};
use esmc_testsuite::{Feature, random_tape, seeds, transcript};
use fastrand::Rng;

/// None if the tape takes the bits of a number or has a routine on the state.
fn differentiated(seed: u64) -> Option<Tape> {
    let mut tape = faults(&random_tape(seed, Feature::ALL));
    add_entries(&mut tape, Wanted::ALL).ok()?;
    tape.verify("derive").unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    Some(tape)
}

#[test]
fn the_jit_gives_the_bits_of_the_interpreter() {
    let tapes: Vec<(u64, Tape)> = seeds(12).filter_map(|seed| Some((seed, differentiated(seed)?))).collect();
    assert!(!tapes.is_empty());
    for (seed, tape) in tapes {
        let jitted = transcript(&mut Native::Jit.instance(&tape, seed), seed);
        assert_eq!(interpreted(&tape, seed).difference(&jitted), None, "seed {seed}");
    }
}

#[test]
fn both_modes_and_the_jacobian_agree() {
    let mut compared = 0;
    for (seed, tape) in seeds(40).filter_map(|seed| Some((seed, differentiated(seed)?))) {
        let is_narrow = (0..tape.expr_count()).any(|expr| tape.ty(esmc_tape::Expr::new(expr)) == Type::F32);
        match worst_error(&mut esmc_interp::instance(tape).unwrap(), &mut Rng::with_seed(seed)) {
            Ok(error) if error.is_finite() => {
                assert!(error < if is_narrow { 1e-4 } else { 1e-9 }, "seed {seed}: {error}");
                compared += 1;
            }
            Ok(_) | Err(Error::Fault(_)) => {}
            Err(error) => panic!("seed {seed}: {error}"),
        }
    }
    assert!(compared * 4 >= seeds(40).count(), "only {compared} tapes have finite derivatives");
}

/// How far `J v` and `w J` are from the products with the assembled Jacobian; NaN if that is not finite.
fn worst_error(instance: &mut Instance, rng: &mut Rng) -> Result<f64, Error> {
    let interface = instance.interface().clone();
    instance.set_sizes(&interface.sizes.iter().map(|size| size.max.min(5)).collect::<Vec<_>>())?;
    let mut numbers = |count: usize| (0..count).map(|_| 0.2 + 2.0 * rng.f64()).collect::<Vec<f64>>();
    for (at, input) in interface.inputs.iter().enumerate() {
        instance.set_input_at(Input::new(at), &numbers(instance.count(&input.variable)))?;
    }
    let rhs = &interface.entries[instance.find_entry(Call::Rhs)?];
    let columns = instance.port_len(rhs.arguments[1]);
    let rows = instance.port_len(rhs.results[0]);
    let [u, v, w, mut jv, mut wj] = [columns, columns, rows, rows, columns].map(&mut numbers);
    let mut values = vec![0.0; instance.jacobian_nonzeros()?];
    instance.jvp(0.5, &u, &v, &mut jv)?;
    instance.vjp(0.5, &u, &w, &mut wj)?;
    instance.jacobian(0.5, &u, &mut values)?;
    let pattern = instance.jacobian_pattern()?;
    for (row, entries) in pattern.starts().windows(2).enumerate() {
        for (&column, value) in pattern.columns()[entries[0]..entries[1]].iter().zip(&values[entries[0]..]) {
            jv[row] -= value * v[column as usize];
            wj[column as usize] -= value * w[row];
        }
    }
    let total = |numbers: &[f64]| numbers.iter().map(|x| x.abs()).sum::<f64>();
    Ok((total(&jv) + total(&wj)) / (1.0 + total(&values)))
}
