//! Passes from one tape to another. None changes a bit of any result.

mod faults;
mod number;
mod sites;

pub use faults::faults;
pub use sites::declare as declare_site;
pub(crate) use sites::span;

use crate::Tape;

/// Numbers statements, folds constants across them and drops what nothing needs.
pub fn optimise(tape: &Tape) -> Tape {
    number::prune(&number::number(tape)).verified_after("number", tape)
}
