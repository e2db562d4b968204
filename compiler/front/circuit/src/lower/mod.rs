//! Lowers a circuit to a tape whose statements run over records.
//!
//! | module | job |
//! |---|---|
//! | `lanes` | the tape, and expressions in one record |
//! | `table` | table reads |
//! | `value` | the expression of each node |
//! | `check` | the condition that a record is in the circuit's domain |
//! | `changes` | how each node changes with the inputs |
//! | `calls` | the calls that give the outputs and the gradients |

mod calls;
mod changes;
mod check;
mod lanes;
mod table;
mod value;

pub use calls::{Calls, lower};
