//! Tells when the explicit method's steps are held down by stability and not by accuracy.

/// One step in this many is examined.
const PERIOD: u64 = 8;
/// Steps that are held down by accuracy stay below this product of step and eigenvalue.
const STIFF_PRODUCT: f64 = 1.0;
/// Examined steps in a row that must be stiff.
const EVIDENCE: u32 = 3;
/// The explicit method finishes a stiff system if it needs fewer steps than this, or than half the number of states.
const FEW_STEPS: f64 = 500.0;
/// However many states there are, it takes no more than this, since the largest systems are not factored.
const MOST_STEPS: f64 = 5000.0;

/// Counts the steps that stability held down.
#[derive(Default)]
pub struct StiffnessWatch {
    steps: u64,
    stiff_in_a_row: u32,
}

impl StiffnessWatch {
    /// Counts a step. `product` gives its length times the largest eigenvalue.
    pub fn count(&mut self, product: impl FnOnce() -> f64) {
        self.steps += 1;
        if self.steps.is_multiple_of(PERIOD) {
            self.stiff_in_a_row = if product() > STIFF_PRODUCT { self.stiff_in_a_row + 1 } else { 0 };
        }
    }

    /// Whether an implicit method is worth its Jacobian, for a state of this size with this many steps ahead.
    pub fn favours_implicit(&self, size: usize, steps_ahead: f64) -> bool {
        self.stiff_in_a_row >= EVIDENCE && steps_ahead > (size as f64 / 2.0).clamp(FEW_STEPS, MOST_STEPS)
    }
}
