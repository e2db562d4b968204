//! Tape-to-tape passes that only native code needs.

mod expand;
mod fast_math;
mod hoist;

use crate::Options;
use esmc_tape::Tape;

/// The tape that is scheduled.
pub fn prepare(tape: &Tape, options: &Options) -> Tape {
    let relaxed = options.fast_math.then(|| fast_math::relax(tape));
    hoist::hoist(&expand::expand(relaxed.as_ref().unwrap_or(tape)))
}
