//! The scheduler: from a tape to fused, vectorised loops.

pub mod ir;
mod target;

pub use target::Target;
