//! The list of what a library exports. In its text, `NAME` stands for the library's name.
//!
//! To add a function, give its C prototype to `Api::forward`, `Api::entry` or `Api::define`. It then appears in
//! the header, the Fortran module, the manifest and the list of exported symbols.

mod circuit;
mod common;
mod derivatives;
mod events;
mod exports;
mod integrator;
mod model;
mod prototype;
mod tiles;

pub(crate) use common::ABI_VERSION;
pub use exports::Api;
pub(crate) use exports::{Blob, Function};
pub(crate) use prototype::{Parameter, Prototype};
pub use tiles::{Cut, Halo, Width};
