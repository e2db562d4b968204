//! Passes from one tape to another. Only [`relax`] changes a bit of any result.
//!
//! None of them runs another: the driver holds their order, and verifies the tape between them.

mod expand;
mod fast_math;
mod faults;
mod number;
mod optimise;
mod reroll;
mod sites;

pub use expand::expand;
pub use fast_math::relax;
pub use faults::{Windows, faults, faults_in_windows};
pub use number::prune;
pub use optimise::optimise;
pub(crate) use sites::span;
pub use sites::{Window, declare_site};
