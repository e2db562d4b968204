//! Decodes and checks `.hwc` files, versions 1 to 3.
//!
//! A file is a header, the domain of each input, the positions of the outputs, a list of layers, and
//! a checksum. Values are numbered in order: the inputs, then each layer's results.

mod cells;
mod error;
mod file;
mod layer;
mod reader;

pub use error::DecodeError;
pub use file::{checksum, decode, is_circuit};
