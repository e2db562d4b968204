//! One module for each command.

pub mod build;
pub mod check;
pub mod cmake;
pub mod emit;
pub mod eval;
pub mod gradient;
pub mod import;
pub mod report;
pub mod run;
pub mod test;
pub mod verify;
