//! A `#[handwired]` function, compiled to native code and called with its own types.

use super::{Batch, Circuit, Evaluator, GradientOptions, invalid};
use crate::{Backend, Error};
use esmc_circuit::Intent;
use esmc_driver::bug;
use handwired_rs::dsl::{Compiled, HwType, Params, Report};
use handwired_rs::{BatchExecutor, CompileOptions, Macro, Wire};
use std::fmt::Debug;
use std::sync::Arc;

/// A function with the arguments `A`, as a tuple, and the result `R`. It needs the feature `handwired`.
///
/// ```
/// use esmc::circuit::{Function, GradientOptions};
///
/// #[handwired_rs::handwired]
/// fn melt(#[range(-30.0, 30.0)] celsius: f32, #[range(0.0, 8.0)] rate: f32) -> f32 {
///     rate * celsius.max(0.0)
/// }
///
/// let mut function = Function::new(melt_circuit())?;
/// let mut days = function.batch(&[(-3.0, 0.0), (2.0, 0.0), (5.0, 0.0)])?;
/// function.replace(&mut days, 1, &3.0_f32)?;
/// assert_eq!(function.run_batch(&days)?, [0.0, 6.0, 15.0]);
/// assert_eq!(function.gradient(&days, 0, &GradientOptions::default())?[1], 7.0);
/// function.verify(1000, 1)?;
/// # Ok::<(), esmc::Error>(())
/// ```
pub struct Function<A, R> {
    compiled: Compiled<A, R>,
    values: Evaluator,
    slopes: Evaluator,
}

impl<A: Params + Clone + Debug, R: HwType + PartialEq + Debug> Function<A, R> {
    /// Takes what the macro's `NAME_circuit()` returns, to run it with the JIT.
    pub fn new(compiled: Compiled<A, R>) -> Result<Self, Error> {
        Function::with_backend(compiled, Backend::Jit)
    }

    /// As [`Function::new`], with any backend.
    pub fn with_backend(compiled: Compiled<A, R>, backend: Backend) -> Result<Self, Error> {
        let values = Circuit::from_bytes(&compiled.export("function"))?.evaluator(backend);
        let slopes = Circuit::from_handwired(&compiled.circuit, &compiled.outputs)?.evaluator(backend);
        Ok(Function { compiled, values, slopes })
    }

    /// Lets calls use this many threads, the caller's included. Results do not depend on it.
    pub fn set_threads(&mut self, threads: usize) -> Result<(), Error> {
        self.values.set_threads(threads)?;
        self.slopes.set_threads(threads)
    }

    /// Checks records and gives their results.
    pub fn run(&mut self, records: &[A]) -> Result<Vec<R>, Error> {
        self.run_batch(&self.batch(records)?)
    }

    /// Encodes and checks records, to run them many times.
    pub fn batch(&self, records: &[A]) -> Result<Batch, Error> {
        let mut cells = Vec::with_capacity(records.len() * A::CELLS);
        records.iter().for_each(|record| record.encode(&mut cells));
        self.values.circuit().checked(cells, records.len()).map_err(|violation| invalid("records", violation))
    }

    /// Gives one argument, counted from 0, the same value in every record. If one would be invalid, nothing changes.
    pub fn replace<T: HwType>(&self, batch: &mut Batch, argument: usize, value: &T) -> Result<(), Error> {
        // `arg_cells` panics beyond the last argument, which is the first to end where the record does.
        let exists = A::CELLS > 0 && (0..argument).all(|earlier| A::arg_cells(earlier).end < A::CELLS);
        let Some(cells) = exists.then(|| A::arg_cells(argument)).filter(|cells| cells.len() == T::CELLS) else {
            return Err(invalid(
                "request",
                format!("there is no argument {argument} of type {}", std::any::type_name::<T>()),
            ));
        };
        let mut values = Vec::new();
        value.encode(&mut values);
        batch.replace(cells.start, &values)
    }

