//! What comes of one attempt at a step.

use crate::Failure;

/// Why an attempt gave no result.
#[derive(Clone, Copy, Debug)]
pub enum Setback {
    /// The right-hand side had no finite value somewhere.
    Outside(Failure),
    /// Newton's method did not converge, least of all in this element.
    Diverged(usize),
    /// This element went below 0 by more than its tolerance, although its rate would not take it there.
    Negative(usize),
}

impl From<Failure> for Setback {
    fn from(failure: Failure) -> Self {
        Setback::Outside(failure)
    }
}

/// The result of an attempt.
pub struct Trial {
    pub length: f64,
    /// The state at the end.
    pub state: Vec<f64>,
    /// An estimate of the error in it.
    pub error: Vec<f64>,
}
