//! The functions that compiled code calls.

macro_rules! table {
    ($($symbol:expr => $function:path, ($($argument:ident),*): $ty:ty;)*) => {
        [$({
            extern "C" fn entry($($argument: $ty),*) -> $ty {
                $function($($argument),*)
            }
            ($symbol, entry as *const u8)
        }),*]
    };
}

/// Each symbol with its address. Cranelift itself calls the last six on a CPU that lacks the instructions.
pub(crate) fn all() -> impl Iterator<Item = (&'static str, *const u8)> {
    table! {
        "esmc_sin" => esmc_math::sin, (x): f64;
        "esmc_cos" => esmc_math::cos, (x): f64;
        "esmc_tan" => esmc_math::tan, (x): f64;
        "esmc_asin" => esmc_math::asin, (x): f64;
        "esmc_acos" => esmc_math::acos, (x): f64;
        "esmc_atan" => esmc_math::atan, (x): f64;
        "esmc_atan2" => esmc_math::atan2, (y, x): f64;
        "esmc_sinh" => esmc_math::sinh, (x): f64;
        "esmc_cosh" => esmc_math::cosh, (x): f64;
        "esmc_tanh" => esmc_math::tanh, (x): f64;
        "esmc_asinh" => esmc_math::asinh, (x): f64;
        "esmc_acosh" => esmc_math::acosh, (x): f64;
        "esmc_atanh" => esmc_math::atanh, (x): f64;
        "fma" => f64::mul_add, (a, b, c): f64;
        "fmaf" => f32::mul_add, (a, b, c): f32;
        "floor" => f64::floor, (x): f64;
        "floorf" => f32::floor, (x): f32;
        "ceil" => f64::ceil, (x): f64;
        "ceilf" => f32::ceil, (x): f32;
    }
    .into_iter()
}
