//! Derivatives of random tapes: they are valid tapes, they agree with each other, and the JIT gives their bits.

use crate::backends::Native;
use crate::interpreted;
use esmc_derive::{Wanted, add_entries};
use esmc_driver::{Adapted, ErrorKind, Log, Request, Sizing, passes};
use esmc_runtime::{Error, Instance};
use esmc_tape::passes::faults;
use esmc_tape::{Call, Input, Tape, Type};
use esmc_testsuite::{Feature, random_tape, seeds, transcript};
use fastrand::Rng;
use std::collections::BTreeMap;

/// A frontend's tape as a library with derivatives has it; none if it is refused.
pub fn library(tape: &Tape, sizing: Sizing) -> Option<Adapted> {
    let stepper = Some(esmc_switches::Caller::Host);
    let request = Request { sizing, stepper, derivatives: Wanted::ALL, ..Request::default() };
    let log = &mut Log::default();
    let completed = passes::adapt(tape, &request, log)
        .and_then(|adapted| Ok(Adapted { tape: passes::complete(adapted.tape, &request, log)?, ..adapted }));
    completed.inspect_err(|error| assert_ne!(error.kind(), ErrorKind::Bug, "{error}")).ok()
}

/// An instance on the JIT for one seed in three, and else on the interpreter.
pub fn on_some_backend(tape: Tape, seed: u64) -> Instance {
    if seed.is_multiple_of(3) { Native::Jit.instance(&tape, seed) } else { esmc_interp::instance(tape).unwrap() }
}

/// Whether a tape computes anything in binary32.
pub fn is_narrow(tape: &Tape) -> bool {
    (0..tape.expr_count()).any(|expr| tape.ty(esmc_tape::Expr::new(expr)) == Type::F32)
}

/// What the derivative calls take.
pub struct Point {
    pub u: Vec<f64>,
    pub v: Vec<f64>,
    pub w: Vec<f64>,
    pub dp: Vec<f64>,
}

/// What they give.
pub struct Derivatives {
    pub jv: Vec<f64>,
    pub wj: Vec<f64>,
    pub jp: Vec<f64>,
    pub wp: Vec<f64>,
    /// By row and column.
    pub jacobian: BTreeMap<(usize, usize), f64>,
}

/// What a result holds where no call has written.
pub const UNTOUCHED: f64 = -777.0;

impl Point {
    pub fn random(instance: &Instance, rng: &mut Rng) -> Point {
        let states = instance.state_count();
        let numbers = |count: usize| (0..count).map(|_| 0.2 + 2.0 * rng.f64()).collect();
        let [u, v, w, dp] = [states, states, states, instance.gradient_count()].map(numbers);
        Point { u, v, w, dp }
    }

    /// None if `rhs` faults here. Every other call must then have the same fault.
    pub fn derivatives(&self, instance: &mut Instance) -> Option<Derivatives> {
        let Point { u, v, w, dp } = self;
        let [mut du, mut jv, mut wj, mut jp, mut wp] = [u, u, u, u, dp].map(|like| vec![UNTOUCHED; like.len()]);
        let mut values = vec![UNTOUCHED; instance.jacobian_nonzeros().unwrap()];
        let outcomes = [
            instance.rhs(0.5, u, &mut du),
            instance.jvp(0.5, u, v, &mut jv),
            instance.vjp(0.5, u, w, &mut wj),
            instance.input_jvp(0.5, u, dp, &mut jp),
            instance.input_vjp(0.5, u, w, &mut wp),
            instance.jacobian(0.5, u, &mut values),
        ];
        assert!(matches!(outcomes[0], Ok(()) | Err(Error::Fault(_))), "{outcomes:?}");
        let outcomes = outcomes.map(|outcome| outcome.map_err(|error| error.to_string()));
        assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]), "{outcomes:?}");

        let pattern = instance.jacobian_pattern().unwrap();
        assert_eq!(pattern.starts().len(), u.len() + 1);
        let mut jacobian = BTreeMap::new();
        for (row, ends) in pattern.starts().windows(2).enumerate() {
            assert!(pattern.columns()[ends[0]..ends[1]].is_sorted_by(|a, b| a < b));
            jacobian.extend((ends[0]..ends[1]).map(|entry| ((row, pattern.columns()[entry] as usize), values[entry])));
        }
        outcomes[0].is_ok().then_some(Derivatives { jv, wj, jp, wp, jacobian })
    }
}

/// Holds sums that were taken in another order to the expected ones, where those are finite.
pub fn assert_near(what: &str, found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len(), "{what}");
    let scale = expected.iter().filter(|x| x.is_finite()).fold(1.0, |most, x| x.abs().max(most));
    for (at, (found, expected)) in found.iter().zip(expected).enumerate().filter(|(_, pair)| pair.1.is_finite()) {
        assert!((found - expected).abs() <= tolerance * scale, "{what}[{at}] is {found:?}, not {expected:?}");
    }
}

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
        let is_narrow = is_narrow(&tape);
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
