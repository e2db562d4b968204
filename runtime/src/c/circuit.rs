//! The C functions of a circuit.

use super::handle::{Handle, guarded};
use super::library::Bytes;
use super::raw::Raw;
use super::status::Status;
use crate::Error;
use crate::circuit::{Gradient, Runner};
use esmc_plan::Type;
use esmc_plan::circuit::{BitRule, Domain, IndexRule};
use std::ffi::c_int;

/// The runner, made at first use from the library's constant: the domain and the number of outputs.
fn runner<'a>(slot: &'a mut Option<Runner>, shape: &Bytes) -> Result<&'a mut Runner, Error> {
    if let Some(runner) = slot {
        return Ok(runner);
    }
    let no_memory = || Error::Exhausted("there is no memory for the circuit's input rules".into());
    let (domain, outputs): (Domain, usize) = shape.decode().ok_or_else(no_memory)?;
    Ok(slot.insert(Runner::new(domain.into(), outputs)))
}

fn floats(what: &str, start: *const f32, records: usize, width: usize) -> Result<Raw, Error> {
    Raw::new(what, start.cast(), Type::F32, records.saturating_mul(width))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_run_circuit(
    shape: &Bytes,
    handle: Option<&mut Handle>,
    inputs: *const f32,
    outputs: *mut f32,
    records: usize,
) -> Status {
    guarded(handle, |Handle { instance, circuit, spare, .. }| {
        let runner = runner(circuit, shape)?;
        let mut inputs = floats("inputs", inputs, records, runner.input_width())?;
        let outputs = floats("outputs", outputs, records, runner.output_width())?;
        // SAFETY: the header asks for `records` of each, and the inputs are moved out of the outputs' way.
        unsafe {
            inputs.protect(&[outputs], &mut spare[0])?;
            runner.run(instance, &*inputs.elements(), &mut *outputs.elements(), records)
        }
    })
}

/// The arguments of `NAME_gradient` that say which gradient is wanted.
#[repr(C)]
struct Request {
    weights: *const f32,
    output: usize,
    bits: c_int,
    indices: c_int,
}

impl Request {
    fn bit_rule(&self) -> Result<BitRule, Error> {
        let rules = [BitRule::Refuse, BitRule::StraightThrough];
        rules.into_iter().find(|&rule| rule as c_int == self.bits).ok_or_else(|| unknown_rule("bits", self.bits))
    }

    fn index_rule(&self) -> Result<IndexRule, Error> {
        let rules = [IndexRule::Refuse, IndexRule::Zero, IndexRule::BackwardDifference];
        let found = rules.into_iter().find(|&rule| rule as c_int == self.indices);
        found.ok_or_else(|| unknown_rule("indices", self.indices))
    }
}

fn unknown_rule(what: &str, rule: c_int) -> Error {
    Error::Invalid(format!("{rule} is no rule for `{what}`"))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_circuit_gradient(
    shape: &Bytes,
    handle: Option<&mut Handle>,
    inputs: *const f32,
    records: usize,
    request: &Request,
    gradient: *mut f64,
) -> Status {
    guarded(handle, |Handle { instance, circuit, spare, .. }| {
        let runner = runner(circuit, shape)?;
        let bits = request.bit_rule()?;
        let indices = request.index_rule()?;
        let width = runner.input_width();
        let is_weighted = !request.weights.is_null();
        let mut inputs = floats("inputs", inputs, records, width)?;
        let mut weights = floats("weights", request.weights, records, is_weighted.into())?;
        let gradient = Raw::of_doubles("gradient", gradient, width)?;
        // SAFETY: the header states these lengths, and the arguments are moved out of the result's way.
        unsafe {
            inputs.protect(&[gradient], &mut spare[0])?;
            weights.protect(&[gradient], &mut spare[1])?;
            let weights = is_weighted.then_some(&*weights.elements());
            let wanted = Gradient { output: request.output, weights, bits, indices };
            runner.gradient(instance, &*inputs.elements(), records, wanted, &mut *gradient.elements())
        }
    })
}
