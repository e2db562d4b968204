//! The elementary functions of esmc, written once for every backend.
//!
//! Those at the top of this crate are straight-line code over a [`Machine`], with no branch and no table, so they
//! vectorise and give the same bits at every width. The rest are [`called`] for one number at a time.

mod angle;
pub mod called;
mod circular;
mod coefficients;
mod exponential;
mod hyperbolic;
mod logarithm;
mod machine;
mod power;
mod steps;

pub use angle::{acos, asin, atan, atan2};
pub use circular::{cos, sin, tan};
pub use exponential::exp;
pub use hyperbolic::tanh;
pub use logarithm::{log, log10};
pub use machine::{Circular, Machine, Scalar};
pub use power::pow;
