//! The gradient of a run's records by its inputs and its initial state, by the adjoint method.
//!
//! A run writes a *journal* of its *legs*, and keeps the state at the start of some. Each leg has some *marks*, where the
//! run recorded, fired events or took new data, and then one turn of a group. The *sweep* goes back through the legs,
//! and integrates each again as it comes to it.
//!
//! | module | does |
//! |---|---|
//! | `code` | says what is differentiated, and has the calls for that added |
//! | `journal` | writes the legs |
//! | `sweep` | takes *weights* on the state back through them, and sums the *slopes* by the inputs |
//! | `flow`, `transposed`, `quadrature` | do so for one turn, by the adjoint equation. Lanes have a way of their own. |
//! | `jumps`, `firings` | do so across a jump of the rates, and across events |
//! | `start` | does so through the initial conditions |
//! | `result` | describes the outcome |

mod code;
mod firings;
mod flow;
mod journal;
mod jumps;
mod quadrature;
mod result;
mod slopes;
mod start;
mod sweep;
mod transposed;

pub use code::{Code, Wanted};
pub use flow::{Ends, Flow};
pub use journal::{Journal, Scribe};
pub use result::{Gradient, Linearised, Slope, SlopeKind};
pub use slopes::{Slopes, pull};
