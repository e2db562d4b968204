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

mod calls;
mod clocks;
mod due;
mod enclose;
mod interval;
mod number;
mod sites;

use esmc_plan::Call;
use esmc_tape::{Rule, Tape, passes};
use std::cell::RefCell;

/// Who takes the steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Driver {
    /// A library's host, which is told the stops in time, and finds roots by its own means.
    Host,
    /// esmc's own integrator, which also follows the switches that depend on the state.
    Own,
}

/// What the cells of the calls' results stand for.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// The signals, in order.
    pub signals: Vec<Site>,
    /// The switches that follow the state, in order.
    pub switches: Vec<Site>,
    /// The clocks, in order.
    pub clocks: Vec<Clock>,
}

/// One signal or switch.
#[derive(Clone, Debug)]
pub struct Site {
    /// The rule in which it stands.
    pub rule: Rule,
    /// Its number of cells, at the largest sizes.
    pub cells: usize,
    /// Whether an event's condition reads it. If not, only the rates do.
    pub triggers: bool,
}

/// A value that is linear in the time.
#[derive(Clone, Debug)]
pub struct Clock {
    /// The rule in which it stands.
    pub rule: Rule,
    /// Whether it is a binary32.
    pub is_single: bool,
}

/// Adds the calls that a driver needs to a model's tape. A tape without a right-hand side gets none.
///
/// The tape must have been through [`passes::faults`]: a value that is steady may still fault with the time, so its
/// faults must be parted from it before it is reused. The fault pass must also run afterwards, to give the new calls
/// their statuses.
pub fn add_entries(tape: &mut Tape, driver: Driver) -> Layout {
    if tape.entry(Call::Rhs).is_none() {
        return Layout::default();
    }
    let shared = RefCell::new(std::mem::take(tape));
    let layout = calls::add(number::Builder(&shared), driver);
    *tape = shared.into_inner();
    layout
}

/// The fault pass and [`add_entries`].
pub fn add_calls(tape: &mut Tape, driver: Driver) -> Layout {
    if tape.entry(Call::Rhs).is_some() {
        *tape = passes::faults(tape);
    }
    add_entries(tape, driver)
}
