//! What every method does, and the rule by which each chooses its next step.

use crate::landing::Landing;
use crate::newton::Newton;
use crate::rates::Rates;
use crate::tolerance::Allowance;
use crate::trial::{Setback, Trial};

/// One method, with what it remembers from step to step.
pub trait Stepper {
    /// Forgets the past, and starts with this rate.
    fn start(&mut self, du: &[f64]);

    /// Whether a step builds on earlier ones, so that a jump in the rates calls for a new start.
    fn has_memory(&self) -> bool;

    /// The power of the length with which the estimate of the error grows.
    fn error_order(&self) -> usize;

    /// Has the explicit method make its attempts with fewer stages and a lower order, or as usual.
    fn choose_light(&mut self, _is_light: bool) {}

    /// Fills a trial that has its length. Nothing is changed that another attempt from `u` would need.
    fn attempt(
        &mut self,
        rates: &mut Rates,
        newton: Option<&mut Newton>,
        u: &[f64],
        trial: &mut Trial,
    ) -> Result<(), Setback>;

    /// Writes how the state changes within the last attempt: the factor of each power of the step's part, from the
    /// first.
    fn polynomial(&self, u: &[f64], trial: &Trial, powers: &mut Vec<Vec<f64>>);

    /// Hears that an attempt was too inaccurate, as were so many in a row, and gives the factor for the length of the
    /// next.
    fn reject(&mut self, error: f64, _in_a_row: u32) -> f64 {
        ideal_factor(error, self.error_order())
    }

    /// Keeps the last attempt from `u`, whose error had this norm, and gives the factor for the length of the next.
    fn keep(&mut self, allowance: &Allowance, u: &[f64], trial: &Trial, error: f64) -> f64;

    /// Hears whether the step just kept has landed on an edge.
    fn correct(&mut self, landing: Option<&Landing>);

    /// For a method that solves without Newton's, takes out of a vector what would decay within the last attempt.
    fn damp(&self, _vector: &mut [f64]) {}

    /// For an explicit method, the last attempt's length times an estimate of the Jacobian's largest eigenvalue.
    fn stiffness(&self, _allowance: &Allowance, _trial: &Trial) -> f64 {
        0.0
    }
}

/// Errors add up over many steps, so each aims at this part of what it is allowed.
const AIM: f64 = 0.25;

/// The factor for the length that would bring an error of this norm to its aim.
pub fn ideal_factor(error: f64, error_order: usize) -> f64 {
    // The system's `pow` may differ in its last bit from one machine to the next.
    libm::pow(AIM / error, 1.0 / error_order as f64)
}
