//! The scalar functions that a library's kernels call, under their C names.

macro_rules! export {
    ($($name:ident($($operand:ident),*))*) => {
        $(
            #[unsafe(export_name = concat!("esmc_", stringify!($name)))]
            extern "C" fn $name($($operand: f64),*) -> f64 {
                esmc_math::called::$name($($operand),*)
            }
        )*
    };
}

esmc_plan::with_scalar_functions!(export);
