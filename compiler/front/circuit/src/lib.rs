//! The circuit frontend: decodes the `.hwc` files of handwired-rs and lowers them onto the tape.
//!
//! A circuit maps a record of binary32 cells to another. Its tape has one run-time size, the number of records, and
//! every statement runs along that axis alone, so the scheduler gives each record a lane.

mod bounds;
pub mod csv;
mod graph;
mod hwc;
mod lower;
mod sample;

pub use graph::{Circuit, Intent};
pub use hwc::{DecodeError, checksum, decode, is_circuit};
pub use lower::{Calls, lower};
pub use sample::{first_difference, sample};
