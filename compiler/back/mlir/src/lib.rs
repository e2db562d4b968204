//! The MLIR backend: from loops to the dialects `func`, `scf`, `arith`, `math`, `vector` and `memref`, and on to LLVM.
//!
//! Like the other native backends it translates one operation at a time, and repeats none of the scheduler's
//! decisions. Each function takes one `memref` for each memory and element type that it uses, then `begin` and `end`.

#![cfg(feature = "mlir")]

mod arithmetic;
mod buffers;
mod function;
mod lower;
mod memory;
mod session;
mod types;

pub use lower::Mlir;
pub use session::text;
