//! Takes a document or a circuit through every pass, to code in this process or to a library.
//!
//! A [`Document`] is a flat model with the means to read it again. [`Lowered`] is its tape, or a circuit's. From there
//! [`compile`], [`build`], [`emit`] and [`report`] all go through `passes`, which is the only list of them.

mod account;
mod adjoint;
mod build;
mod cache;
mod cell_derivatives;
mod cells;
mod circuit;
mod compile;
mod document;
mod emit;
mod error;
mod in_process;
mod integrator;
mod log;
mod lowered;
mod machines;
mod mlir;
mod options;
pub mod passes;
mod report;
mod request;
mod sensitivities;
mod shown;
mod sizing;
mod strands;
mod tiers;

pub use adjoint::{RatesAdjoint, RunAdjoint};
pub use build::{build, tile_notes};
pub use cells::{BlockTapes, CellIntegrator, FamilyBlocks, blocks, cell_integrator, products};
pub use circuit::CircuitFile;
pub use compile::{Executable, compile, compile_adapted, compile_completed};
pub use document::Document;
pub use emit::{Form, emit};
pub use error::{Error, ErrorKind, bug};
pub use esmc_derive::sensitivity_name;
pub use esmc_derive::{Jumps, Pullback};
pub use esmc_link::CMAKE_MODULE;
pub use integrator::{IntegratorTape, integrator, lane_integrator, members, trials};
pub use log::Log;
pub use lowered::Lowered;
pub use options::{Backend, BuildOptions, Cells, CompileOptions, LoadOptions, Precision, Tiles, UnitErrors};
pub use report::report;
pub use request::{Adapted, Keeping, Request};
pub use sensitivities::no_sensitivities;
pub use sizing::Sizing;
pub use strands::{Strand, strands};
