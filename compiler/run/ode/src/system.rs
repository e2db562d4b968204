//! What the caller supplies: the equations.

use std::rc::Rc;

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

    /// Whether an element whose rate is not negative at 0 is to be kept from dipping below it.
    fn rests_on_zero(&self) -> bool {
        true
    }

    /// What makes the attempts of [`Method::Rosenbrock`](crate::Method::Rosenbrock) from here on, if anything does. It
    /// is asked for again whenever the pattern would be.
    fn compiled(&mut self, _t: f64, _u: &[f64]) -> Option<Box<dyn Compiled>> {
        None
    }

    /// What is known of the Jacobian's factors before its pattern is.
    fn fill(&mut self) -> Fill {
        Fill::Little
    }

    /// Gets ready for [`System::product`] and [`System::blocks`], which then stand in for those factors, if it can.
    fn prepare_products(&mut self) -> bool {
        false
    }

    /// Writes the Jacobian times `v`, or returns `false` where it has no value.
    fn product(&mut self, _t: f64, _u: &[f64], _v: &[f64], _into: &mut [f64]) -> bool {
        false
    }

    /// Factors that are cheap to find and to solve with, of something like a matrix. They may replace earlier ones.
    fn blocks(&mut self, _of: &Linearisation) -> Option<Rc<dyn Blocks>> {
        None
    }
}

/// How far the factors of a Jacobian fill in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fill {
    /// So little that they are the best way to solve.
    Little,
    /// So much that its pattern is not worth finding.
    Much,
    /// Only its pattern can tell.
    Unknown,
}

/// The matrix `I - c J` of an implicit step.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    /// The time of the Jacobian `J`.
    pub t: f64,
    /// Its state.
    pub u: &'a [f64],
    /// About the length of the step.
    pub c: f64,
}

/// What [`System::blocks`] is asked for.
pub struct Linearisation<'a> {
    /// The matrix.
    pub matrix: Matrix<'a>,
    /// The size of a change that matters, for each element.
    pub scales: &'a [f64],
    /// Whether the last factors have left so much to the products that larger blocks would pay.
    pub is_struggling: bool,
}

/// The factors of the blocks along a matrix's diagonal.
pub trait Blocks {
    /// Replaces a right side by its solution.
    fn solve(&self, vector: &mut [f64]);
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
