//! What the caller supplies: the equations.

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

    /// What makes the attempts of [`Method::Rosenbrock`](crate::Method::Rosenbrock) from here on, if anything does. It
    /// is asked for again whenever the pattern would be.
    fn compiled(&mut self, _t: f64, _u: &[f64]) -> Option<Box<dyn Compiled>> {
        None
    }
}

/// A Rosenbrock method that was compiled with the system's equations.
pub trait Compiled {
    /// Tries a step from `u`, showing the system no time outside `window`. Returns `false` where it has no value.
    fn attempt(&mut self, start: f64, length: f64, window: [f64; 2], u: &[f64], attempted: Attempted) -> bool;

    /// Takes out of a vector what would decay within the last attempt.
    fn damp(&mut self, vector: &mut [f64]);
}

/// Where a [`Compiled`] attempt writes.
pub struct Attempted<'a> {
    /// The state at the end.
    pub state: &'a mut [f64],
    /// The estimate of its error.
    pub error: &'a mut [f64],
    /// With `θ` the part of the step, the state within it lies `θ (1 - θ) (bow + θ skew)` off the straight line.
    pub bow: &'a mut [f64],
    /// See `bow`.
    pub skew: &'a mut [f64],
}

/// Where a sparse matrix has entries, as compressed rows counted from 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pattern {
    /// Where each row starts in `columns`, and then where the last one ends.
    pub row_start: Vec<usize>,
    /// The column of each entry.
    pub columns: Vec<usize>,
    /// How many of the last rows and columns are sums that many rates read, and would make the Jacobian dense. A sum's
    /// row has its partials by the state and by earlier sums, and its column those of whatever reads it.
    pub sums: usize,
}

impl Pattern {
    /// The number of elements in the state.
    pub fn unknowns(&self) -> usize {
        self.row_start.len() - 1 - self.sums
    }
}
