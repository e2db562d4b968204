//! The functions that compiled code calls.

/// A function that compiled code may import.
pub struct Symbol {
    /// Its name in C.
    pub name: &'static str,
    /// Where it is in this process.
    pub address: *const u8,
}

/// A Rust function in the C convention, with operands and a result of one type.
macro_rules! symbol {
    ($name:expr, $function:path, ($($operand:ident),*): $ty:ty) => {{
        extern "C" fn entry($($operand: $ty),*) -> $ty {
            $function($($operand),*)
        }
        Symbol { name: $name, address: entry as *const u8 }
    }};
}

macro_rules! scalar_symbols {
    ($($name:ident($($operand:ident),*))*) => {
        [$(symbol!(concat!("esmc_", stringify!($name)), esmc_math::called::$name, ($($operand),*): f64)),*]
    };
}

/// Every function that compiled code may import.
pub fn all() -> impl Iterator<Item = Symbol> {
    let scalar_functions = esmc_plan::with_scalar_functions!(scalar_symbols);
    // A code generator itself calls these on a CPU that lacks the instructions.
    let library_calls = [
        symbol!("fma", f64::mul_add, (a, b, c): f64),
        symbol!("fmaf", f32::mul_add, (a, b, c): f32),
        symbol!("floor", f64::floor, (x): f64),
        symbol!("floorf", f32::floor, (x): f32),
        symbol!("ceil", f64::ceil, (x): f64),
        symbol!("ceilf", f32::ceil, (x): f32),
    ];
    scalar_functions.into_iter().chain(library_calls)
}
