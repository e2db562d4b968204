//! The StableHLO backend: from a tape, before scheduling, to whole-array operations that XLA fuses by itself.
//!
//! An expression becomes a tensor with one dimension for each index that it depends on. A sweep, and a fold whose
//! bounds are computed, become `while` loops. So the program's size follows the tape's, and not the grid's.
//!
//! StableHLO keeps its last dimension fastest and the tape its first, so every shape here is the tape's, reversed.

mod arithmetic;
mod attributes;
mod elementary;
mod fold;
mod function;
mod indexing;
mod inputs;
mod join;
mod module;
mod pieces;
mod prepare;
mod read;
mod scope;
mod statement;
mod tables;
mod tensor;
mod writer;

pub use module::emit;
