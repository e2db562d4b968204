//! Turns compiled kernels into a library, with its header and the files by which a host's build finds it.
//!
//! A library is the kernels' objects, the runtime, and a small generated C file that holds the plan and defines the
//! `NAME_*` functions. Those are listed once, in an [`Api`], from which the header and the Fortran module follow too.
//! This crate knows nothing of how kernels are compiled.

mod api;
mod escape;
mod files;
mod library;
mod name;
mod output;
mod reserved;
mod text;
mod toolchain;

pub use api::{Api, Cut, Halo, Width};
pub use library::{Integrator, Library, Variant};
pub use name::Name;
pub use output::{File, install};
pub use text::packages::{CMAKE_MODULE, depfile};
pub use toolchain::{Linkage, Toolchain};
