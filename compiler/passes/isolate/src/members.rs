//! Parts a cell into members that do not read one another, and finds those that have the same equations.
//!
//! The species of a column mix by one law, with coefficients of their own. One short tape then serves them all, and each
//! takes the steps that it needs.

use crate::Family;
use crate::cell::{Cell, write};
use crate::coefficients::Layout;
use crate::expand::Expansion;
use esmc_tape::Tape;
use std::collections::HashMap;

/// A set of fewer unknowns would cost more to move into a lane than it could gain.
const FEWEST_UNKNOWNS: usize = 4;
/// Each kind is compiled.
const MOST_KINDS: usize = 16;

/// Some states of a cell, whose rates read none of its others.
#[derive(Clone, Debug)]
pub struct Member {
    /// Those states.
    pub family: Family,
    /// The position of its tape.
    pub kind: usize,
    /// For each of that tape's own coefficients, its row among the grid's.
    pub own: Vec<usize>,
    /// For each of its shared ones, its place among the grid's.
    pub shared: Vec<usize>,
}

/// The members, and the tape of each kind. `sets` are the independent sets of the family's states. Those that are like
/// no other make one member together.
pub fn part(
    expansion: &mut Expansion,
    family: &Family,
    layout: &Layout,
    sets: Vec<Vec<usize>>,
    is_amount: &[bool],
) -> (Vec<Member>, Vec<Tape>) {
    let mut cell_of = |states: Vec<usize>| {
        let part = Family { states, directions: family.directions.clone() };
        write(expansion, part, layout, is_amount)
    };
    let mut kinds = if sets.len() > 1 { alike(sets.into_iter().map(&mut cell_of)) } else { Vec::new() };
    kinds.retain(|cells| cells.len() > 1 && cells[0].unknowns() >= FEWEST_UNKNOWNS);
    kinds.truncate(MOST_KINDS - 1);

    let mut taken: Vec<usize> = kinds.iter().flatten().flat_map(|cell| &cell.member.family.states).copied().collect();
    taken.sort_unstable();
    let rest: Vec<usize> = family.states.iter().copied().filter(|state| taken.binary_search(state).is_err()).collect();
    if !rest.is_empty() {
        kinds.push(vec![cell_of(rest)]);
    }

    let mut members = Vec::new();
    let mut tapes = Vec::new();
    for (kind, cells) in kinds.into_iter().enumerate() {
        tapes.push(cells[0].tape.clone());
        members.extend(cells.into_iter().map(|cell| Member { kind, ..cell.member }));
    }
    (members, tapes)
}

/// The cells in lists that have one tape each, the longest first.
fn alike(cells: impl Iterator<Item = Cell>) -> Vec<Vec<Cell>> {
    let mut positions = HashMap::new();
    let mut kinds: Vec<Vec<Cell>> = Vec::new();
    for cell in cells {
        let position = *positions.entry(cell.tape.to_string()).or_insert(kinds.len());
        kinds.resize_with(kinds.len().max(position + 1), Vec::new);
        kinds[position].push(cell);
    }
    kinds.sort_by_key(|cells| std::cmp::Reverse(cells.len()));
    kinds
}
