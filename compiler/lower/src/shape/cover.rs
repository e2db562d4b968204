//! Whether some boxes cover an array, and whether they overlap, in time that follows the boxes and not the cells.

use rustc_hash::FxHashMap;
use std::ops::Range;

/// The positions of a box along each axis.
pub type Block = Vec<Range<i64>>;

/// What a survey found.
#[derive(Debug, Default)]
pub struct Cover {
    /// The subscripts of a cell that no box holds.
    pub gap: Option<Vec<i64>>,
    /// Two equal boxes.
    pub repeat: Option<Clash>,
    /// Two boxes that share a cell.
    pub overlap: Option<Clash>,
}

/// Two boxes, by their positions in the list.
#[derive(Clone, Copy, Debug)]
pub struct Clash {
    pub earlier: usize,
    pub later: usize,
}

/// A box with its position in the list.
#[derive(Clone, Copy)]
struct Listed<'a> {
    number: usize,
    block: &'a Block,
}

/// Surveys boxes within an array. One that is not known, `None`, may fill any gap.
pub fn survey(lens: &[i64], blocks: &[Option<&Block>]) -> Cover {
    let known = (0..blocks.len()).filter_map(|number| Some(Listed { number, block: blocks[number]? }));
    let filled: Vec<Listed> = known.filter(|listed| listed.block.iter().all(|span| !span.is_empty())).collect();

    let mut cover = Cover { repeat: first_repeat(&filled), ..Cover::default() };
    if lens.iter().all(|&len| len > 0) {
        visit(lens, &filled, &mut Vec::new(), &mut cover);
    }
    if blocks.contains(&None) {
        cover.gap = None;
    }
    cover
}

fn first_repeat(boxes: &[Listed]) -> Option<Clash> {
    let mut seen = FxHashMap::default();
    boxes
        .iter()
        .find_map(|&Listed { number, block }| Some(Clash { earlier: seen.insert(block, number)?, later: number }))
}

/// Cuts the next axis wherever a box starts or ends. `boxes` are those that hold `cell` along the axes before it.
fn visit(lens: &[i64], boxes: &[Listed], cell: &mut Vec<i64>, cover: &mut Cover) {
    let axis = cell.len();
    if boxes.is_empty() {
        cover.gap.get_or_insert_with(|| (0..lens.len()).map(|k| cell.get(k).map_or(1, |at| at + 1)).collect());
        return;
    }

    // A box that fills all further axes leaves no gap, and overlaps any other.
    let fills_rest = |listed: &&Listed| (axis..lens.len()).all(|k| listed.block[k] == (0..lens[k]));
    if let Some(full) = boxes.iter().find(fills_rest) {
        if let Some(other) = boxes.iter().find(|other| other.number != full.number) {
            let clash = Clash { earlier: other.number.min(full.number), later: other.number.max(full.number) };
            cover.overlap.get_or_insert(clash);
        }
        return;
    }

    let ends = |listed: &Listed| [listed.block[axis].start, listed.block[axis].end];
    let mut cuts: Vec<i64> = boxes.iter().flat_map(ends).chain([0, lens[axis]]).collect();
    cuts.sort_unstable();
    cuts.dedup();

    let mut slabs = vec![Vec::new(); cuts.len() - 1];
    for listed in boxes {
        let [first, end] = ends(listed).map(|cut| cuts.partition_point(|&other| other < cut));
        slabs[first..end].iter_mut().for_each(|slab| slab.push(*listed));
    }
    for (&start, slab) in cuts.iter().zip(&slabs) {
        cell.push(start);
        visit(lens, slab, cell, cover);
        cell.pop();
    }
}
