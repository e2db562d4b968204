//! The functions that kernels call, on one number at a time. Those of the `libm` crate give the same bits on every CPU.

use crate::Scalar;

pub use libm::{asinh, atanh, cosh, sinh};

/// The inverse hyperbolic cosine; NaN below 1.
pub fn acosh(x: f64) -> f64 {
    // `libm::acosh` returns a number for some large negative arguments, such as -7098.5.
    if x < 1.0 { f64::NAN } else { libm::acosh(x) }
}

/// The sine. A kernel calls it only for a huge argument.
pub fn sin(x: f64) -> f64 {
    crate::sin(&mut Scalar, x)
}

/// The cosine, likewise.
pub fn cos(x: f64) -> f64 {
    crate::cos(&mut Scalar, x)
}

/// The tangent, likewise.
pub fn tan(x: f64) -> f64 {
    crate::tan(&mut Scalar, x)
}
