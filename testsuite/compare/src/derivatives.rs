//! The derivative calls agree with each other, and a backend gives their bits.

use crate::backends::{self, Native};
use crate::{Compared, count_finite, refusal};
use esmc_derive::Wanted;
use esmc_driver::{Adapted, Log, Request, Sizing, passes};
use esmc_runtime::{Error, Instance};
use esmc_tape::{Call, Input, Tape, Type};
use fastrand::Rng;
use std::collections::BTreeMap;

/// A frontend's tape as a library with derivatives has it, or the message that refuses it.
pub fn library(tape: &Tape, sizing: Sizing) -> Result<Adapted, String> {
    let stepper = Some(esmc_switches::Caller::Host);
    let request = Request { sizing, stepper, derivatives: Wanted::ALL, ..Request::default() };
    let log = &mut Log::default();
    let completed = passes::adapt(tape, &request, log)
        .and_then(|adapted| Ok(Adapted { tape: passes::complete(adapted.tape, &request, log)?, ..adapted }));
    completed.map_err(refusal)
}

/// Whether a tape computes anything in binary32.
pub fn is_narrow(tape: &Tape) -> bool {
    (0..tape.expr_count()).any(|expr| tape.ty(esmc_tape::Expr::new(expr)) == Type::F32)
}

/// What the derivative calls take.
pub struct Point {
    /// The state.
    pub u: Vec<f64>,
    /// A direction of the state.
    pub v: Vec<f64>,
    /// Weights of the rates.
    pub w: Vec<f64>,
    /// A direction of the inputs and the time.
    pub dp: Vec<f64>,
}

/// What they give.
pub struct Derivatives {
    /// `J v`.
    pub jv: Vec<f64>,
    /// `w J`.
    pub wj: Vec<f64>,
    /// The change of the rates along `dp`.
    pub jp: Vec<f64>,
    /// The gradient of the weighted rates with respect to the inputs and the time.
    pub wp: Vec<f64>,
    /// By row and column.
    pub jacobian: BTreeMap<(usize, usize), f64>,
}

impl Derivatives {
    /// How many of the numbers are finite.
    pub(crate) fn count(&self) -> usize {
        let products = [&self.jv, &self.wj, &self.jp, &self.wp].map(|product| count_finite(product));
        products.iter().sum::<usize>() + self.jacobian.values().filter(|x| x.is_finite()).count()
    }
}

/// What a result holds where no call has written.
pub const UNTOUCHED: f64 = -777.0;

impl Point {
    /// Positive numbers of order 1.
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

/// Holds both products to the assembled Jacobian, and every call of a library to the interpreter's bits.
pub fn compare(tape: &Tape, backend: Option<Native>, seed: u64) -> Compared {
    let derived = library(tape, Sizing::Whole)?.tape;
    let mut instance = esmc_interp::instance(derived.clone()).unwrap();
    match worst_error(&mut instance, &mut Rng::with_seed(seed)) {
        Ok(error) if error.is_finite() => assert!(error < if is_narrow(tape) { 1e-4 } else { 1e-9 }, "off by {error}"),
        Ok(_) => return Err("the derivatives are not finite".into()),
        Err(Error::Fault(fault)) => return Err(fault.to_string()),
        Err(error) => panic!("{error}"),
    }
    let same_bits = backend.map_or(Ok(0), |backend| backends::compare(&derived, backend, seed))?;
    Ok(2 * instance.state_count() + same_bits)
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
