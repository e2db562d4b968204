//! The scheduler: from a tape to fused, vectorised loops.

pub mod ir;
mod options;
mod target;

pub use options::{Options, Tuning};
pub use target::Target;
