//! Circuits: exact binary32 functions from one record of numbers to another, as handwired-rs exports them.
//!
//! ```no_run
//! use esmc::circuit::{Circuit, GradientOptions};
//!
//! let circuit = Circuit::load("snowpack.hwc")?;
//! let (mut evaluator, mut batch) = (circuit.evaluator(esmc::Backend::Jit), circuit.read_csv("days.csv")?);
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

pub use batch::Batch;
pub use esmc_plan::circuit::{BitRule, IndexRule};
pub use evaluator::{Evaluator, GradientOptions};
#[cfg(feature = "handwired")]
pub use function::Function;

use crate::error::bug;
use crate::{Backend, BuildOptions, Error, Model};
use esmc_circuit::Calls;
use esmc_source::Diagnostic;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A checked circuit, ready for any backend. A clone shares it.
#[derive(Clone)]
pub struct Circuit {
    pub(crate) graph: Arc<esmc_circuit::Circuit>,
    /// The bytes that it was read from.
    pub(crate) bytes: Arc<[u8]>,
    path: Option<PathBuf>,
}

impl Circuit {
    /// Reads an `.hwc` file of version 1, 2 or 3.
    pub fn load(path: impl AsRef<Path>) -> Result<Circuit, Error> {
        let path = path.as_ref();
        let bytes = read(path)?;
        let graph =
            esmc_circuit::decode(&bytes).map_err(|why| invalid("circuit", format!("{}: {why}", path.display())))?;
        Ok(Circuit { graph: graph.into(), bytes: bytes.into(), path: Some(path.to_owned()) })
    }

    /// Reads the contents of an `.hwc` file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Circuit, Error> {
        let graph = esmc_circuit::decode(bytes).map_err(|why| invalid("circuit", why))?;
        Ok(Circuit { graph: graph.into(), bytes: bytes.into(), path: None })
    }

    /// The text that the exporter stored: for a function, its name and its types.
    pub fn description(&self) -> &str {
        self.graph.description()
    }

    /// The cells in a record of inputs.
    pub fn input_count(&self) -> usize {
        self.graph.input_count()
    }

    /// The cells in a record of outputs.
    pub fn output_count(&self) -> usize {
        self.graph.output_count()
    }

    /// What runs the circuit in this process.
    pub fn evaluator(&self, backend: Backend) -> Evaluator {
        Evaluator::new(self.clone(), backend)
    }

    /// Writes a library, as [`Model::build`] does. It has `NAME_run`, and with `derivatives` also `NAME_gradient`.
    pub fn build(&self, folder: impl AsRef<Path>, options: &BuildOptions) -> Result<Vec<PathBuf>, Error> {
        self.for_library(options)?.build(folder, options)
    }

    #[doc(hidden)]
    pub fn graph(&self) -> &esmc_circuit::Circuit {
        &self.graph
    }

    /// The tape from which a library with these options is made.
    #[doc(hidden)]
    pub fn for_library(&self, options: &BuildOptions) -> Result<Model, Error> {
        if options.fast_math {
            return Err(invalid("request", "a circuit depends on every rounding, so it cannot use fast math"));
        }
        self.lower(Calls { run: true, gradient: options.derivatives, check: true })
    }

    fn lower(&self, calls: Calls) -> Result<Model, Error> {
        let name = self.description().lines().next().filter(|line| !line.trim().is_empty()).unwrap_or("circuit");
        let mut timings = crate::pipeline::Timings::default();
        let tape = timings.time("lower", || esmc_circuit::lower(&self.graph, name, calls));
        timings.time("verify", || tape.verify("lower")).map_err(bug)?;
        let mut model = Model::from_tape(tape);
        model.timings = timings;
        model.origin.circuit = Some(self.clone());
        model.origin.files.extend(self.path.clone());
        model.origin.stem =
            self.path.as_deref().and_then(Path::file_stem).map(|stem| stem.to_string_lossy().into_owned());
        Ok(model)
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
