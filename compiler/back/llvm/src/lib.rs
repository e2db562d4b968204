//! The LLVM backend: from loops to position-independent object files, and from those to code in this process.
//!
//! It translates one operation at a time and decides nothing about loops, lanes or memory. No operation carries a
//! fast-math flag. The objects call the runtime's `esmc_*` functions and, on a CPU that lacks the instructions, the C
//! library's `fma`, `floor` and `ceil`, whose results IEEE 754 fixes.

mod arithmetic;
mod caches;
mod cpu;
mod emit;
mod error;
mod function;
mod load;
mod machine;
mod memory;

pub use emit::{Translation, table_symbol};
pub use error::Error;
pub use function::forward;
pub use load::Loaded;
pub use machine::Machine;
