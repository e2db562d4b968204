//! Estimates the time that many calls take, from the time of a few.
//!
//! A call may be shorter than a look at the clock, so about one is timed in each [`PERIOD`] of work. It is timed by two
//! clocks, and the lesser counts: the wall's is quick to read, and the thread's leaves out what other programs have run.

use std::ffi::c_int;
use std::time::{Duration, Instant};

const PERIOD: Duration = Duration::from_millis(1);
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

/// When a timed call started.
pub(super) struct Start {
    thread: Option<Duration>,
    wall: Instant,
}

impl Meter {
    /// It times the first call.
    pub fn new() -> Self {
        Meter { stride: 1, countdown: 1, ended: Instant::now() }
    }

    /// Counts a call that is about to start. If it is to be timed, the result is for [`Meter::stop`].
    #[inline]
    pub fn start(&mut self) -> Option<Start> {
        self.countdown = self.countdown.saturating_sub(1);
        (self.countdown == 0).then(|| Start { thread: thread_time(), wall: Instant::now() })
    }

    /// The time of all calls since the last timed one.
    pub fn stop(&mut self, start: Start) -> Duration {
        let now = Instant::now();
        let by_thread = thread_time().zip(start.thread).map(|(end, start)| end.saturating_sub(start));
        self.account((now - start.wall).min(by_thread.unwrap_or(Duration::MAX)), now)
    }

    /// Hears that a timed call has taken `one`, and has ended `now`.
    fn account(&mut self, one: Duration, now: Instant) -> Duration {
        // A call that has met a page fault must not stand for thousands.
        let all = one.saturating_mul(self.stride).min(now - self.ended);
        self.stride = (PERIOD.as_nanos() / one.as_nanos().max(1)).clamp(1, LONGEST_STRIDE.into()) as u32;
        self.countdown = self.stride;
        self.ended = now;
        all
    }
}

/// The CPU time that this thread has used.
fn thread_time() -> Option<Duration> {
    const CLOCK_THREAD_CPUTIME_ID: c_int = 3;
    unsafe extern "C" {
        /// On 64-bit Linux, a `timespec` is the seconds and the nanoseconds.
        fn clock_gettime(clock: c_int, time: *mut [i64; 2]) -> c_int;
    }
    let mut time = [0; 2];
    // SAFETY: the call only fills `time`.
    let status = unsafe { clock_gettime(CLOCK_THREAD_CPUTIME_ID, &raw mut time) };
    (status == 0).then(|| Duration::new(time[0] as u64, time[1] as u32))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The time that is accounted for, and the number of timed calls, where the calls follow without a pause.
    fn measured(micros: impl Iterator<Item = u64>) -> (u128, usize) {
        let mut meter = Meter::new();
        let mut now = meter.ended;
        let mut estimates = Vec::new();
        for call in micros.map(Duration::from_micros) {
            now += call;
            estimates.extend(meter.start().map(|_| meter.account(call, now)));
        }
        (estimates.iter().sum::<Duration>().as_micros(), estimates.len())
    }

    #[test]
    fn a_few_calls_stand_for_all_and_a_stalled_one_only_for_itself() {
        assert_eq!(measured(std::iter::repeat_n(10, 1001)), (10_010, 11));
        assert_eq!(measured(std::iter::repeat_n(10, 100).chain([10_000])), (11_000, 2));
    }
}
