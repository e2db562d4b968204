//! The reference interpreter. It defines what a tape means, and every other backend must give its bits.
//!
//! It computes one whole statement after another, one cell at a time. It fuses nothing and trusts no range that the
//! builder has inferred: every read is checked.

#![forbid(unsafe_code)]

mod cell;
mod expression;
mod statement;

use cell::Array;
use esmc_runtime::{Buffer, BufferMut, Engine, Error, Instance, Wanted};
use esmc_tape::{Cadence, Input, NO_FAULT, Output, Port, Tape, Value};
use expression::Memo;
use statement::Host;
use std::sync::Arc;

/// Runs the first call of a tape, which takes nothing and fills one buffer.
pub fn evaluate(tape: Tape, cells: &mut [f64]) -> Result<(), String> {
    let outcome = instance(tape).and_then(|mut instance| instance.call(0, &[], &mut [BufferMut::F64(cells)]));
    outcome.map_err(|error| error.to_string())
}

struct Interpreter {
    tape: Arc<Tape>,
    sizes: Vec<i64>,
    inputs: Vec<Option<Vec<f64>>>,
    /// One for each value.
    arrays: Vec<Array>,
    /// For each value, whether its array is up to date.
    fresh: Vec<bool>,
    /// For each entry, the values that it needs, in order.
    orders: Vec<Arc<[Value]>>,
    /// Values of this cadence or a later one are out of date.
    stale: Cadence,
    memo: Memo,
}

/// A running model on the interpreter, from a tape that has been through [`esmc_tape::passes::faults`].
pub fn instance(tape: impl Into<Arc<Tape>>) -> Result<Instance, Error> {
    let tape = tape.into();
    Instance::new(Arc::new(tape.interface.clone()), Box::new(Interpreter::new(tape)))
}

impl Interpreter {
    /// An engine with every size at 0 and no input set.
    fn new(tape: Arc<Tape>) -> Self {
        Interpreter {
            sizes: vec![0; tape.interface.sizes.len()],
            inputs: vec![None; tape.interface.inputs.len()],
            arrays: vec![Array::default(); tape.values().len()],
            fresh: vec![false; tape.values().len()],
            orders: tape.entries.iter().map(|entry| in_order(&tape, entry.roots()).into()).collect(),
            stale: Cadence::Const,
            memo: Memo::new(&tape),
            tape,
        }
    }

    /// Brings some values up to date, given the buffer of each port.
    fn compute(&mut self, order: &[Value], ports: &[Port], arguments: &[Buffer]) -> Result<(), Error> {
        let tape = &*self.tape;
        for value in tape.values().filter(|&value| tape[value].cadence >= self.stale) {
            self.fresh[value.index()] = false;
        }
        self.stale = Cadence::Continuous;
        self.memo.forget();
        let host = Host { sizes: &self.sizes, inputs: &self.inputs, ports, arguments };
        for &value in order {
            if tape[value].fault.is_some() {
                return Err(Error::Bug("the interpreter was given a tape before its fault pass".into()));
            }
            if !self.fresh[value.index()] {
                statement::compute(tape, value, &host, &mut self.arrays, &mut self.memo)?;
                self.fresh[value.index()] = true;
            }
        }
        Ok(())
    }

    fn status(&self, status: Option<Value>) -> i64 {
        status.map_or(NO_FAULT, |value| self.arrays[value.index()].cells[0].int())
    }

    fn write(&self, output: &Output, buffer: &mut BufferMut) {
        let array = &self.arrays[output.value.index()];
        for (at, cell) in output.view.positions(&self.tape[output.value].shape, &self.sizes).zip(&array.cells) {
            match buffer {
                BufferMut::F64(values) => values[at] = cell.float(),
                BufferMut::F32(values) => values[at] = cell.float() as f32,
                BufferMut::Int(values) => values[at] = cell.int(),
            }
        }
    }
}

fn in_order(tape: &Tape, roots: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let needed = tape.needed_by(roots);
    tape.values().filter(|value| needed[value.index()]).collect()
}

impl Engine for Interpreter {
    fn set_input(&mut self, input: Input, values: &[f64]) -> Result<(), Error> {
        self.inputs[input.index()] = Some(values.to_vec());
        self.stale = self.stale.min(self.tape.interface.inputs[input.index()].cadence);
        Ok(())
    }

    fn input(&self, input: Input) -> Option<&[f64]> {
        self.inputs[input.index()].as_deref()
    }

    fn set_sizes(&mut self, sizes: &[i64]) -> Result<(), Error> {
        self.sizes.copy_from_slice(sizes);
        for (values, decl) in self.inputs.iter_mut().zip(&self.tape.interface.inputs) {
            if decl.variable.is_sized() {
                *values = None;
            }
        }
        self.stale = Cadence::Const;
        Ok(())
    }

    fn call(&mut self, entry: usize, arguments: &[Buffer], results: &mut [BufferMut]) -> Result<i64, Error> {
        let tape = self.tape.clone();
        let order = self.orders[entry].clone();
        let signature = &tape.interface.entries[entry];
        let entry = &tape.entries[entry];
        self.compute(&order, &signature.arguments, arguments)?;
        for (port, buffer) in signature.results.iter().zip(results) {
            entry.outputs.iter().filter(|output| output.port == *port).for_each(|output| self.write(output, buffer));
        }
        Ok(self.status(entry.status))
    }

    fn observe(&mut self, arguments: &[Buffer], wanted: &mut [Wanted]) -> Result<(), Error> {
        let tape = self.tape.clone();
        let ports = tape.interface.rhs_arguments();
        let order = in_order(&tape, wanted.iter().flat_map(|one| tape.observed[one.index].roots()));
        self.compute(&order, ports, arguments)?;
        for one in wanted {
            let observed = &tape.observed[one.index];
            let cells = &self.arrays[observed.value.index()].cells;
            one.values.iter_mut().zip(cells).for_each(|(value, cell)| *value = cell.float());
            one.status = self.status(observed.status);
        }
        Ok(())
    }
}
