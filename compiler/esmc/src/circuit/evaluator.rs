//! Runs a circuit in this process.

use super::{Batch, BitRule, Circuit, IndexRule};
use crate::{Backend, Error};
use esmc_circuit::Calls;
use esmc_driver::{Lowered, Request};
use esmc_runtime::Instance;
use esmc_runtime::circuit::{Gradient, Runner};

/// How to take a gradient. By default every record counts once, and a gradient that reaches a step is an error.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct GradientOptions<'a> {
    /// A factor for each record, such as the slope of a loss there.
    pub weights: Option<&'a [f32]>,
    /// What happens where a score is rounded to a bit.
    pub bits: BitRule,
    /// What happens at a table read.
    pub indices: IndexRule,
}

/// Runs one circuit. The code for each method is compiled when that is first called. It stays usable after an error.
pub struct Evaluator {
    circuit: Circuit,
    runner: Runner,
    kernels: Kernels,
}

#[derive(Clone, Copy)]
enum Kernel {
    Run,
    RunBatch,
    Gradient,
}

struct Kernels {
    backend: Backend,
    threads: usize,
    /// One for each [`Kernel`].
    instances: [Option<Instance>; 3],
}

impl Evaluator {
    pub(super) fn new(circuit: Circuit, backend: Backend) -> Self {
        let runner = Runner::new(circuit.domain().clone(), circuit.output_count());
        Evaluator { circuit, runner, kernels: Kernels { backend, threads: 1, instances: Default::default() } }
    }

    /// The circuit that it runs.
    pub fn circuit(&self) -> &Circuit {
        &self.circuit
    }

    /// Lets calls use this many threads, the caller's included. Results do not depend on it.
    pub fn set_threads(&mut self, threads: usize) -> Result<(), Error> {
        esmc_runtime::check_threads(threads)?;
        self.kernels.instances.iter_mut().flatten().try_for_each(|instance| instance.set_threads(threads))?;
        self.kernels.threads = threads;
        Ok(())
    }

    /// Checks records, given one after another, and gives their outputs likewise.
    pub fn run(&mut self, inputs: &[f32]) -> Result<Vec<f32>, Error> {
        self.compute(Kernel::Run, inputs, self.circuit.count_records(inputs)?)
    }

    /// The outputs of records that are already checked.
    pub fn run_batch(&mut self, batch: &Batch) -> Result<Vec<f32>, Error> {
        batch.require(&self.circuit)?;
        self.compute(Kernel::RunBatch, batch.cells(), batch.len())
    }

    /// The gradient of one output cell with respect to each input cell, summed over the records in binary64.
    pub fn gradient(&mut self, batch: &Batch, output: usize, options: &GradientOptions) -> Result<Vec<f64>, Error> {
        batch.require(&self.circuit)?;
        let wanted = Gradient { output, weights: options.weights, bits: options.bits, indices: options.indices };
        let instance = self.kernels.get(&self.circuit, Kernel::Gradient)?;
        let mut sums = vec![0.0; self.circuit.input_count()];
        self.runner.gradient(instance, batch.cells(), batch.len(), wanted, &mut sums)?;
        Ok(sums)
    }

    fn compute(&mut self, kernel: Kernel, inputs: &[f32], records: usize) -> Result<Vec<f32>, Error> {
        let mut outputs = vec![0.0; records * self.circuit.output_count()];
        self.runner.run(self.kernels.get(&self.circuit, kernel)?, inputs, &mut outputs, records)?;
        Ok(outputs)
    }
}

impl Kernels {
    fn get(&mut self, circuit: &Circuit, kernel: Kernel) -> Result<&mut Instance, Error> {
        let slot = &mut self.instances[kernel as usize];
        if let Some(instance) = slot {
            return Ok(instance);
        }
        let gradient = matches!(kernel, Kernel::Gradient);
        let calls = Calls { run: !gradient, gradient, check: matches!(kernel, Kernel::Run) };
        let tape = Lowered::circuit(&circuit.0, calls)?.tape;
        let mut instance = esmc_driver::compile(&tape, self.backend, &Request::default())?.instance()?;
        instance.set_threads(self.threads)?;
        Ok(slot.insert(instance))
    }
}

impl std::fmt::Debug for Evaluator {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Evaluator").field("circuit", &self.circuit).finish_non_exhaustive()
    }
}
