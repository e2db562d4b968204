//! Integrates independent cells, one in each lane of a compiled attempt at a Rosenbrock step.
//!
//! Each thread has a [`Worker`](worker::Worker), with an instance of the integrator's tape and a few lanes' worth of
//! buffers. It repeats the attempt, and gives a lane the next cell when its own is done. Nothing else is kept for a
//! cell but its record.

mod blocks;
mod buffers;
mod integrator;
mod job;
mod places;
mod record;
mod segments;
mod trail;
mod trials;
mod warm;
mod worker;

pub use blocks::Blocks;
pub use integrator::{Integrator, Threads, Weights};
pub use job::Inputs;
pub use places::Places;
pub use record::{Outcome, Record, Resumption};
pub use trials::{Trials, Tried};
