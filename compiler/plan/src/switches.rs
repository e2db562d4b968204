//! What the calls mean by which an integrator learns where a model's rates are not smooth.
//!
//! A *signal* is a value that follows the time and the inputs alone, and that the rates or the events read. A *window*
//! is two times. `low` and `high` are bounds on the state.

/// What may happen to a signal within a window. A mark names the last of these that may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Feature {
    /// It jumps, and keeps its slope.
    Jump = 1,
    /// A part that rises and one that falls may balance. Bounds also say so of two terms that cancel throughout.
    Balance = 2,
    /// A function on the way has its peak, its trough or its steepest rise.
    Turn = 3,
    /// Its slope jumps.
    Kink = 4,
}

/// A mark is its feature times this, plus the position of the rule that causes it.
const RULES: f64 = (1u64 << 32) as f64;

impl Feature {
    /// The mark of this feature in the rule at a position.
    pub fn mark(self, rule: usize) -> f64 {
        f64::from(self as u8) * RULES + rule as f64
    }

    /// The feature that a mark names, if any.
    pub fn of(mark: f64) -> Option<Feature> {
        [Feature::Kink, Feature::Turn, Feature::Balance, Feature::Jump]
            .into_iter()
            .find(|feature| mark >= feature.mark(0))
    }

    /// The position of the rule that a mark names.
    pub fn rule(mark: f64) -> usize {
        (mark % RULES) as usize
    }
}
