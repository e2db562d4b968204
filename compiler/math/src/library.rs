//! The functions that come from the `libm` crate, which computes the same bits on every CPU.

pub use libm::{acos, asin, asinh, atan, atan2, atanh, cos, cosh, sin, sinh, tan, tanh};

/// The inverse hyperbolic cosine; NaN below 1.
pub fn acosh(x: f64) -> f64 {
    // `libm::acosh` returns a number for some large negative arguments, such as -7098.5.
    if x < 1.0 { f64::NAN } else { libm::acosh(x) }
}
