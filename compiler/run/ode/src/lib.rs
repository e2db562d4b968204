//! Integrates `du/dt = f(t, u)`, one step at a time.
//!
//! The caller drives an [`Integrator`]: it asks for a step, may look into it, and then keeps it or asks for a shorter
//! one. That is what lets it end steps at switches. Three things set these methods apart from a general library's:
//!
//! - The error of a step is that of its worst element, measured against the size that this element has reached.
//! - Newton's method must show by its residuals that it has converged, so a bad Jacobian costs time and nothing else.
//! - No step is asked to be more accurate than the rounding of the time and the state allows.
//!
//! This crate depends on no other part of esmc.

mod bdf;
mod curve;
mod domain;
mod integrator;
mod jumps;
mod landing;
mod lu;
mod newton;
mod noise;
mod rates;
mod runge_kutta;
mod scout;
mod sparsity;
mod stepper;
mod stiffness;
mod tableau;
mod tolerance;

pub use curve::Curve;
pub use integrator::{Bounds, Integrator, Miss, Setup};
pub use noise::Rounding;
pub use tolerance::{Absolute, Field, Tolerances};

/// A system to integrate.
pub trait System {
    /// Writes the right-hand side, or returns `false` where it has no value. The step is then tried again, shorter.
    fn rhs(&mut self, t: f64, u: &[f64], du: &mut [f64]) -> bool;

    /// The pattern of the Jacobian, or `None` if there is no Jacobian. Asked for only when it is needed.
    fn pattern(&mut self, t: f64, u: &[f64]) -> Option<Pattern>;

    /// Writes the Jacobian in the order of the pattern, or returns `false` where it has no value.
    fn jacobian(&mut self, t: f64, u: &[f64], values: &mut [f64]) -> bool;

    /// Whether the equations themselves may jump between two times, and two bounds on the state. If they cannot, a jump
    /// there is rounding.
    fn may_switch(&mut self, times: [f64; 2], low: &[f64], high: &[f64]) -> bool;
}

/// Where a sparse matrix has entries, as compressed rows counted from 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pattern {
    /// Where each row starts in `columns`, and then where the last one ends.
    pub row_start: Vec<usize>,
    /// The column of each entry.
    pub columns: Vec<usize>,
}

/// A method of integration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// [`Method::Tsit45`] until the system proves stiff, and [`Method::Bdf`] from then on.
    #[default]
    Auto,
    /// The explicit Runge-Kutta method of Tsitouras, of order 5.
    Tsit45,
    /// Backward differences of orders 1 to 5.
    Bdf,
    /// A diagonally implicit Runge-Kutta method of order 3.
    Esdirk34,
    /// The trapezoidal rule followed by backward differences, of order 2.
    TrBdf2,
}

impl Method {
    /// Whether it needs the Jacobian from its first step.
    pub fn is_implicit(self) -> bool {
        !matches!(self, Method::Auto | Method::Tsit45)
    }
}

/// The work done so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    /// Steps of the explicit method.
    pub explicit_steps: u64,
    /// Steps of an implicit method.
    pub implicit_steps: u64,
    /// Evaluations of the right-hand side.
    pub rhs_calls: u64,
    /// Evaluations of the Jacobian.
    pub jacobians: u64,
}

impl Work {
    /// The steps of every method.
    pub fn steps(&self) -> u64 {
        self.explicit_steps + self.implicit_steps
    }
}

/// Why an integration cannot go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The right-hand side has no value just ahead.
    Undefined,
    /// This element of the state, or its derivative, is not finite just ahead.
    NotFinite(usize),
    /// No step is short enough to follow this element of the state.
    Stalled(usize),
    /// The method is implicit, and the system has no Jacobian.
    NoJacobian,
    /// There is no memory for the factors of the Jacobian.
    NoMemory,
}

fn first_not_finite(values: &[f64]) -> Option<usize> {
    // The fold has no early exit, so it is vectorised.
    let finite = values.iter().fold(true, |finite, value| finite & value.is_finite());
    if finite { None } else { values.iter().position(|value| !value.is_finite()) }
}

/// `total += factor * terms`.
fn add_multiple(total: &mut [f64], factor: f64, terms: &[f64]) {
    for (sum, term) in total.iter_mut().zip(terms) {
        *sum += factor * term;
    }
}
