//! The generated text files.

mod banner;
pub mod fortran;
pub mod header;
pub mod manifest;
pub mod packages;
pub mod shim;
