//! The tolerances that a model can meet, and those that it gets by default.

use crate::probe::extents;
use esmc_model::{Model, Precision, Variable};
use esmc_ode::{Absolute, Field};
use esmc_runtime::Instance;

/// The least relative tolerances that a right-hand side can meet.
const FINEST_IN_BINARY32: f64 = 1e-6;
const FINEST_IN_BINARY64: f64 = 1e-14;
/// By default, a value keeps its relative tolerance until it has fallen to this part of its peak.
pub const DEPTH: f64 = 1e-4;

/// A relative tolerance, loosened to what the model's precision allows.
pub fn attainable(model: &Model, reltol: f64) -> f64 {
    let any_single = model.variables.as_slice().iter().any(|variable| is_single(model, variable));
    reltol.max(if any_single { FINEST_IN_BINARY32 } else { FINEST_IN_BINARY64 })
}

pub fn is_single(model: &Model, variable: &Variable) -> bool {
    variable.precision.unwrap_or(model.precision) == Precision::Float32
}

/// An absolute tolerance that is this part of the solution's own scale. `most` gives a state's ceiling.
pub fn scaled(instance: &Instance, depth: f64, most: impl Fn(usize) -> f64) -> Absolute {
    let field = |(position, state): (usize, &esmc_plan::State)| Field {
        start: instance.state_range(position).start,
        shape: extents(&state.variable),
        most: most(position),
        has_troughs: true,
    };
    Absolute::Scaled { depth, fields: instance.interface().states.iter().enumerate().map(field).collect() }
}
