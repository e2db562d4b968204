//! What a chemist asks of a run: the rate of a reaction, a factor on it, and the budget of a species.
//!
//! Each is added to a copy of the flat model as ordinary variables and equations, so a run that asks for none is
//! compiled as if they did not exist.

mod budget;
mod caption;
mod rates;

pub use budget::{Account, Contributor, add_budget};
pub use caption::caption;
pub use rates::{Quantity, add_rate, add_scales};
