//! The elementary functions of esmc, written once for every backend.

mod machine;

pub use machine::{Machine, Scalar};
