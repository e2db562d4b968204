//! Tells when the explicit method's steps are held down by stability and not by accuracy.
//!
//! The last two stages of a step are at the same time, so the quotient of their differences estimates the largest
//! eigenvalue of the Jacobian at no further evaluation.

/// One step in this many is examined.
const PERIOD: u64 = 8;
/// Steps that are held down by accuracy stay below this product of step and eigenvalue.
const STIFF_PRODUCT: f64 = 1.0;
/// Examined steps in a row that must be stiff.
const EVIDENCE: u32 = 3;

#[derive(Default)]
pub struct Probe {
    enabled: bool,
    steps: u64,
    stiff_in_a_row: u32,
    /// The state and the derivative of the last two stages.
    stages: [(Vec<f64>, Vec<f64>); 2],
}

impl Probe {
    pub fn new(enabled: bool) -> Self {
        Probe { enabled, ..Probe::default() }
    }

    fn examining(&self) -> bool {
        self.enabled && self.steps % PERIOD == PERIOD - 1
    }

    pub fn record(&mut self, u: &[f64], du: &[f64]) {
        if self.examining() {
            self.stages.swap(0, 1);
            u.clone_into(&mut self.stages[1].0);
            du.clone_into(&mut self.stages[1].1);
        }
    }

    /// Ends a step of length `step`, and tells whether the system has proved stiff.
    pub fn finish_step(&mut self, step: f64, abstol: &[f64], reltol: f64) -> bool {
        if self.examining() {
            let [(u0, du0), (u1, du1)] = &self.stages;
            let distance = |a: &[f64], b: &[f64]| -> f64 {
                let weights = u1.iter().zip(abstol).map(|(u, abstol)| abstol + reltol * u.abs());
                a.iter().zip(b).zip(weights).map(|((a, b), weight)| ((a - b) / weight).powi(2)).sum::<f64>().sqrt()
            };
            let stiff = step * distance(du0, du1) > STIFF_PRODUCT * distance(u0, u1);
            self.stiff_in_a_row = if stiff { self.stiff_in_a_row + 1 } else { 0 };
        }
        self.steps += 1;
        self.stiff_in_a_row >= EVIDENCE
    }
}
