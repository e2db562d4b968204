//! What bounds tell of a signal within a window.

use esmc_plan::switches::Feature;

/// What is known of one cell of a signal in a window. See [`Call::Signals`](esmc_plan::Call::Signals).
#[derive(Clone, Copy, Debug)]
pub struct Signal {
    /// What may happen, and in which rule.
    pub mark: f64,
    /// The width of the band that its jumps stay in.
    pub jump: f64,
    /// How much its slope may vary.
    pub bend: f64,
    /// Its least absolute value.
    pub size: f64,
    /// Its greatest value.
    pub value: f64,
}

/// What a step might pass over, from the mildest on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Concern {
    /// Nothing.
    #[default]
    None,
    /// A peak or a trough of a sum or a product.
    Balance,
    /// One of a single function.
    Turn,
    /// A jump in the slope.
    Kink,
    /// A jump in the value.
    Jump,
}

impl Signal {
    /// How far it may depart from a straight line, in a window of this width.
    pub fn departure(&self, width: f64) -> f64 {
        self.jump + width * self.bend / 4.0
    }

    /// The worst that may happen, where jumps up to `harmless` do not count.
    pub fn concern(&self, harmless: f64) -> Concern {
        match Feature::of(self.mark) {
            None => Concern::None,
            Some(_) if self.jump > harmless || self.jump.is_nan() => Concern::Jump,
            Some(Feature::Jump) => Concern::None,
            Some(Feature::Balance) => Concern::Balance,
            Some(Feature::Turn) => Concern::Turn,
            Some(Feature::Kink) => Concern::Kink,
        }
    }
}
