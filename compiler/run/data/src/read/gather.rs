//! Splits a choice of indices into boxes that are worth reading whole, and puts their cells in esmc's order.
//!
//! Files have the last index fastest, and esmc the first, so the copy out of a box is also a transposition.

use super::reader::{Block, Description};
use std::ops::Range;

/// Where a file has no chunks, it costs less to read this many unwanted cells than to start another read.
const CHEAP_GAP: usize = 4096;
/// Cells are transposed this many rows at a time, so that the lines which are being read stay in the cache.
const TILE: usize = 32;
/// A whole field is transposed this many columns at a time, which are a cache line of single precision.
const BAND: usize = 16;

/// The indices that are wanted along one dimension, counted from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pick {
    /// Consecutive ones.
    Span(Range<usize>),
    /// Any others, ascending.
    List(Vec<usize>),
}

impl Pick {
    /// Just this index.
    pub fn one(index: usize) -> Self {
        Pick::Span(index..index + 1)
    }

    /// How many indices it has.
    pub fn count(&self) -> usize {
        match self {
            Pick::Span(range) => range.len(),
            Pick::List(list) => list.len(),
        }
    }

    /// The index at a position.
    pub fn at(&self, position: usize) -> usize {
        match self {
            Pick::Span(range) => range.start + position,
            Pick::List(list) => list[position],
        }
    }
}

/// The positions of a pick whose indices are read together.
pub type Stretch = Range<usize>;

/// For each dimension, its pick in stretches. No pick is empty.
pub fn stretches(description: &Description, picks: &[Pick]) -> Vec<Vec<Stretch>> {
    let grain = |axis: usize| match &description.chunks {
        Some(chunks) => chunks[axis].max(1),
        None => {
            let inner = description.dimensions[axis + 1..].iter().map(|dimension| dimension.len);
            (CHEAP_GAP / inner.fold(1, usize::saturating_mul)).max(1)
        }
    };
    picks.iter().enumerate().map(|(axis, pick)| split(pick, grain(axis))).collect()
}

/// A stretch lies within one grain of indices, or has no gaps.
fn split(pick: &Pick, grain: usize) -> Vec<Stretch> {
    let Pick::List(list) = pick else { return std::iter::once(0..pick.count()).collect() };
    let mut stretches = Vec::new();
    let mut first = 0;
    for position in 1..list.len() {
        let is_same_grain = list[position] / grain == list[first] / grain;
        let has_no_gap = list[position] - list[first] == position - first;
        if !is_same_grain && !has_no_gap {
            stretches.push(first..position);
            first = position;
        }
    }
    stretches.push(first..list.len());
    stretches
}

/// Every way to take one range from each list, with the last list fastest.
pub fn combinations(lists: &[Vec<Range<usize>>]) -> impl Iterator<Item = Vec<Range<usize>>> {
    (0..lists.iter().map(Vec::len).product()).map(move |mut number: usize| {
        let mut chosen = vec![0..0; lists.len()];
        for (slot, list) in chosen.iter_mut().zip(lists).rev() {
            *slot = list[number % list.len()].clone();
            number /= list.len();
        }
        chosen
    })
}

/// The way along one dimension, from a box to the result.
struct Walk<'a> {
    pick: &'a Pick,
    stretch: Stretch,
    /// The box's first index.
    start: usize,
    stride_in_box: usize,
    stride_in_result: usize,
}

impl Walk<'_> {
    fn source(&self, position: usize) -> usize {
        (self.pick.at(position) - self.start) * self.stride_in_box
    }

    fn target(&self, position: usize) -> usize {
        position * self.stride_in_result
    }

    fn has_bands(&self) -> bool {
        matches!(self.pick, Pick::Span(range) if range.len() >= BAND) && self.stride_in_box == 1
    }

    fn tiles(&self) -> impl Iterator<Item = Stretch> {
        self.stretch.clone().step_by(TILE).map(|start| start..self.stretch.end.min(start + TILE))
    }
}

