//! Differentiation, as passes that append statements to a tape.
//!
//! They run after the fault pass and before elementary functions are expanded, so every backend and every
//! optimisation applies to what they make. [`add_entries`] gives a model its derivative calls. [`forward`] and
//! [`reverse`] differentiate any values with respect to any others, and [`adjoints`] does so within expressions.
//!
//! What is piecewise constant has the derivative zero: a comparison, `floor`, `sign`, a conversion to an integer. A
//! select, `min` and `max` have the derivative of the operand that they return, and the other contributes no NaN.

mod activity;
mod adjoint;
mod algebra;
mod entries;
mod folds;
mod forward;
mod invert;
mod jacobian;
mod links;
mod loops;
mod pieces;
mod reverse;
mod rules;
mod saturation;
mod transpose;

pub use activity::Refusal;
pub use adjoint::adjoints;
pub use entries::{Wanted, add_entries};
pub use forward::forward;
pub use reverse::reverse;