    /// The results of records that are already checked.
    pub fn run_batch(&mut self, batch: &Batch) -> Result<Vec<R>, Error> {
        let outputs = self.values.run_batch(batch)?;
        Ok((0..batch.len()).map(|k| R::decode(&mut outputs[k * R::CELLS..][..R::CELLS].iter().copied())).collect())
    }

    /// As [`Evaluator::gradient`]. Cells are the scalars of the result, and of the arguments, in order.
    pub fn gradient(&mut self, batch: &Batch, output: usize, options: &GradientOptions) -> Result<Vec<f64>, Error> {
        self.slopes.gradient(batch, output, options)
    }

    /// Compares the native code with the original function on seeded records, range ends and zero among them.
    pub fn verify(&mut self, cases: usize, seed: u64) -> Result<Report, Error>
    where
        A: HwType + Sync,
    {
        let cells = self.values.circuit().sample(cases, seed);
        let width = self.values.circuit().input_count();
        let record = |k: usize| A::decode(&mut cells[k * width..][..width].iter().copied());
        self.verify_records(&(0..cases).map(record).collect::<Vec<_>>())
    }

    /// Compares the native code with the original function on these records. One on which the function panics, as on
    /// overflow in a debug build, counts as skipped.
    pub fn verify_records(&mut self, records: &[A]) -> Result<Report, Error>
    where
        A: Sync,
    {
        // The native code must match the circuit everywhere, and the circuit the function wherever that is defined.
        let batch = self.batch(records)?;
        let ours = self.values.run_batch(&batch)?;
        let theirs = BatchExecutor::new(&self.compiled.program).run(batch.cells());
        if let Some(at) = esmc_circuit::first_difference(&ours, &theirs) {
            let record = &records[at / R::CELLS];
            let cell = at % R::CELLS;
            return Err(bug(format!("for {record:?}, output {cell} is {:?}, not {:?}", ours[at], theirs[at])));
        }
        let mut next = records.iter().cycle();
        let sample = |_: &mut _| next.next().expect("there is a record for each case").clone();
        self.compiled.verify_with(records.len(), 0, sample).map_err(|why| invalid("verify", why))
    }
}

impl<A, R> Debug for Function<A, R> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Function").field("circuit", self.values.circuit()).finish_non_exhaustive()
    }
}

impl Circuit {
    /// Takes a circuit from handwired-rs's builder. Unlike a file, that knows which operations spell a product or a
    /// select, so gradients follow its backward pass at the corners of ReLUs too. It needs the feature `handwired`.
    pub fn from_handwired(built: &handwired_rs::Circuit, outputs: &[Wire]) -> Result<Circuit, Error> {
        if let Some(wire) = outputs.iter().find(|wire| wire.index() >= built.width()) {
            return Err(invalid("request", format!("the circuit has no wire {}", wire.index())));
        }
        // Every operation is kept, so that each intent finds its operands. The tape drops what no output needs.
        let mut program =
            built.compile_with(None, CompileOptions { lower_gathers: false, ..CompileOptions::default() });
        program.roots = outputs.to_vec();
        let mut positions = vec![0; built.width()];
        program.wire_order.iter().enumerate().for_each(|(position, wire)| positions[wire.index()] = position);
        let at = |wire: Wire| positions[wire.index()];
        let intent = |&wire: &Wire| match built.operation(wire)?.macro_op? {
            Macro::Multiply { left, right } => Some((at(wire), Intent::Product(at(left), at(right)))),
            Macro::Select { gate, off, on } => {
                Some((at(wire), Intent::Select { gate: at(gate), off: at(off), on: at(on) }))
            }
        };
        let mut circuit = Circuit::from_bytes(&program.to_bytes("circuit"))?;
        Arc::make_mut(&mut circuit.0.graph).set_intents(program.wire_order.iter().filter_map(intent));
        Ok(circuit)
    }
}
