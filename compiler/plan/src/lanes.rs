//! How the runtime drives a stiff integrator that has one cell in each lane.
//!
//! The integrator is a tape of its own. Each of its ports is a *buffer* of rows, and a row has one number for each
//! lane. One attempt at a step is a list of calls that pass buffers to one another.

use crate::{Input, Port};

/// The most buffers that one call reads.
pub const MOST_ARGUMENTS: usize = 16;
/// The most that it fills.
pub const MOST_RESULTS: usize = 2;

/// What the runtime must know of an integrator's tape.
#[derive(Clone, Debug, PartialEq)]
pub struct Lanes {
    /// The number of lanes. No result depends on it.
    pub width: usize,
    /// For each row of a state, the element of a cell's flat state that it holds. It is the order of elimination.
    pub order: Vec<usize>,
    /// For each row, whether it is an amount, which must not end below 0.
    pub is_amount: Vec<bool>,
    /// The inputs that are read and that each cell has for itself. Their elements are the rows of [`Buffers::own`].
    pub own: Vec<Input>,
    /// The other inputs that are read. They are set as any tape's are.
    pub shared: Vec<Input>,
    /// Whether the times at which the rates switch can differ among the cells.
    pub has_own_stops: bool,
    /// The buffers that the runtime itself reads or writes.
    pub buffers: Buffers,
    /// From [`Buffers::own`] to [`Buffers::staged`], unless there are no constants, or the two are one buffer.
    pub prepare: Option<Invocation>,
    /// One for each [`Method`], in order: from the state and its control to the next of each.
    pub attempts: Vec<Vec<Invocation>>,
    /// In place of those, the calls for a caller that judges each step itself.
    pub trial: Option<Trial>,
    /// The adjoint of those attempts, if it was asked for and there can be one.
    pub retreat: Option<Retreat>,
    /// Why there can be none.
    pub why_no_retreat: String,
}

/// The calls that take weights on the state back through accepted steps.
#[derive(Clone, Debug, PartialEq)]
pub struct Retreat {
    /// One for each [`Method`]. Given the buffers from before an attempt, it takes the weights and the sums to the next
    /// of each, in the lanes in which [`Control::Rejections`] is 0.
    pub steps: Vec<Invocation>,
    /// The weights on the state after a step.
    pub weights: Port,
    /// Those on the state before it.
    pub next_weights: Port,
    /// What the steps so far have given the constants and the shared inputs.
    pub sums: Port,
    /// The same with one more step.
    pub next_sums: Port,
    /// From the sums and [`Buffers::own`] to the slopes, if there are any.
    pub finish: Option<Invocation>,
    /// A row for each element of some inputs.
    pub slopes: Port,
    /// Those inputs. Each lane has its own slopes of one that the cells share.
    pub inputs: Vec<Input>,
    /// The inputs whose slopes are missing or wrong.
    pub underived: Vec<Input>,
}

/// One attempt of [`Method::Rodas4`], without a verdict.
#[derive(Clone, Debug, PartialEq)]
pub struct Trial {
    /// From the state and its control to the buffers below.
    pub calls: Vec<Invocation>,
    /// The state at the end, and in one more row the status.
    pub state: Port,
    /// The estimate of its error.
    pub error: Port,
    /// With `θ` the part of the step, the state within it lies `θ (1 - θ) (bow + θ skew)` off the straight line.
    pub bow: Port,
    /// See `bow`.
    pub skew: Port,
    /// After an attempt, from [`Trial::side`] to the solution `x` of `(I / (γ h) - J) x = side`.
    pub solve: Invocation,
    /// The right side of that.
    pub side: Port,
    /// Its `γ`.
    pub gamma: f64,
}

/// What the runtime must know of a tape that only factors the matrix `I / c - J` of a cell in each lane, and solves.
#[derive(Clone, Debug, PartialEq)]
pub struct Factoring {
    /// The number of lanes. No result depends on it.
    pub width: usize,
    /// For each row of a state, the element of a cell's flat state that it holds.
    pub order: Vec<usize>,
    /// The cells' own inputs.
    pub own: Port,
    /// The state at which `J` is taken.
    pub state: Port,
    /// The rows of [`Clock`], with `1 / c` as the extra one.
    pub clock: Port,
    /// From those three to [`Factoring::factors`].
    pub factor: Vec<Invocation>,
    /// The factors.
    pub factors: Port,
    /// A right side.
    pub side: Port,
    /// From those two to the solution.
    pub solve: Invocation,
}

/// The rows of the small buffer that goes with a state into an evaluation.
#[derive(Clone, Copy)]
pub enum Clock {
    /// The time.
    Time,
    /// For the rates, the first fault so far. For the Jacobian, what is taken off its diagonal.
    Extra,
}

/// The buffers that the runtime itself reads or writes.
#[derive(Clone, Debug, PartialEq)]
pub struct Buffers {
    /// The inputs of the cells that wait for a lane.
    pub own: Port,
    /// The constants of those cells: all that follows from their inputs alone.
    pub staged: Port,
    /// The constants of the cells in the lanes.
    pub constants: Port,
    /// The relative tolerance of each row of the state, and then the absolute. It has no lanes.
    pub tolerances: Port,
    /// The rows of [`Segment`].
    pub segment: Port,
    /// The state before an attempt.
    pub state: Port,
    /// The state after it, which is the same where it was rejected.
    pub next_state: Port,
    /// The rows of [`Control`] before an attempt.
    pub control: Port,
    /// Those after it.
    pub next_control: Port,
}

/// One call, on buffers that have the lengths of its own ports.
#[derive(Clone, Debug, PartialEq)]
pub struct Invocation {
    /// Its position among the entries.
    pub entry: usize,
    /// The buffers that it reads.
    pub arguments: Vec<Port>,
    /// The buffers that it fills.
    pub results: Vec<Port>,
}

/// A Rosenbrock method. Both are L-stable and stiffly accurate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Four stages and three evaluations, of order 3.
    Rodas3,
    /// Six stages and six evaluations, of order 4.
    Rodas4,
}

/// The rows that describe the stretch of time which a lane is crossing. No switch of the forcing lies within it.
#[derive(Clone, Copy)]
pub enum Segment {
    /// Where it starts.
    Start,
    /// Its length. Time counts from its start, so that short steps add up however late that is.
    Length,
    /// The earliest time that the model is shown, which is past any switch at the start.
    Earliest,
    /// The latest, which is before any switch at the end.
    Latest,
    /// 1 if no step may leave an amount negative, and 0 if only the segment's last may not.
    Strict,
}

/// The rows that an attempt changes, beside the state.
#[derive(Clone, Copy)]
pub enum Control {
    /// How much of the segment has been crossed. At its end, that is exactly its length.
    Elapsed,
    /// The step to try next.
    Step,
    /// The attempts that have been rejected in a row.
    Rejections,
    /// Why the last rejected one was: [`INACCURATE`], [`NOT_FINITE`], or the status of a fault.
    Cause,
}

impl Method {
    /// The one that takes less time at a relative tolerance.
    pub fn for_tolerance(relative: f64) -> Method {
        if relative < 1e-4 { Method::Rodas4 } else { Method::Rodas3 }
    }
}

impl Segment {
    /// The number of rows.
    pub const ROWS: usize = 5;
}

impl Control {
    /// The number of rows.
    pub const ROWS: usize = 4;
}

/// The error was too large, or an amount went negative.
pub const INACCURATE: f64 = -1.0;
/// A rate or a stage was not finite, as happens where the matrix is singular.
pub const NOT_FINITE: f64 = -2.0;
