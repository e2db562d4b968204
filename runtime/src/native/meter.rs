//! Estimates the time that many calls take, from the time of a few.
//!
//! A call may be shorter than a look at the clock, so about one is timed in each [`PERIOD`] of work.

use std::time::{Duration, Instant};

const PERIOD: Duration = Duration::from_micros(500);
/// The most calls that one stands for.
const LONGEST_STRIDE: u32 = 4096;

pub(super) struct Meter {
    /// The calls that the next timed one stands for, itself included.
    stride: u32,
    /// The calls until then.
    countdown: u32,
    /// When the last timed call ended.
    ended: Instant,
}

impl Meter {
    /// It times the first call.
    pub fn new() -> Self {
        Meter { stride: 1, countdown: 1, ended: Instant::now() }
    }

    /// Counts a call that is about to start. If it is to be timed, this is its start, for [`Meter::stop`].
    #[inline]
    pub fn start(&mut self) -> Option<Instant> {
        self.countdown = self.countdown.saturating_sub(1);
        (self.countdown == 0).then(Instant::now)
    }

    /// The time of all calls since the last timed one.
    pub fn stop(&mut self, started: Instant) -> Duration {
        self.account(started, Instant::now())
    }

    fn account(&mut self, started: Instant, now: Instant) -> Duration {
        let one = now - started;
        // A call in which the thread lost its core must not stand for thousands.
        let all = one.saturating_mul(self.stride).min(now - self.ended);
        self.stride = (PERIOD.as_nanos() / one.as_nanos().max(1)).clamp(1, LONGEST_STRIDE.into()) as u32;
        self.countdown = self.stride;
        self.ended = now;
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The time that is accounted for, and the number of timed calls, where the calls follow without a pause.
    fn measured(micros: impl Iterator<Item = u64>) -> (u128, usize) {
        let mut meter = Meter::new();
        let mut now = meter.ended;
        let mut estimates = Vec::new();
        for call in micros {
            let started = now;
            now += Duration::from_micros(call);
            estimates.extend(meter.start().map(|_| meter.account(started, now)));
        }
        (estimates.iter().sum::<Duration>().as_micros(), estimates.len())
    }

    #[test]
    fn a_few_calls_stand_for_all_and_a_stalled_one_only_for_itself() {
        assert_eq!(measured(std::iter::repeat_n(5, 1001)), (5005, 11));
        assert_eq!(measured(std::iter::repeat_n(5, 100).chain([10_000])), (10_500, 2));
    }
}
