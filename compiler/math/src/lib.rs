//! The elementary functions of esmc, written once for every backend.
//!
//! [`exp`], [`log`], [`log10`] and [`pow`] are straight-line code over a [`Machine`], with no branch
//! and no table, so they vectorise and give the same bits at every width. Each is within 1 ULP.
//! The other functions are scalar calls.

mod coefficients;
mod exponential;
mod library;
mod logarithm;
mod machine;
mod power;
mod steps;

pub use exponential::exp;
pub use library::*;
pub use logarithm::{log, log10};
pub use machine::{Machine, Scalar};
pub use power::pow;
