//! Integrates `du/dt = f(t, u)` with diffsol.
//!
//! diffsol and faer are generic and slow to compile. This crate instantiates them once, behind [`Problem`] and
//! [`Integrator`], and depends on no other part of esmc so that it is seldom built again.

mod equations;
mod integrator;
mod lu;
mod segment;
mod sparsity;
mod stiffness;

pub use integrator::Integrator;

/// A system to integrate, and what to do with each step.
pub trait Problem {
    /// Writes the right-hand side, or returns `false` where it has no value. The step is then tried again, shorter.
    fn rhs(&mut self, t: f64, u: &[f64], du: &mut [f64]) -> bool;

    /// The pattern of the Jacobian, or `None` if there is no Jacobian. Asked for only when it is needed.
    fn pattern(&mut self) -> Option<Pattern>;

    /// Writes the Jacobian in the order of the pattern, or returns `false` where it has no value.
    fn jacobian(&mut self, t: f64, u: &[f64], values: &mut [f64]) -> bool;

    /// The first time after `t` at which a step must end, or infinity.
    fn next_stop(&mut self, t: f64) -> f64;

    /// Takes a finished step, and returns whether to go on.
    fn accept(&mut self, step: &mut Step<'_>) -> bool;
}

/// Where a sparse matrix has entries, as compressed rows counted from 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pattern {
    /// Where each row starts in `columns`, and then where the last one ends.
    pub row_start: Vec<usize>,
    /// The column of each entry.
    pub columns: Vec<usize>,
}

/// One finished step.
pub struct Step<'a> {
    /// When it began.
    pub start: f64,
    /// When it ended, which is later.
    pub end: f64,
    /// The state at its end.
    pub state: &'a [f64],
    /// Writes the state at a time within the step.
    pub interpolate: &'a mut dyn FnMut(f64, &mut [f64]),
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

/// Why an integration cannot go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The right-hand side has no value just ahead.
    Undefined,
    /// This element of the state, or its derivative, is not finite just ahead.
    NotFinite(usize),
    /// No step is short enough. This element of the state changes fastest, for its tolerance.
    Stalled(usize),
    /// The limit on steps is reached. This element of the state changes fastest, for its tolerance.
    TooManySteps(usize),
    /// The method is implicit, and the problem has no Jacobian.
    NoJacobian,
}

fn first_not_finite(values: &[f64]) -> Option<usize> {
    // The fold has no early exit, so it is vectorised.
    let finite = values.iter().fold(true, |finite, value| finite & value.is_finite());
    if finite { None } else { values.iter().position(|value| !value.is_finite()) }
}
