//! Turns the expressions that stand outside a model's equations into observed values of the model.
//!
//! A condition, an affect, a parameter's update or a test's reference becomes an unknown with an equation, and
//! `Pre(x)` becomes a parameter. They are then lowered, compiled and called like any other. Their names start with `$`.

pub(crate) mod added;
mod expose;
pub(crate) mod flags;
mod refuse;
mod saved;
mod states;

pub use added::{reader, reference};
pub use expose::expose;
pub use refuse::{refusals_for_host, refusals_for_run};
pub use states::has_states;
