//! The scalar functions that kernels call.

/// Invokes a macro with the list of scalar functions, each written `name(operands)`.
///
/// A kernel calls each as `esmc_NAME`, on binary64 numbers and in the C convention. Whoever loads kernels defines those
/// symbols from this list, as the functions of `esmc_math::called` with the same names.
#[macro_export]
macro_rules! with_scalar_functions {
    ($receiver:ident) => {
        $receiver! {
            sin(x) cos(x) tan(x) sinh(x) cosh(x) asinh(x) acosh(x) atanh(x)
        }
    };
}
