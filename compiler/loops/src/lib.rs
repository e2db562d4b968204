//! The scheduler: from a tape to fused, vectorised loops.
//!
//! Every decision about speed is made here, once, and none changes a result. In order:
//!
//! | module | decides |
//! |---|---|
//! | `hoist` | which parts are computed at an earlier cadence; a pass of its own, ahead of [`schedule`] |
//! | `sections` | what is kept between calls, and what each call computes |
//! | `fuse` | what is recomputed, what shares a loop nest, what advances together, and what is cut into parts |
//! | `kernel`, `assemble` | the lanes of each nest, the size of a block, and where every value lies |
//! | `split`, `lower` | which stretches get code of their own, and how each operation spans the lanes |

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

pub use hoist::hoist;
pub use options::{Options, Tuning};
pub use parallel::in_parallel;
pub use report::Report;
pub use target::Target;

use esmc_tape::Tape;
use std::fmt;

/// The most bytes that an instance may need for what it keeps, for its slab, or for a thread's scratch.
pub const MAX_BYTES: i64 = 256 << 30;

/// A scheduled model.
#[derive(Clone, Debug)]
pub struct Schedule {
    /// The loops, and the plan that runs them.
    pub program: ir::Program,
    /// What was decided.
    pub report: Report,
}

/// A model needs more memory than [`MAX_BYTES`].
#[derive(Clone, Debug)]
pub struct TooLarge {
    bytes: i64,
}

/// Schedules a tape that has been through the fault pass, expansion and [`hoist`].
pub fn schedule(mut tape: Tape, options: &Options) -> Result<Schedule, TooLarge> {
    let sections = sections::divide(&mut tape);
    let (program, report) = assemble::Assembler::new(tape, options).assemble(&sections);
    let plan = &program.plan;
    match [&plan.kept_bytes, &plan.slab_bytes, &plan.scratch_bytes].map(|bytes| bytes.constant()).into_iter().max() {
        Some(bytes) if bytes > MAX_BYTES => Err(TooLarge { bytes }),
        _ => Ok(Schedule { program, report }),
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
