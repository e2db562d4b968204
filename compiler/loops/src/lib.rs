//! The scheduler: from a tape to fused, vectorised loops.

pub mod ir;
mod options;
mod parallel;
mod print;
mod survey;
mod target;
mod verify;

pub use options::{Options, Tuning};
pub use parallel::in_parallel;
pub use target::Target;
