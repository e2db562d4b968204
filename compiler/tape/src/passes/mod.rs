//! Passes from one tape to another. Only [`relax`] changes a bit of any result. The driver lists their order.

mod expand;
mod fast_math;
mod faults;
mod number;
mod reroll;
mod sites;

pub use expand::expand;
pub use fast_math::relax;
pub use faults::{Window, Windows, faults, faults_in_windows};
pub use sites::declare as declare_site;
pub(crate) use sites::span;

use crate::Tape;

/// Numbers statements, folds constants across them and drops what nothing needs, and puts repeated scalar rules in
/// lanes.
pub fn optimise(tape: &Tape) -> Tape {
    let numbered = number::prune(&number::number(tape)).verified_after("number", tape);
    let Some(rolled) = reroll::reroll(&numbered) else { return numbered };
    number::prune(&number::number(&rolled)).verified_after("reroll", &numbered)
}
