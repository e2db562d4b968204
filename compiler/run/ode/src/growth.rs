//! Tells when elements keep outgrowing their scales, so that it pays to send a scout ahead.

/// The growing steps that call for a scout, and the quiet ones in a row that end a spell of growth.
const ENOUGH: u32 = 24;

/// Counts the steps in which some element has outgrown its scale.
#[derive(Default)]
pub struct GrowthWatch {
    growing: u32,
    /// The steps in a row in which none has.
    quiet: u32,
    /// The scouts since the last quiet spell. Each doubles the evidence that the next needs.
    scouts: u32,
}

impl GrowthWatch {
    pub fn count(&mut self, has_grown: bool) {
        self.quiet = if has_grown { 0 } else { self.quiet + 1 };
        self.growing += u32::from(has_grown);
        if self.quiet > ENOUGH {
            *self = GrowthWatch::default();
        }
    }

    pub fn is_enough(&self) -> bool {
        self.growing >= ENOUGH << self.scouts.min(16)
    }

    pub fn raise_bar(&mut self) {
        *self = GrowthWatch { scouts: self.scouts + 1, ..GrowthWatch::default() };
    }
}
