//! Operator splitting: each step advances groups of components in turn, each with only its own terms of the rates.
//!
//! The whole model still leads the run. It reads the data, fires the events and is recorded, and the groups take their
//! inputs from it.
//!
//! | module | does |
//! |---|---|
//! | `groups` | gives each group its terms |
//! | `plan` | picks and compiles its solver |
//! | `turns` | takes the steps |
//! | `lanes`, `parabolas` | advance independent cells, and follow their coefficients in time |
//! | `strands` | advances any other group |

mod groups;
mod lanes;
mod parabolas;
mod plan;
mod strands;
mod turns;

pub use plan::{Choices, Plan, Split};
pub use turns::{GroupSolver, GroupSummary, simulate};
