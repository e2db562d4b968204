//! What is known of one value over a window.

use crate::interval::Interval;
use crate::number::{HUGE, Number, Test};

/// The numbers in an enclosure.
pub const PARTS: usize = 6;

/// Within the window, the value is a continuous function plus something that stays in a band.
#[derive(Clone, Copy)]
pub struct Enclosure<'t> {
    /// Bounds on the value.
    pub range: Interval<'t>,
    /// Bounds on the slope of the continuous part, if the value follows the time alone.
    pub slope: Interval<'t>,
    /// The width of the band.
    pub jump: Number<'t>,
    /// The greatest [mark](esmc_plan::switches::Feature::mark) of any operation on the way, or 0.
    pub mark: Number<'t>,
}

impl<'t> Enclosure<'t> {
    pub fn steady(value: Number<'t>) -> Self {
        Enclosure::within(Interval::point(value))
    }

    /// A value of which only bounds are known, and that is taken to be smooth.
    pub fn within(range: Interval<'t>) -> Self {
        let zero = range.low.constant(0.0);
        Enclosure { range, slope: Interval::point(zero), jump: zero, mark: zero }
    }

    /// A value that may jump to anything.
    pub fn unknown(mark: Number<'t>) -> Self {
        let huge = mark.constant(HUGE);
        Enclosure { jump: huge, mark, ..Enclosure::within(Interval::within(huge)) }
    }

    pub fn parts(self) -> [Number<'t>; PARTS] {
        [self.range.low, self.range.high, self.slope.low, self.slope.high, self.jump, self.mark]
    }

    pub fn from_parts([low, high, least_slope, most_slope, jump, mark]: [Number<'t>; PARTS]) -> Self {
        Enclosure { range: Interval { low, high }, slope: Interval { low: least_slope, high: most_slope }, jump, mark }
    }

    pub fn choose(test: Test<'t>, taken: Self, other: Self) -> Self {
        let other = other.parts();
        let mut parts = taken.parts();
        parts.iter_mut().zip(other).for_each(|(part, other)| *part = test.choose(*part, other));
        Enclosure::from_parts(parts)
    }

    /// Whether it is known to have one value in any window.
    pub fn is_steady(self) -> bool {
        self.range.low.expr == self.range.high.expr && self.slope.is_zero()
    }

    pub fn negated(self) -> Self {
        Enclosure { range: -self.range, slope: -self.slope, ..self }
    }
}
