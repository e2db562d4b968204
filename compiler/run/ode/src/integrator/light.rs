//! Tries a lighter explicit method on the first step of a group's turn.
//!
//! Where one step covers a whole turn, order 5 is often a hundred times as accurate as was asked, and its steps cannot
//! grow to make use of that.

use super::search::Verdict;
use super::{Integrator, Proposal};
use crate::{Bounds, Method, System};

/// After the lighter method has failed, it sits out this many turns.
const PAUSE: u32 = 16;

impl Integrator {
    /// Proposes such a step to the end of the bounds, and says whether it has. The usual attempts lose nothing by it.
    pub(super) fn propose_light(&mut self, system: &mut dyn System, bounds: Bounds) -> bool {
        let is_rested = self.light_pause == 0;
        self.light_pause = self.light_pause.saturating_sub(1);
        let end = self.choose_length(bounds);
        if !is_rested || self.setup.method != Method::Auto || end.time < bounds.end {
            return false;
        }
        self.stepper.choose_light(true);
        if let Ok(Verdict::Passed { error, landing }) = self.attempt(system, 0) {
            self.proposal = Proposal { error, landing, is_light: true, ..Proposal::new(end) };
            return true;
        }
        self.stepper.choose_light(false);
        self.light_pause = PAUSE;
        false
    }
}
