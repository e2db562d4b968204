//! Circuits: exact binary32 functions from one record of numbers to another, as handwired-rs exports them.
//!
//! ```no_run
//! use esmc::circuit::{Circuit, GradientOptions};
//!
//! let circuit = Circuit::load("snowpack.hwc")?;
//! let mut evaluator = circuit.evaluator(esmc::Backend::Jit);
//! let mut batch = circuit.read_csv("days.csv")?;
//! for melt_rate in [2.0, 3.0, 4.0] {
//!     batch.replace(3, &[melt_rate])?;
//!     let outputs = evaluator.run_batch(&batch)?;
//!     let gradient = evaluator.gradient(&batch, 0, &GradientOptions::default())?;
//!     println!("{} {}", outputs[0], gradient[3]);
//! }
//! # Ok::<(), esmc::Error>(())
//! ```

mod batch;
mod evaluator;
#[cfg(feature = "handwired")]
mod function;

pub use batch::{Batch, read_weights};
pub use esmc_circuit::csv::row as csv_row;
pub use esmc_circuit::is_circuit;
pub use esmc_plan::circuit::{BitRule, IndexRule};
pub use evaluator::{Evaluator, GradientOptions};
#[cfg(feature = "handwired")]
pub use function::Function;

use crate::{Backend, BuildOptions, Error, Form};
use esmc_driver::{CircuitFile, Lowered};
use esmc_plan::circuit::Domain;
use esmc_source::Diagnostic;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A checked circuit, ready for any backend. A clone shares it.
#[derive(Clone)]
pub struct Circuit(CircuitFile);

impl Circuit {
    /// Reads an `.hwc` file of version 1, 2 or 3.
    pub fn load(path: impl AsRef<Path>) -> Result<Circuit, Error> {
        let path = path.as_ref();
        CircuitFile::decode(&read(path)?, Some(path)).map(Circuit)
    }

    /// Reads the contents of an `.hwc` file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Circuit, Error> {
        CircuitFile::decode(bytes, None).map(Circuit)
    }

    /// The version of the format in which it was stored.
    pub fn version(&self) -> u32 {
        self.0.graph.version()
    }

    /// The text that the exporter stored: for a function, its name and its types.
    pub fn description(&self) -> &str {
        self.0.graph.description()
    }

    /// The cells in a record of inputs.
    pub fn input_count(&self) -> usize {
        self.0.graph.input_count()
    }

    /// The cells in a record of outputs.
    pub fn output_count(&self) -> usize {
        self.0.graph.output_count()
    }

    /// The operations that it is made of.
    pub fn operation_count(&self) -> usize {
        self.0.graph.operation_count()
    }

    /// What runs the circuit in this process.
    pub fn evaluator(&self, backend: Backend) -> Evaluator {
        Evaluator::new(self.clone(), backend)
    }

    /// Writes a library, as [`Model::build`](crate::Model::build) does. It has `NAME_run`, and with `derivatives` also `NAME_gradient`.
    pub fn build(&self, folder: impl AsRef<Path>, options: &BuildOptions) -> Result<Vec<PathBuf>, Error> {
        esmc_driver::build(&Lowered::circuit_library(&self.0, options)?, folder.as_ref(), options)
    }

    /// Does what building a library does before it generates code, to show that one can be built.
    pub fn check(&self) -> Result<(), Error> {
        Lowered::circuit_library(&self.0, &BuildOptions::default()).map(drop)
    }

    /// The text of a stage, as [`Model::emit`](crate::Model::emit) gives it.
    pub fn emit(&self, form: Form, options: &BuildOptions) -> Result<String, Error> {
        esmc_driver::emit(&Lowered::circuit_library(&self.0, options)?, form, options)
    }

    /// What the compiler made of it, as [`Model::report`](crate::Model::report) gives it.
    pub fn report(&self, options: &BuildOptions) -> Result<String, Error> {
        esmc_driver::report(&Lowered::circuit_library(&self.0, options)?, options)
    }

    /// Seeded records that it accepts, one after another. The ends of each cell's range and zero are among them.
    pub fn sample(&self, count: usize, seed: u64) -> Vec<f32> {
        esmc_circuit::sample(self.domain(), count, &mut fastrand::Rng::with_seed(seed))
    }

    /// The rules that a record of inputs must keep.
    pub(crate) fn domain(&self) -> &Arc<Domain> {
        self.0.graph.domain()
    }
}

impl std::fmt::Debug for Circuit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Circuit").field("description", &self.description()).finish_non_exhaustive()
    }
}

fn invalid(code: &'static str, why: impl ToString) -> Error {
    Diagnostic::invalid(code, why.to_string()).into()
}

fn read(path: &Path) -> Result<Vec<u8>, Error> {
    std::fs::read(path).map_err(|why| invalid("io", format!("cannot read `{}`: {why}", path.display())))
}
