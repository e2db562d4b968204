//! Integrates a model with its events, runs its tests, and evaluates it at given points.
//!
//! A *program* is a lowered model with its code, a *session* is one instance of it, and a *simulation* takes a session
//! through time. A [`Solver`] sends the result to a [`Sink`], and [`test`] compares it with a document's assertions.

mod cells;
mod crew;
mod evaluate;
mod feed;
mod follower;
mod gradient;
mod iterative;
mod names;
mod options;
mod probe;
mod program;
mod restart;
mod run;
mod session;
mod simulation;
mod sink;
mod split;
mod start;
mod stored;
mod testing;
mod tolerances;
mod values;

pub use esmc_ode::{Method, Work};
pub use evaluate::{EvalOptions, Evaluation, Field, Jacobian, Pattern, Point, evaluate, pattern_of};
pub use feed::{Data, DataOptions, check_data, settle_shapes};
pub use gradient::{Gradient, Linearised, Slope, SlopeKind};
pub use names::find;
pub use options::{Execution, Integration};
pub use run::{AxisLabels, Ensemble, Members, Watch, axis_labels, units_differ};
pub use run::{SolveOptions, Solver, Summary, Times, solver};
pub use sink::{Sink, Trajectory};
pub use split::{GroupSolver, GroupSummary, Split};
pub use start::initial_state;
pub use testing::{Mismatch, TestOptions, Verdict, test};
pub use values::Values;
