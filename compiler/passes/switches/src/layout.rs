//! Who the calls are for, and what their results stand for.

use esmc_tape::Rule;

/// Who takes the steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caller {
    /// A library's host, which is told the stops in time, and finds roots by its own means.
    Host,
    /// esmc's own integrator, which also follows the switches that depend on the state.
    Own,
    /// A split run, which needs those for its events alone, since each group watches its own rates.
    Splitter,
    /// A group of such a run in lanes. It is told the stops in time, and finds the kinks of gridded data by itself.
    Lanes,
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
