//! Runs ahead roughly, to learn how large the elements that are growing will become.
//!
//! A mechanism that starts from a few species grows the rest out of nothing, through thirty powers of ten. Each would
//! be followed to its full relative tolerance all the way, although what it gains later drowns those early errors.
//!
//! That is so only while something else drives the growth. An element that feeds on itself magnifies its early errors,
//! and is recognised by its pace: the growth of a power of the time slows down, and that of an exponential does not.

use super::Integrator;
use crate::newton::Newton;
use crate::tolerance::{Absolute, FINEST, Tolerances};
use crate::{Bounds, Setup, System, Work};

/// The scout's relative tolerance.
const ROUGH: f64 = 1e-2;
/// The scout takes at most this many steps.
const MOST_STEPS: u64 = 2000;
/// The scout turns back once its steps have not doubled in length for this many. Growth from nothing is over by then.
const PATIENCE: u64 = 50;
/// An element's pace is taken each time that it has grown by this factor.
const LEG: f64 = 20.0;
/// Each leg of a driven growth takes at least this many times as long as the one before.
const SLOWING: f64 = 1.05;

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
    fn new(t: f64, size: f64) -> Growth {
        Growth { peak: 0.0, since: t, from: size, last_pace: 0.0, feeds_itself: false }
    }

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

impl Integrator {
    /// Whether elements keep outgrowing their scales, so that it is worth [scouting](Self::scout).
    pub fn wants_scout(&self) -> bool {
        self.growth.is_enough()
    }

    /// Runs roughly as far as the bounds allow, and takes the sizes that the elements reach for their scales. Nothing
    /// but the equations may change the state before their end.
    pub fn scout(&mut self, system: &mut dyn System, bounds: Bounds) {
        let mut scout = self.rough_copy(bounds.end);
        let peaks = scout.driven_peaks(system, bounds);
        self.context.allowance.foresee(&peaks);
        self.context.work += Work { explicit_steps: 0, implicit_steps: 0, ..scout.work() };
        self.newton.iter_mut().for_each(Newton::forget_blocks);
        self.growth.raise_bar();
        self.scouted_until = scout.time();
    }

    /// An integrator from here to `end`, with the scout's tolerances.
    fn rough_copy(&self, end: f64) -> Integrator {
        let mut absolute = self.setup.tolerances.absolute.clone();
        if let Absolute::Scaled { depth, .. } = &mut absolute {
            *depth = ROUGH * ROUGH;
        }
        let tolerances = Tolerances { relative: ROUGH, absolute };
        let setup = Setup { span: [self.time(), end], tolerances, ..self.setup.clone() };
        Integrator::with_team(setup, &self.state, self.context.team.clone())
    }

    /// Runs for as long as the steps keep growing, and gives for each element a size that it is driven to.
    fn driven_peaks(&mut self, system: &mut dyn System, bounds: Bounds) -> Vec<f64> {
        let mut growths: Vec<Growth> = self.state.iter().map(|value| Growth::new(self.time(), value.abs())).collect();
        let mut length_to_beat = 0.0;
        let mut last_step = PATIENCE;
        while self.time() < bounds.end && self.work().steps() < last_step && self.propose(system, bounds).is_ok() {
            if self.proposed_length() > length_to_beat {
                length_to_beat = 2.0 * self.proposed_length();
                last_step = (self.work().steps() + PATIENCE).min(MOST_STEPS);
            }
            self.keep();
            for (growth, value) in growths.iter_mut().zip(&self.state) {
                growth.reach(self.time(), value.abs());
            }
        }
        growths.iter().map(|growth| growth.peak).collect()
    }
}
