//! Operator splitting: each step advances groups of components in turn, each with only its own terms of the rates.
//!
//! The whole model still leads the run. It reads the data, fires the events and is recorded, and the groups take their
//! inputs from it.
//!
//! | module | does |
//! |---|---|
//! | `terms` | gives each group its terms |
//! | `plan` | picks and compiles its solver |
//! | `turns` | takes the steps |
//! | `group` | takes one group through a turn, or back through it |
//! | `lanes`, `lanes_back` | do so for independent cells |
//! | `member` | does so for those of their states that read one another |
//! | `pieces`, `parabolas` | follow their coefficients in time |
//! | `strands` | does so for any other group |

mod group;
mod lanes;
mod lanes_back;
mod member;
mod parabolas;
mod pieces;
mod plan;
mod strands;
mod terms;
mod turns;

pub use group::{Group, GroupSolver, GroupSummary, Seats};
pub use plan::{Choices, Operator, Plan, Split};
pub use turns::simulate;
