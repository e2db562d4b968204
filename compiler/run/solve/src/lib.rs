//! Integrates a model with its events, for `esmc run` and `esmc test`.
//!
//! A program is a flat model on its way to code, a session is one instance of it, and a simulation takes a
//! session through time. [`Run`] sends the result to writers, and [`test_file`] compares it with a document's assertions.

mod probe;
mod run;
mod session;
mod settings;
mod simulation;
mod start;
mod testing;

pub use esmc_ode::{Method, Work};
pub use run::{Request, Run, Started, Times};
pub use session::{Prepare, Target};
pub use settings::Settings;
pub use simulation::{Outcome, Stop};
pub use start::{Blocks, initial_state};
pub use testing::{Mismatch, TestOptions, Verdict, test_file};

use session::{Program, Session};
