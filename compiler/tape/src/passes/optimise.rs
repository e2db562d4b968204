//! Simplifies a tape as a whole: merges equal statements, drops what nothing needs, and puts repeated scalar rules in
//! lanes.

use super::number::{number, prune};
use super::reroll::reroll;
use crate::Tape;

/// Numbers statements, folds constants across them, drops what nothing needs, and puts repeated scalar rules in lanes.
///
/// The tape should have been through [`faults`](super::faults()): a statement that still has a fault is never merged,
/// and keeps every rule out of lanes.
pub fn optimise(tape: &Tape) -> Tape {
    let simplified = simplify(tape);
    match reroll(&simplified) {
        // The scalars that the lanes replace are now dead, and rows may share their tables.
        Some(in_lanes) => simplify(&in_lanes),
        None => simplified,
    }
}

/// Folding can take away the last read of a statement, so pruning follows numbering.
fn simplify(tape: &Tape) -> Tape {
    let numbered = number(tape);
    prune(&numbered)
}
