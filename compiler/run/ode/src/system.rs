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
}

/// Where a sparse matrix has entries, as compressed rows counted from 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pattern {
    /// Where each row starts in `columns`, and then where the last one ends.
    pub row_start: Vec<usize>,
    /// The column of each entry.
    pub columns: Vec<usize>,
}
