//! The scalar functions that kernels call, under their C names.

macro_rules! functions {
    ($($name:ident($($operand:ident),*))*) => {
        $(
            #[unsafe(export_name = concat!("esmc_", stringify!($name)))]
            extern "C" fn $name($($operand: f64),*) -> f64 {
                esmc_math::$name($($operand),*)
            }
        )*
    };
}

functions! {
    sin(x) cos(x) tan(x) asin(x) acos(x) atan(x) atan2(y, x) sinh(x) cosh(x) tanh(x) asinh(x) acosh(x) atanh(x)
}
