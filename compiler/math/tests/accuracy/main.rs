//! Every elementary function against arbitrary-precision arithmetic, and at its special values.

mod bounds;
mod reference;
mod special;

use esmc_math::Scalar;

fn exp(x: f64) -> f64 {
    esmc_math::exp(&mut Scalar, x)
}

fn log(x: f64) -> f64 {
    esmc_math::log(&mut Scalar, x)
}

fn log10(x: f64) -> f64 {
    esmc_math::log10(&mut Scalar, x)
}

fn pow(x: f64, y: f64) -> f64 {
    esmc_math::pow(&mut Scalar, x, y)
}
