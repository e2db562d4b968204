//! The choices that runs, tests and evaluations share.

use esmc_driver::{Backend, Error, Executable, Request};
use esmc_model::Model;
use esmc_ode::Method;
use esmc_runtime::Instance;
use esmc_source::Diagnostic;

/// What runs a model. Start from `default()` and set fields.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Execution {
    /// The backend. All give the same bits.
    pub backend: Backend,
    /// The most threads that one evaluation uses, the caller's included; 1 by default. Results do not depend on it.
    pub threads: usize,
    /// Allows contraction, reciprocals and reordered folds, which change the last bits.
    pub fast_math: bool,
}

impl Default for Execution {
    fn default() -> Self {
        Execution { backend: Backend::default(), threads: 1, fast_math: false }
    }
}

impl Execution {
    /// What it asks of the passes.
    pub(crate) fn request(&self) -> Request {
        Request { fast_math: self.fast_math, ..Request::default() }
    }

    /// A new instance with these threads.
    pub(crate) fn start(&self, code: &Executable) -> Result<Instance, Error> {
        let mut instance = code.instance()?;
        instance.set_threads(self.threads)?;
        Ok(instance)
    }
}

/// How to integrate. Anything left out is the document's choice, or else a default.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Integration {
    /// The method.
    pub method: Option<Method>,
    /// The relative tolerance.
    pub reltol: Option<f64>,
    /// The absolute tolerance. By default it follows the size of each variable.
    pub abstol: Option<f64>,
    /// The longest step. By default it is a hundredth of the run.
    pub max_step: Option<f64>,
    /// The most steps.
    pub max_steps: Option<u64>,
}

impl Integration {
    /// Refuses a choice that no integrator could follow.
    pub(crate) fn check(&self) -> Result<(), Diagnostic> {
        for (name, value) in [("reltol", self.reltol), ("abstol", self.abstol), ("max_step", self.max_step)] {
            if let Some(value) = value.filter(|&value| !(value > 0.0 && value.is_finite())) {
                return Err(Diagnostic::invalid(
                    "request",
                    format!("`{name}` must be finite and above 0, not {value}"),
                ));
            }
        }
        Ok(())
    }

    /// Fills the tolerances that are left out from the document's `solver` block.
    pub(crate) fn or_document(self, model: &Model) -> Self {
        let solver = model.solver;
        Integration { reltol: self.reltol.or(solver.reltol), abstol: self.abstol.or(solver.abstol), ..self }
    }
}
