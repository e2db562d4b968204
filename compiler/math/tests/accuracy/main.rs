//! Every elementary function against arbitrary-precision arithmetic, and at its special values.

mod bounds;
mod reference;
mod special;

use esmc_math::Scalar;

/// Each function of the crate's top, on the machine that computes at once.
macro_rules! on_numbers {
    ($($name:ident($($operand:ident),*))*) => {
        $(fn $name($($operand: f64),*) -> f64 {
            esmc_math::$name(&mut Scalar, $($operand),*)
        })*
    };
}

on_numbers! {
    exp(x) log(x) log10(x) pow(x, y) tanh(x)
    sin(x) cos(x) tan(x) asin(x) acos(x) atan(x) atan2(y, x)
}
