//! Fusion, from the finest to the coarsest.
//!
//! 1. [`inline`]: a value that is cheap or read once is computed where it is read.
//! 2. [`stages`]: statements over one box that read one another cell by cell share a loop nest.
//! 3. [`groups`]: loop nests advance together along an axis, through blocks or rolling rows.
//! 4. [`outline`]: a body that has grown too long is cut into parts again.

mod groups;
mod inline;
mod outline;
mod shift;
mod siblings;
mod stage;
mod stages;

pub use groups::{Frame, Group, Member};
pub use stage::{Stage, Work, Write};

use crate::Tuning;
use crate::sections::Section;
use esmc_tape::{Tape, Value};
use rustc_hash::FxHashSet;

/// A section after fusion.
pub struct Fused {
    /// One for each step, in order.
    pub groups: Vec<Group>,
    /// The values that are never stored.
    pub dissolved: Vec<Value>,
}

/// Turns the statements of a section into groups of stages.
pub fn fuse(tape: &mut Tape, section: &Section, tuning: &Tuning) -> Fused {
    let siblings = siblings::find(tape, section);
    let definitions = inline::inline(tape, section, &siblings, tuning);
    let stages = stages::form(tape, definitions, &section.results, &siblings);
    let stored: FxHashSet<Value> = stages.iter().flat_map(Stage::values).collect();
    let dissolved = section.members.iter().copied().filter(|value| !stored.contains(value)).collect();
    let mut groups = groups::form(tape, stages, section, tuning);
    for group in &mut groups {
        outline::outline(tape, group, tuning);
    }
    Fused { groups, dissolved }
}
