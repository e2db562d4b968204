//! Gives values that could share a loop the same box.
//!
//! A flux in `x` needs one more column than the tile has, and a flux in `y` one more row. With both, the two are one
//! loop nest, as they are in the whole domain. The further cells are never used. They are added only where every read
//! stays within what the tile holds anyway.

use crate::demand::{Demand, Key, Part, Reach};
use crate::domain::Cuts;
use crate::emit::Held;
use esmc_tape::{Range, Shape, Tape};
use rustc_hash::FxHashMap;

/// The most cells that are added on one side.
const MAX_GROWTH: i64 = 4;

fn needed(part: &Part) -> Held {
    part.needs.iter().map(|need| Some(need.as_ref()?.cells)).collect()
}

/// For each part, the most stencils that lie between it and a result.
fn heights(demand: &Demand) -> FxHashMap<&Key, usize> {
    let mut heights = FxHashMap::default();
    for part in demand.parts.iter().rev() {
        let own: usize = *heights.entry(&part.key).or_default();
        for (key, reaches) in part.reads.values() {
            let mut steps = reaches.iter().flatten().flat_map(|reach| &reach.pieces).filter_map(|piece| piece.1);
            let height = heights.entry(key).or_default();
            *height = (own + usize::from(steps.any(|by| by != 0))).max(*height);
        }
    }
    heights
}

/// The cells that each part holds. `stored` gives those of a variable.
pub fn held_cells(
    tape: &Tape,
    demand: &Demand,
    roots: &[Key],
    stored: impl Fn(&Key) -> Option<Held>,
) -> FxHashMap<Key, Held> {
    let heights = heights(demand);
    let kind = |part: &Part| (heights[&part.key], tape[part.key.0].shape.clone(), part.key.1.clone());
    let mut hulls: FxHashMap<(usize, Shape, Cuts), Held> = FxHashMap::default();
    for part in demand.parts.iter().filter(|part| stored(&part.key).is_none()) {
        let hull = hulls.entry(kind(part)).or_insert_with(|| needed(part));
        hull.iter_mut()
            .flatten()
            .zip(needed(part).into_iter().flatten())
            .for_each(|(hull, own)| *hull = hull.hull(own));
    }
    let mut held = FxHashMap::default();
    for part in &demand.parts {
        // A result has the owned cells alone, and a cell that nothing uses must not fault.
        let fits = |hull: &&Held| part.fault.is_none() && can_hold(part, hull, &held) && !roots.contains(&part.key);
        let cells = stored(&part.key).or_else(|| hulls.get(&kind(part)).filter(fits).cloned());
        held.insert(part.key.clone(), cells.unwrap_or_else(|| needed(part)));
    }
    held
}

fn can_hold(part: &Part, cells: &Held, held: &FxHashMap<Key, Held>) -> bool {
    let is_near = |(wide, own): (&Range, Range)| own.lo - wide.lo <= MAX_GROWTH && wide.hi - own.hi <= MAX_GROWTH;
    let stays_inside = |(key, reaches): &(Key, Vec<Option<Reach>>)| {
        reaches.iter().flatten().zip(held[key].iter().flatten()).all(|(reach, source)| {
            let mut read = reach.pieces.iter().filter_map(|piece| cells[reach.axis].zip(piece.1));
            read.all(|(Range { lo, hi }, by)| source.covers(Range { lo: lo + by, hi: hi + by }))
        })
    };
    cells.iter().flatten().zip(needed(part).into_iter().flatten()).all(is_near) && part.reads.values().all(stays_inside)
}
