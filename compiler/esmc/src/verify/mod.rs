//! Compares backends with the interpreter, bit for bit, on seeded inputs. Any NaN matches any other.
//!
//! [`Model::verify`](crate::Model::verify) and [`Circuit::verify`](crate::circuit::Circuit::verify) do that.

mod circuit;
mod draw;
pub(crate) mod model;

use crate::{Backend, Point, Values};

/// What to compare, and on how many inputs. Start from `default()` and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct VerifyOptions {
    /// How many inputs to draw. By default, 12 points for a model and 1,003 records for a circuit.
    pub cases: Option<u32>,
    /// The same seed draws the same inputs.
    pub seed: u64,
    /// The backends to compare; by default the JIT and LLVM.
    pub backends: Vec<Backend>,
    /// The most threads that they use.
    pub threads: usize,
    /// Compiles a model with fast math, to find where that changes a result.
    pub fast_math: bool,
}

impl Default for VerifyOptions {
    fn default() -> Self {
        let backends = vec![Backend::Jit, Backend::Llvm];
        VerifyOptions { cases: None, seed: 1, backends, threads: 1, fast_math: false }
    }
}

impl VerifyOptions {
    /// The number of cases. With none, or with no backend, there would be agreement without a comparison.
    fn cases_or(&self, default: u32) -> Result<u32, crate::Error> {
        let cases = self.cases.unwrap_or(default);
        if cases == 0 || self.backends.is_empty() {
            let why = "a comparison needs at least one case and one backend";
            return Err(esmc_source::Diagnostic::invalid("request", why).into());
        }
        Ok(cases)
    }
}

/// The end of a comparison.
#[derive(Clone, Debug)]
#[must_use]
pub enum Verification {
    /// Every backend matched the interpreter.
    Agreed {
        /// How many points or records were compared.
        cases: u32,
        /// At how many of those all reported the same fault.
        faulted: u32,
    },
    /// The first that did not.
    Differed(Difference),
}

/// A result on which a backend and the interpreter disagree.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Difference {
    /// The backend.
    pub backend: Backend,
    /// Where the results first differ and how, as indented lines that are ready to print.
    pub account: String,
    /// What shows it again.
    pub case: Case,
}

/// The inputs at which a difference shows.
#[derive(Clone, Debug)]
pub enum Case {
    /// For [`Model::evaluate`](crate::Model::evaluate).
    Point {
        /// The time and the state.
        point: Point,
        /// The parameters and forcing that do not keep their defaults.
        settings: Vec<(String, Values)>,
        /// The observed value that differs, if it is one that can be asked for.
        observed: Option<String>,
    },
    /// For [`Evaluator::run`](crate::circuit::Evaluator::run): records, one after another.
    Records(Vec<f32>),
}
