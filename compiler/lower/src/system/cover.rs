//! Whether some boxes cover an array, and whether they overlap, in time that follows the boxes and not the cells.

use rustc_hash::FxHashMap;
use std::ops::Range;

/// The positions, from 0, along each axis.
pub type Block = Vec<Range<i64>>;

/// The subscripts, from 1, of a cell that no box holds.
pub type Gap = Option<Vec<i64>>;

/// What a survey found. A pair is an earlier and a later box, by their positions in the list.
#[derive(Debug, Default)]
pub struct Cover {
    pub gap: Gap,
    /// Two equal boxes.
    pub repeat: Option<(usize, usize)>,
    /// Two boxes that share a cell.
    pub overlap: Option<(usize, usize)>,
}

/// Surveys boxes within an array. One that is not known, `None`, may fill any gap.
pub fn survey(lens: &[i64], blocks: &[Option<&Block>]) -> Cover {
    let known = blocks.iter().enumerate().filter_map(|(k, block)| Some((k, (*block)?)));
    let known: Vec<(usize, &Block)> = known.filter(|(_, block)| block.iter().all(|span| !span.is_empty())).collect();
    let mut seen = FxHashMap::default();
    let repeat = known.iter().find_map(|&(k, block)| Some((seen.insert(block, k)?, k)));
    let mut cover = Cover { repeat, ..Cover::default() };
    if lens.iter().all(|&len| len > 0) {
        visit(lens, &known, &mut Vec::new(), &mut cover);
    }
    Cover { gap: cover.gap.filter(|_| blocks.iter().all(Option::is_some)), ..cover }
}

/// Cuts the next axis wherever a box starts or ends. `blocks` are those that hold `cell` along the axes before it.
fn visit(lens: &[i64], blocks: &[(usize, &Block)], cell: &mut Vec<i64>, cover: &mut Cover) {
    let axis = cell.len();
    if blocks.is_empty() {
        cover.gap.get_or_insert_with(|| (0..lens.len()).map(|k| cell.get(k).map_or(1, |at| at + 1)).collect());
        return;
    }
    let fills_rest = |(_, block): &(usize, &Block)| (axis..lens.len()).all(|k| block[k] == (0..lens[k]));
    if let Some(full) = blocks.iter().position(fills_rest) {
        let other = blocks
            .get(usize::from(full == 0))
            .map(|&(other, _)| (other.min(blocks[full].0), other.max(blocks[full].0)));
        cover.overlap = cover.overlap.or(other);
        return;
    }
    let ends = blocks.iter().flat_map(|(_, block)| [block[axis].start, block[axis].end]);
    let mut cuts: Vec<i64> = ends.chain([0, lens[axis]]).collect();
    cuts.sort_unstable();
    cuts.dedup();
    let mut slabs = vec![Vec::new(); cuts.len() - 1];
    for &(k, block) in blocks {
        let [first, end] = [block[axis].start, block[axis].end].map(|cut| cuts.partition_point(|&other| other < cut));
        slabs[first..end].iter_mut().for_each(|slab| slab.push((k, block)));
    }
    for (&start, slab) in cuts.iter().zip(&slabs) {
        cell.push(start);
        visit(lens, slab, cell, cover);
        cell.pop();
    }
}
