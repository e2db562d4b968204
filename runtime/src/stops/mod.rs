//! Finds the times at which a model's forcing jumps, kinks or turns, for `esmc run` and for a host's integrator alike.

mod halving;
mod instant;
mod search;
mod signal;

pub use halving::{Finding, Halving, Test};
pub(crate) use instant::just_before;
pub use instant::{just_after, stop_in};
pub use search::{Harmless, Stops};
pub use signal::{Concern, Signal};
