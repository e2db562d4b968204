//! Reads as much of free-form Fortran as rate laws are written in.
//!
//! A real file holds much else. A statement that is not understood is therefore kept as a refusal, and is an error
//! only if a rate comes to need it.

mod declarations;
mod intrinsics;
mod program;
mod statements;
mod terms;
mod tokens;
mod value;

pub use declarations::{Declaration, Type};
pub use intrinsics::Intrinsic;
pub use program::{Procedure, Program};
pub use statements::{Action, Statement};
pub use terms::{Form, Name, Term, expression};
pub use value::Value;