/// Copies some stretches of the picks from a block that covers `ranges` to their places among all picked cells, which
/// are empty before the first block.
pub fn scatter(block: &Block, ranges: &[Range<usize>], picks: &[Pick], stretches: &[Stretch], cells: &mut Vec<f64>) {
    let walk = |axis: usize| Walk {
        pick: &picks[axis],
        stretch: stretches[axis].clone(),
        start: ranges[axis].start,
        stride_in_box: ranges[axis + 1..].iter().map(Range::len).product(),
        stride_in_result: picks[..axis].iter().map(Pick::count).product(),
    };
    let (mut walks, mut long): (Vec<Walk>, Vec<Walk>) =
        (0..picks.len()).map(walk).partition(|walk| walk.stretch.len() == 1);
    let is_whole = stretches.iter().zip(picks).all(|(stretch, pick)| stretch.len() == pick.count());
    if let [others @ .., last] = &long[..]
        && is_whole
        && last.has_bands()
    {
        let rows = row_starts(walks.iter().chain(others), last.source(0));
        return match block {
            Block::Single(block) => append_columns(block, &rows, last.stretch.len(), cells),
            Block::Double(block) => append_columns(block, &rows, last.stretch.len(), cells),
        };
    }

    cells.resize(picks.iter().map(Pick::count).product(), 0.0);
    // The innermost two loops are along the axis that is dense in the result, and the one that is dense in the box.
    if long.len() > 2 {
        walks.extend(long.drain(1..long.len() - 1));
    }
    walks.append(&mut long);
    match block {
        Block::Single(block) => copy(&walks, block, cells),
        Block::Double(block) => copy(&walks, block, cells),
    }
}

/// Where in the box each row starts, with the first of the walks fastest.
fn row_starts<'a>(walks: impl Iterator<Item = &'a Walk<'a>>, first: usize) -> Vec<usize> {
    walks.fold(vec![first], |starts, walk| {
        let offsets = walk.stretch.clone().map(|at| walk.source(at));
        offsets.flat_map(|offset| starts.iter().map(move |start| start + offset)).collect()
    })
}

/// The usual case, of one box with long rows. It takes half the time of [`copy`], since the result is written once and
/// in order, and each band is packed so that it stays in the cache.
fn append_columns<T: Copy + Into<f64>>(block: &[T], rows: &[usize], width: usize, cells: &mut Vec<f64>) {
    let mut band: Vec<[T; BAND]> = Vec::with_capacity(rows.len());
    for done in (0..width).step_by(BAND) {
        // The last band overlaps the one before it.
        let start = done.min(width - BAND);
        band.clear();
        band.extend(rows.iter().map(|row| block[row + start..].first_chunk().expect("a row is within the box")));
        for column in done - start..BAND {
            cells.extend(band.iter().map(|row| row[column].into()));
        }
    }
}

fn copy<T: Copy + Into<f64>>(walks: &[Walk], block: &[T], cells: &mut [f64]) {
    match walks {
        [] => cells[0] = block[0].into(),
        [only] => only.stretch.clone().for_each(|at| cells[only.target(at)] = block[only.source(at)].into()),
        [first, last] if first.stride_in_result == 1 => transpose(first, last, block, cells),
        [outer, inner @ ..] => {
            for at in outer.stretch.clone() {
                copy(inner, &block[outer.source(at)..], &mut cells[outer.target(at)..]);
            }
        }
    }
}

/// `first` is dense in the result.
fn transpose<T: Copy + Into<f64>>(first: &Walk, last: &Walk, block: &[T], cells: &mut [f64]) {
    for rows in first.tiles() {
        let mut sources = [0; TILE];
        sources.iter_mut().zip(rows.clone()).for_each(|(source, row)| *source = first.source(row));
        for column in last.stretch.clone() {
            let from = &block[last.source(column)..];
            let to = &mut cells[last.target(column)..][rows.clone()];
            to.iter_mut().zip(&sources).for_each(|(cell, &source)| *cell = from[source].into());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stretch_stays_within_a_chunk_unless_it_has_no_gaps() {
        let rows = Pick::List(vec![1, 8, 10, 19, 28, 29, 30, 31, 33, 5000]);
        assert_eq!(split(&rows, 10), [0..2, 2..4, 4..8, 8..9, 9..10]);
    }

    #[test]
    fn cells_come_with_the_first_index_fastest_at_any_width() {
        // Each cell holds its own indices, as pairs of digits.
        let label = |indices: [usize; 4]| indices.iter().fold(0.0, |label, &index| 100.0 * label + index as f64);
        for width in [2, BAND - 1, BAND, 2 * BAND + 3] {
            let ranges = [4..7, 1..6, 2..5, 3..3 + width];
            let singles = ranges.clone().map(|range| range.map(|index| index..index + 1).collect());
            let block = combinations(&singles).map(|cell| label(std::array::from_fn(|axis| cell[axis].start)));
            let picks = [Pick::one(5), Pick::List(vec![1, 2, 5]), Pick::Span(2..5), Pick::Span(3..3 + width)];
            let stretches = picks.each_ref().map(|pick| 0..pick.count());
            let mut cells = Vec::new();
            scatter(&Block::Double(block.collect()), &ranges, &picks, &stretches, &mut cells);

            let expected = (0..9 * width).map(|at| label([5, [1, 2, 5][at % 3], 2 + at / 3 % 3, 3 + at / 9]));
            assert_eq!(cells, expected.collect::<Vec<_>>(), "{width}");
        }
    }
}
