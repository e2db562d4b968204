//! The cells that a tile holds of each value: those that are needed, and a few more where that lets values share a
//! loop.
//!
//! A flux in `x` needs one more column than the tile has, and a flux in `y` one more row. With both, the two are one
//! loop nest, as they are in the whole domain. The further cells are never used. They are added only where every read
//! stays within what the tile holds anyway.

use crate::domain::{Cuts, Domain};
use crate::need::{CutValue, Demand, Part, Reach, Read};
use esmc_tape::{Extent, Range, Shape, Tape};
use rustc_hash::FxHashMap;

/// The most cells that are added on one side.
const MAX_GROWTH: i64 = 4;

/// For each axis of an array, the cells that a tile holds of it, as a need counts them; none where it holds them all.
pub type Held = Vec<Option<Range>>;

/// The shape of the cells that a tile holds of an array.
pub fn held_shape(domain: &Domain, shape: &[Extent], cuts: &Cuts, held: &Held) -> Shape {
    let extent = |axis: usize| {
        let count = domain.directions[cuts[axis]?].count;
        let Range { lo, hi } = held[axis]?;
        Some(Extent { max: count.max + hi - lo, size: count.size.map(|(size, _)| (size, hi - lo)) })
    };
    (0..shape.len()).map(|axis| extent(axis).unwrap_or(shape[axis])).collect()
}

/// What parts have in common that would share a loop nest in the whole domain.
#[derive(PartialEq, Eq, Hash)]
struct Nest {
    /// The most stencils that lie between a part and a result.
    height: usize,
    shape: Shape,
    cuts: Cuts,
}

/// The cells that each part holds. `of_variable` gives those that the host's arrays decide.
pub fn held_cells(
    tape: &Tape,
    demand: &Demand,
    of_variable: impl Fn(&CutValue) -> Option<Held>,
) -> FxHashMap<CutValue, Held> {
    let heights = heights(demand);
    let nest = |part: &Part| Nest {
        height: heights[&part.of],
        shape: tape[part.of.value].shape.clone(),
        cuts: part.of.cuts.clone(),
    };

    // The least box that holds what all the computed parts of a nest need.
    let mut hulls: FxHashMap<Nest, Held> = FxHashMap::default();
    for part in demand.parts.iter().filter(|part| of_variable(&part.of).is_none()) {
        let hull = hulls.entry(nest(part)).or_insert_with(|| needed(part));
        for (hull, own) in hull.iter_mut().flatten().zip(needed(part).into_iter().flatten()) {
            *hull = hull.hull(own);
        }
    }

    // Operands first, since a part can grow only within what they hold.
    let mut held = FxHashMap::default();
    for part in &demand.parts {
        // A result has the owned cells alone, and a cell that nothing uses must not fault.
        let fits =
            |hull: &&Held| part.fault.is_none() && can_hold(part, hull, &held) && !demand.roots.contains(&part.of);
        let cells = of_variable(&part.of).or_else(|| hulls.get(&nest(part)).filter(fits).cloned());
        held.insert(part.of.clone(), cells.unwrap_or_else(|| needed(part)));
    }
    held
}

fn needed(part: &Part) -> Held {
    part.needs.iter().map(|need| Some(need.as_ref()?.cells)).collect()
}

/// The [height](Nest::height) of each part.
fn heights(demand: &Demand) -> FxHashMap<&CutValue, usize> {
    let mut heights = FxHashMap::default();
    for part in demand.parts.iter().rev() {
        let own: usize = *heights.entry(&part.of).or_default();
        for read in part.reads.values() {
            let is_stencil = read.reaches.iter().flatten().flat_map(Reach::distances).any(|distance| distance != 0);
            let height = heights.entry(&read.source).or_default();
            *height = (own + usize::from(is_stencil)).max(*height);
        }
    }
    heights
}

/// Whether these cells are only a few more than a part needs, and it reads nothing at them that is not held.
fn can_hold(part: &Part, cells: &Held, held: &FxHashMap<CutValue, Held>) -> bool {
    let is_near = |(wide, own): (&Range, Range)| own.lo - wide.lo <= MAX_GROWTH && wide.hi - own.hi <= MAX_GROWTH;
    let stays_inside = |read: &Read| {
        read.reaches.iter().flatten().zip(held[&read.source].iter().flatten()).all(|(reach, source)| {
            let Some(Range { lo, hi }) = cells[reach.axis] else { return true };
            reach.distances().all(|distance| source.covers(Range { lo: lo + distance, hi: hi + distance }))
        })
    };
    cells.iter().flatten().zip(needed(part).into_iter().flatten()).all(is_near) && part.reads.values().all(stays_inside)
}
