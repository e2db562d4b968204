//! Gives a tape the calls by which an integrator finds what its steps must not pass over.
//!
//! A step samples the rates at a few points, and sees nothing of a pulse between them. So this pass appends a second
//! form of the model in interval arithmetic: given a window of time, and bounds on the state, it bounds each value and
//! its slope, and marks where a comparison may flip or a curve may turn. A window without a mark is proved to hide
//! nothing, and halving the others finds each switch to the last bit.
//!
//! ```text
//! rate = ifelse(t >= 5, 2, 0) - k * x       signal: ifelse(t >= 5, 2, 0)
//! window [0, 4]: no mark      window [4, 6]: a jump of up to 2
//! ```
//!
//! [`esmc_plan::switches`] lists the calls. A call that would have no result is left out, so a model that is smooth and
//! does not read the time gets none. No result of the calls that the tape already has is changed.
//!
//! Bounds are binary64. An operation on bits has none while its operands move, and a routine of the runtime is taken to
//! lie between its results at the two bounds of its arguments.

mod calls;
mod clocks;
mod due;
mod enclose;
mod gentle;
mod interval;
mod layout;
mod number;
mod sites;

pub use layout::{Caller, Clock, Layout, Site};

use esmc_tape::Tape;
use std::cell::RefCell;

/// Adds the calls that a caller needs to a model's tape. A tape without a right-hand side gets none.
///
/// The tape must have been through [`faults`](esmc_tape::passes::faults): a value that is steady may still fault with
/// the time, so its faults must be parted from it before it is reused. The fault pass must also run afterwards, to give
/// the new calls their statuses.
pub fn add_entries(tape: &mut Tape, caller: Caller) -> Layout {
    let shared = RefCell::new(std::mem::take(tape));
    let layout = calls::add(number::Builder(&shared), caller);
    *tape = shared.into_inner();
    layout
}
