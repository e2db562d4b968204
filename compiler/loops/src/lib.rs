//! The scheduler: from a tape to fused, vectorised loops.
//!
//! Every decision about speed is made here, once, and none changes a result. [`hoist()`] is a pass from tape to tape
//! that moves work to an earlier cadence, and [`partition()`] one that cuts statements with many regions into boxes.
//! [`schedule`] then takes these steps, in order:
//!
//! | module | decides |
//! |---|---|
//! | `sections` | what is kept between calls, and what each call computes |
//! | `fuse` | what is recomputed, what shares a loop nest, what advances together, and what is cut into parts |
//! | `kernel`, `assemble` | the lanes of each nest, the size of a block, and where every value lies |
//! | `split`, `lower` | which stretches get code of their own, and how each operation spans the lanes |
//!
//! [`Piecewise`] takes the same steps for one section at a time.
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
mod limit;
mod lower;
mod options;
mod parallel;
mod partition;
mod piecewise;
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
pub use cost::work;
pub use hoist::hoist;
pub use limit::TooLarge;
pub use options::{Options, Tuning};
pub use parallel::in_parallel;
pub use partition::{has_many_regions, partition};
pub use piecewise::{Care, Piecewise};
pub use report::Report;
pub use target::Target;

use esmc_tape::Tape;

/// Turns a tape into loops.
///
/// The tape must have been through [`faults`](esmc_tape::passes::faults), [`expand`](esmc_tape::passes::expand) and
/// [`hoist()`]: loops have no faults and no `exp`, and a routine cannot read a buffer of the host.
pub fn schedule(mut tape: Tape, options: &Options) -> Result<Schedule, TooLarge> {
    let sections = sections::divide(&mut tape);
    let schedule = assemble::assemble(tape, &sections, options);
    TooLarge::check(&schedule.program.plan)?;
    Ok(schedule)
}
