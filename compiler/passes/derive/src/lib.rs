//! Differentiation, as passes that append statements to a tape.
//!
//! They run after the fault pass and before elementary functions are expanded, so every backend and every
//! optimisation applies to what they make. [`add_entries`] gives a model its derivative calls, and
//! [`adjoints`] differentiates within expressions, for a frontend that makes its own gradient.
//!
//! What is piecewise constant has the derivative zero: a comparison, `floor`, `sign`, a conversion to an integer. A
//! select, `min` and `max` have the derivative of the operand that they return, and the other contributes no NaN.
//! What has no derivative is a [`Refusal`], never a silent zero.
//!
//! | word | means |
//! |---|---|
//! | source | a value that a derivative is taken with respect to |
//! | gated | may be zero because an arm was not taken, so that a product with it must not become NaN |
//! | steep | may be infinite although every value is finite, as the slope of `sqrt` at 0 is |
//! | pullback | a call that gives the gradient of a weighted sum of some values |
//! | link | the dependence of a statement's cells on those of one read |
//! | band | the terms of the Jacobian that one expression gives over a nest of loops |

mod activity;
mod adjoint;
mod algebra;
mod entries;
mod folds;
mod forward;
mod invert;
mod jacobian;
mod jumps;
mod links;
mod nest;
mod partials;
mod pieces;
mod pullback;
mod refusal;
mod regroup;
mod reverse;
mod rhs;
mod rules;
mod saturation;
mod sensitivities;
mod sources;
mod store;
mod sums;
mod sweeps;
mod transpose;

pub use adjoint::adjoints;
pub use algebra::Algebra;
pub use entries::{Wanted, add_entries};
pub use jumps::{JumpCauses, Jumps, Watched, add_jumps, jump_causes};
pub use partials::{Partial, partials, wide_sums};
pub use pullback::{Pullback, Wrt, add_pullback, in_a_row, with_sums_named};
pub use refusal::Refusal;
pub use sensitivities::{add_sensitivities, sensitivity_name};
pub use sweeps::unswept;
