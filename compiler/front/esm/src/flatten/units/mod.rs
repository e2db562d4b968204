//! Checks that the units of a document agree, in dimension and in scale.
//!
//! While equations, reactions and couplings are read, each leaves a claim about units. Once the model is whole:
//!
//! 1. `implied` adds the claims of events, updates and bounds.
//! 2. `declarations` reads every unit string.
//! 3. `groups` sorts the claims by the components that run together, and `tendencies` finds the `clock` of each group.
//! 4. `judge` tests each claim, with the units that `rules` infers for its expressions.
//! 5. `angles` refuses an angle that would reach a circular function in the wrong unit.
//!
//! What cannot be determined passes. Each step visits a node a fixed number of times for each group.

mod angles;
mod check;
mod clock;
mod declarations;
mod explain;
mod groups;
mod implied;
mod judge;
mod report;
mod rules;
mod tendencies;

pub use angles::Conversions;
pub use check::{CheckedUnits, check};
pub use implied::complete_claims;
