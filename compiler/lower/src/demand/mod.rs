//! The recursion of lowering: a cell of an expression reads a variable, whose equations are lowered cell by cell.
//!
//! [`Lowerer`] holds what that recursion has found. Its methods decide what to ask for and in which order, and leave
//! the arithmetic to [`build`](crate::build).
//!
//! | module | what is asked for |
//! |---|---|
//! | `variable`, `equation`, `recurrence` | the array of a variable, from its equations |
//! | `cell`, `index`, `layout`, `rate` | a cell of an expression, or of its derivative in time |
//! | `temporary` | an array that the document does not name |
//! | `function`, `geometry` | the operands of tables and polygons |
//! | `faq` | a reduction |
//!
//! `tasks`, `known_cells` and `sweep` are the types of its fields, and know nothing of it.

mod cell;
mod equation;
mod faq;
mod function;
mod geometry;
mod index;
mod known_cells;
mod layout;
mod lowerer;
mod rate;
mod recurrence;
mod sweep;
mod tasks;
mod temporary;
mod variable;

pub use lowerer::Lowerer;
