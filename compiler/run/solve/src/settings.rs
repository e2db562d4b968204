//! How to integrate: the caller's choices, then the document's, then the defaults.

use crate::Program;
use crate::session::extents;
use esmc_model::{Model, Precision, Stiffness, Variable};
use esmc_ode::{Absolute, Field, Method};
use esmc_runtime::Instance;

/// The least relative tolerance that a right-hand side can meet, in binary32 and in binary64.
const FINEST: [f64; 2] = [1e-6, 1e-14];
/// By default, a value keeps its relative tolerance until it has fallen to this part of its peak.
pub(crate) const DEPTH: f64 = 1e-4;

/// What a caller asks of the integrator. Anything left out is the document's choice, or else a default.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// The method.
    pub method: Option<Method>,
    /// The relative tolerance.
    pub reltol: Option<f64>,
    /// The absolute tolerance.
    pub abstol: Option<f64>,
    /// The longest step. By default it is a hundredth of the run.
    pub max_step: Option<f64>,
    /// The most steps.
    pub max_steps: Option<u64>,
}

impl Settings {
    /// Fills the tolerances that are left out from the document's `solver` block.
    pub(crate) fn or_document(self, model: &Model) -> Self {
        let solver = model.solver;
        Settings { reltol: self.reltol.or(solver.reltol), abstol: self.abstol.or(solver.abstol), ..self }
    }

    /// The document's `stiffness` is advice, and is passed over for a model that has no Jacobian.
    pub(crate) fn method(&self, program: &Program) -> Method {
        if program.interface().states.is_empty() {
            return Method::Tsit45;
        }
        let stiff = || program.flat().solver.stiffness == Some(Stiffness::High) && program.code(true).is_ok();
        self.method.unwrap_or_else(|| if stiff() { Method::Bdf } else { Method::Auto })
    }
}

/// A relative tolerance, loosened to what the model's precision allows.
pub(crate) fn attainable(model: &Model, reltol: f64) -> f64 {
    let any_single = model.variables.as_slice().iter().any(|variable| is_single(model, variable));
    reltol.max(FINEST[usize::from(!any_single)])
}

pub(crate) fn is_single(model: &Model, variable: &Variable) -> bool {
    variable.precision.unwrap_or(model.precision) == Precision::Float32
}

/// An absolute tolerance that is this part of the solution's own scale. `most` gives a state's ceiling.
pub(crate) fn scaled(instance: &Instance, depth: f64, most: impl Fn(usize) -> f64) -> Absolute {
    let field = |(position, state): (usize, &esmc_plan::State)| Field {
        start: instance.state_range(position).start,
        shape: extents(&state.variable),
        most: most(position),
    };
    Absolute::Scaled { depth, fields: instance.interface().states.iter().enumerate().map(field).collect() }
}
