//! Notices when attempts get nowhere. Short steps may succeed for ever on the brink of a pole or a fault.

use crate::Failure;

/// Progress is checked each time that this many attempts have been made.
const PERIOD: u64 = 20_000;
/// By then the time must have grown by this part of what has passed since the start.
const LEAST_GAIN: f64 = 1e-9;

pub struct Progress {
    start: f64,
    /// The time at the last check.
    checked_at: f64,
    /// The attempts since then.
    attempts: u64,
    /// Why the right-hand side last had no value, if that was since a check was last passed.
    pub outside: Option<Failure>,
}

impl Progress {
    pub fn new(start: f64) -> Self {
        Progress { start, checked_at: start, attempts: 0, outside: None }
    }

    /// Counts an attempt from the time `now`, and returns whether it is worth going on.
    pub fn count_attempt(&mut self, now: f64) -> bool {
        self.attempts += 1;
        if self.attempts < PERIOD {
            return true;
        }
        let is_progressing = now - self.checked_at > LEAST_GAIN * (now - self.start);
        self.attempts = 0;
        self.checked_at = now;
        if is_progressing {
            self.outside = None;
        }
        is_progressing
    }

    /// Why it is not. A right-hand side without a value explains more than the element that held the steps down.
    pub fn failure(&self, culprit: usize) -> Failure {
        self.outside.unwrap_or(Failure::Stalled(culprit))
    }
}
