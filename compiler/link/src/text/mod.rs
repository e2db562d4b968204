//! The generated text files.

pub mod fortran;
pub mod header;
pub mod manifest;
pub mod packages;
pub mod shim;

use crate::output::MARK;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The first words of each file.
fn banner() -> String {
    format!("{MARK} {VERSION}. Do not edit.")
}
