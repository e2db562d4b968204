//! Compiles earth-system models to native code, in this process or as a library for C and Fortran.
//!
//! [`Model::load`] reads and checks a document. [`Model::compile`] gives code to run here, through an [`Instance`], and
//! [`Model::build`] writes `libNAME.so` and `NAME.h`. Every backend gives the same bits.
//!
//! ```
//! use esmc::{CompileOptions, LoadOptions, Model};
//!
//! let document = r#"{"esm": "1.0.0", "metadata": {"name": "decay"}, "models": {"M": {
//!     "variables": {"x": {"type": "unknown", "default": 8}, "k": {"type": "parameter", "default": -1}},
//!     "equations": [{"lhs": {"op": "D", "args": ["x"], "wrt": "t"}, "rhs": {"op": "*", "args": ["k", "x"]}}]}}}"#;
//! let model = Model::parse(document, &LoadOptions::default())?;
//! let mut instance = model.compile(&CompileOptions::default())?.instance()?;
//! instance.set_input("M.k", &[-0.5])?;
//! let (u, mut du) = (instance.initial_state()?, [0.0]);
//! instance.rhs(0.0, &u, &mut du)?;
//! assert_eq!(du, [-4.0]);
//! # Ok::<(), esmc::Error>(())
//! ```

mod build;
pub mod circuit;
mod compile;
mod derivatives;
mod emit;
mod error;
mod instance;
mod mlir;
mod model;
mod options;
mod pipeline;
mod report;
mod tiles;

pub use compile::Compiled;
pub use derivatives::Pattern;
pub use error::{Error, ErrorKind};
pub use instance::Instance;
pub use model::{Model, Variable};
pub use options::{Backend, BuildOptions, CompileOptions, LoadOptions, Precision, UnitErrors};
pub use tiles::{Cells, Tiles};

/// What the command line and the tests need. It is no part of the stable interface.
#[doc(hidden)]
pub mod internal {
    pub use crate::emit::{Form, emit};
    pub use crate::model::refuse_circuit;
    pub use crate::options::Passes;
    pub use crate::report::report;
    pub use crate::tiles::tile_notes;
    pub use esmc_link::CMAKE_MODULE;
}
