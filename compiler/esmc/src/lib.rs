//! Compiles and runs earth-system models, in this process or as a library for C and Fortran.
//!
//! This program loads a model, sets a parameter, integrates it and reads the result. [`Model::load`] reads a file.
//!
//! ```
//! use esmc::{LoadOptions, Model, SolveOptions, Trajectory};
//!
//! let document = r#"{"esm": "1.0.0", "metadata": {"name": "decay"}, "models": {"M": {
//!     "variables": {"x": {"type": "unknown", "default": 8}, "k": {"type": "parameter", "default": -1}},
//!     "equations": [{"lhs": {"op": "D", "args": ["x"], "wrt": "t"}, "rhs": {"op": "*", "args": ["k", "x"]}}]}}}"#;
//! let model = Model::parse(document, &LoadOptions::default())?;
//!
//! let mut options = SolveOptions::default();
//! options.span = Some([0.0, 2.0]);
//! let mut solver = model.solver(&options)?;
//! solver.set("k", -0.5)?;
//!
//! let mut trajectory = Trajectory::default();
//! solver.run(&mut trajectory)?;
//! assert!((trajectory.last("x")?[0] - 8.0 / std::f64::consts::E).abs() < 1e-5);
//! # Ok::<(), esmc::Error>(())
//! ```
//!
//! | to | call |
//! |---|---|
//! | integrate, into memory or [files](output) | [`Model::solver`] |
//! | integrate many members that differ in some values | [`Solver::ensemble`] |
//! | differentiate a whole run | [`Solver::gradient`], [`Solver::linearise`] |
//! | advance many independent cells, as a transport model does its chemistry | [`Model::integrator`] |
//! | call the rates and their derivatives from an integrator of your own | [`Model::compile`] |
//! | write `libNAME.so` and `NAME.h` | [`Model::build`] |
//! | read data from other files, or from memory | [`DataOptions`] |
//! | evaluate at some points | [`Model::evaluate`] |
//! | run a document's own tests | [`Model::test`] |
//! | compare the backends, which all give the same bits | [`Model::verify`] |
//! | see what the compiler made | [`Model::emit`], [`Model::report`] |
//! | convert a mechanism of KPP or MUSICA | [`import`] |
//! | run a circuit | [`circuit`] |
//!
//! Options are structs: start from `default()` and set fields.

mod budget;
pub mod circuit;
mod compiled;
mod derivatives;
mod document;
pub mod files;
mod gradient;
pub mod import;
mod instance;
mod integrator;
mod members;
pub mod messages;
mod model;
pub mod output;
mod points;
mod variable;
pub mod verify;

pub use budget::write_budgets;
pub use compiled::Compiled;
pub use document::Document;
pub use esmc_data::read::{Arrays, Download};
pub use esmc_data::{Budget, BudgetTerm};
pub use esmc_driver::{
    Backend, BuildOptions, CMAKE_MODULE, Cells, CompileOptions, Error, ErrorKind, Form, LoadOptions, Precision, Tiles,
    UnitErrors,
};
pub use esmc_runtime::MAX_THREADS;
pub use esmc_solve::{AxisLabels, Ensemble, Members, Watch, units_differ};
pub use esmc_solve::{
    Data, DataOptions, EvalOptions, Evaluation, Execution, Field, GroupSolver, GroupSummary, Integration, Jacobian,
    Method, Mismatch, Pattern, Point, Sink, SolveOptions, Solver, Split, Summary, TestOptions, Times, Trajectory,
    Values, Verdict, Work,
};
pub use esmc_solve::{Gradient, Linearised, Slope, SlopeKind};
pub use gradient::draw_gradient;
pub use instance::Instance;
pub use integrator::{CellOutcome, CellRecord, Integrator, IntegratorOptions};
pub use model::Model;
pub use variable::Variable;
