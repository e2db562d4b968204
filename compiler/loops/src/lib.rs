//! The scheduler: from a tape to fused, vectorised loops.
//!
//! Every decision about speed is made here, once, and none changes a result. [`hoist()`] is a pass from tape to tape
//! that moves work to an earlier cadence. [`schedule`] then takes these steps, in order:
//!
//! | module | decides |
//! |---|---|
//! | `sections` | what is kept between calls, and what each call computes |
//! | `fuse` | what is recomputed, what shares a loop nest, what advances together, and what is cut into parts |
//! | `kernel`, `assemble` | the lanes of each nest, the size of a block, and where every value lies |
//! | `split`, `lower` | which stretches get code of their own, and how each operation spans the lanes |
//!
//! | word | means |
//! |---|---|
//! | section | the statements that run together: at one cadence, in one call, or to observe |
//! | stage | one loop nest, which becomes one function |
//! | group | stages that advance together along an axis; the runtime runs it as one kernel |
//! | local | a value that never leaves its group, and so lives in a thread's scratch |
//! | run | consecutive vectors of a row that share their code |

mod assemble;
mod cost;
mod fuse;
mod hoist;
pub mod ir;
mod kernel;
mod lower;
mod options;
mod parallel;
mod print;
mod reads;
mod report;
mod sections;
mod split;
mod storage;
mod survey;
mod target;
mod verify;

pub use assemble::Schedule;
pub use hoist::hoist;
pub use options::{Options, Tuning};
pub use parallel::in_parallel;
pub use report::Report;
pub use target::Target;

use esmc_tape::Tape;
use std::fmt;

/// The most bytes that an instance may need for what it keeps, for its slab, or for a thread's scratch.
const MAX_BYTES: i64 = 256 << 30;

/// A model needs more than 256 GiB in one of its memories.
#[derive(Clone, Debug)]
pub struct TooLarge {
    bytes: i64,
}

/// Turns a tape into loops.
///
/// The tape must have been through [`faults`](esmc_tape::passes::faults), [`expand`](esmc_tape::passes::expand) and
/// [`hoist()`]: loops have no faults and no `exp`, and a routine cannot read a buffer of the host.
pub fn schedule(mut tape: Tape, options: &Options) -> Result<Schedule, TooLarge> {
    let sections = sections::divide(&mut tape);
    let schedule = assemble::assemble(tape, &sections, options);
    let plan = &schedule.program.plan;
    match [&plan.kept_bytes, &plan.slab_bytes, &plan.scratch_bytes].map(|bytes| bytes.constant()).into_iter().max() {
        Some(bytes) if bytes > MAX_BYTES => Err(TooLarge { bytes }),
        _ => Ok(schedule),
    }
}

impl fmt::Display for TooLarge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let needed = self.bytes >> 30;
        let limit = MAX_BYTES >> 30;
        write!(f, "the model's intermediate arrays need {needed} GiB, and the limit is {limit} GiB")
    }
}

impl std::error::Error for TooLarge {}
