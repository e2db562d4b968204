//! Runs ahead roughly, to learn how large the elements that are growing will become.
//!
//! A mechanism that starts from a few species grows the rest out of nothing, through thirty powers of ten. Each would be
//! followed to its full relative tolerance all the way, although what it gains later drowns those early errors.
//!
//! That is so only while something else drives the growth. An element that feeds on itself magnifies its early errors,
//! and is recognised by its pace: the growth of a power of the time slows down, and that of an exponential does not.

use crate::tolerance::{Absolute, FINEST, Tolerances};
use crate::{Bounds, Integrator, Setup, System, Work};

/// The scout's relative tolerance.
const ROUGH: f64 = 1e-2;
/// The growing steps that call for a scout, and the quiet ones in a row that end a spell of growth.
const ENOUGH: u32 = 24;
const MOST_STEPS: u64 = 2000;
/// The scout turns back once its steps have not doubled in length for this many. Growth from nothing is over by then.
const PATIENCE: u64 = 50;
/// An element's pace is taken each time that it has grown by this factor.
const LEG: f64 = 20.0;
/// Each leg of a driven growth takes at least this many times as long as the one before.
const SLOWING: f64 = 1.05;

/// Counts the steps in which some element has outgrown its scale.
#[derive(Default)]
pub struct Evidence {
    growing: u32,
    /// The steps in a row in which none has.
    quiet: u32,
    /// The scouts since the last quiet spell. Each doubles the evidence that the next needs.
    scouts: u32,
}

impl Evidence {
    pub fn count(&mut self, has_grown: bool) {
        self.quiet = if has_grown { 0 } else { self.quiet + 1 };
        self.growing += u32::from(has_grown);
        if self.quiet > ENOUGH {
            *self = Evidence::default();
        }
    }

    pub fn is_enough(&self) -> bool {
        self.growing >= ENOUGH << self.scouts.min(16)
    }

    pub fn raise_bar(&mut self) {
        *self = Evidence { scouts: self.scouts + 1, ..Evidence::default() };
    }
}

/// How one element has grown.
#[derive(Clone, Copy)]
struct Growth {
    peak: f64,
    /// The time and the size at which the present leg began.
    since: f64,
    from: f64,
    /// The time that the last leg took to grow by a factor of e.
    last_pace: f64,
    feeds_itself: bool,
}

impl Growth {
    fn reach(&mut self, t: f64, size: f64) {
        // Below the finest tolerance, values are not followed at all.
        if self.feeds_itself || size < FINEST / ROUGH {
            return;
        }
        if size > LEG * self.from {
            let pace = (t - self.since) / libm::log(size / self.from);
            if pace < SLOWING * self.last_pace {
                self.feeds_itself = true;
                return;
            }
            *self = Growth { since: t, from: size, last_pace: pace, ..*self };
        }
        self.peak = self.peak.max(size);
    }
}

/// What a scout has learnt.
pub struct Report {
    /// For each element, a size that it is driven to.
    pub peaks: Vec<f64>,
    /// The time that the scout came to.
    pub reached: f64,
    pub work: Work,
}

pub fn run(setup: &Setup, system: &mut dyn System, t: f64, u: &[f64], bounds: Bounds) -> Report {
    let mut absolute = setup.tolerances.absolute.clone();
    if let Absolute::Scaled { depth, .. } = &mut absolute {
        *depth = ROUGH * ROUGH;
    }
    let tolerances = Tolerances { relative: ROUGH, absolute };
    let mut scout = Integrator::new(Setup { span: [t, bounds.end], tolerances, ..setup.clone() }, u);

    let start = |value: &f64| Growth { peak: 0.0, since: t, from: value.abs(), last_pace: 0.0, feeds_itself: false };
    let mut growths: Vec<Growth> = u.iter().map(start).collect();
    let mut length_to_beat = 0.0;
    let mut last_step = PATIENCE;
    while scout.time() < bounds.end && scout.work().steps() < last_step && scout.propose(system, bounds).is_ok() {
        if scout.proposed_length() > length_to_beat {
            length_to_beat = 2.0 * scout.proposed_length();
            last_step = (scout.work().steps() + PATIENCE).min(MOST_STEPS);
        }
        scout.keep();
        growths.iter_mut().zip(scout.state()).for_each(|(growth, value)| growth.reach(scout.time(), value.abs()));
    }
    Report { peaks: growths.iter().map(|growth| growth.peak).collect(), reached: scout.time(), work: scout.work() }
}
