//! The numbers of the factors, and solutions with them.
//!
//! Each column of the matrix has multiples of earlier columns of L taken from it. A *panel* of four columns is worked on
//! side by side, and up to four earlier ones that have the same rows are taken together, so the innermost loop does
//! sixteen products for each row that it loads. Every entry still gets its terms one by one, in the order of the steps.

use super::order::Order;
use super::structure::Structure;
use crate::sparsity::Sparsity;
use std::ops::Range;

/// The columns of a panel.
const PANEL: usize = 4;
/// The most columns of a [`Block`].
const BLOCK: u32 = 4;
/// Smaller entries become 0. Fill decays with its distance in a grid, and subnormal products are very slow.
const NEGLIGIBLE: f64 = 1e-150;

pub struct Factors {
    pub order: Order,
    structure: Structure,
    /// For each panel, the columns before it that it needs.
    sources: Vec<Vec<Block>>,
    /// All columns.
    blocks: Vec<Block>,
    /// The entries of L, whose diagonal is 1.
    lower: Vec<f64>,
    upper: Vec<f64>,
    /// Those of the pivots.
    reciprocals: Vec<f64>,
    is_regular: bool,
}

/// Consecutive columns of L, each of which [continues](Structure::continues) in the next.
#[derive(Clone, Copy)]
struct Block {
    first: u32,
    width: u32,
}

impl Factors {
    /// Plans the factors, unless they have more than `most_entries` or there is no memory for them.
    pub fn new(sparsity: &Sparsity, order: Order, most_entries: usize) -> Option<Factors> {
        let structure = Structure::new(sparsity, &order, most_entries)?;
        let size = structure.size();
        let continues: Vec<bool> = (0..size).map(|column| structure.continues(column)).collect();
        Some(Factors {
            lower: zeros(structure.lower.entries())?,
            upper: zeros(structure.upper.entries())?,
            reciprocals: zeros(size)?,
            sources: panels(size).map(|panel| in_blocks(sources_of(&structure, panel), &continues)).collect(),
            blocks: in_blocks(0..size as u32, &continues),
            is_regular: false,
            order,
            structure,
        })
    }

    pub fn entries(&self) -> usize {
        self.structure.entries()
    }

    /// Whether the last factoring had a finite pivot other than 0 at each step.
    pub fn is_regular(&self) -> bool {
        self.is_regular
    }

    /// Factorises the matrix with these entries.
    pub fn compute(&mut self, sparsity: &Sparsity, entries: &[f64]) {
        self.is_regular = false;
        let mut work = vec![[0.0; PANEL]; sparsity.size()];
        for (number, panel) in panels(sparsity.size()).enumerate() {
            for (lane, step) in panel.clone().enumerate() {
                for entry in sparsity.column(self.order.columns[step] as usize) {
                    work[self.order.steps[sparsity.rows[entry] as usize] as usize][lane] = entries[entry];
                }
            }
            for &block in &self.sources[number] {
                self.eliminate(block, &mut work);
            }
            for (lane, step) in panel.enumerate() {
                if !self.store_column(step, lane, &mut work) {
                    return;
                }
                // The later columns of the panel need this one too.
                if work[step] != [0.0; PANEL] {
                    self.eliminate(Block { first: step as u32, width: 1 }, &mut work);
                }
            }
        }
        self.is_regular = true;
    }

    /// Moves a finished column out of its lane, which is left at 0. Returns `false` if it has no pivot.
    fn store_column(&mut self, step: usize, lane: usize, work: &mut [[f64; PANEL]]) -> bool {
        let reciprocal = std::mem::take(&mut work[step][lane]).recip();
        self.reciprocals[step] = reciprocal;
        let Structure { lower, upper } = &self.structure;
        for (triangle, values, factor) in [(upper, &mut self.upper, 1.0), (lower, &mut self.lower, reciprocal)] {
            for (stored, &row) in values[triangle.column(step)].iter_mut().zip(triangle.rows(step)) {
                let value = factor * std::mem::take(&mut work[row as usize][lane]);
                *stored = if value.abs() < NEGLIGIBLE { 0.0 } else { value };
            }
        }
        reciprocal.is_finite() && reciprocal != 0.0
    }

    /// Takes from each lane the multiples of a block's columns that its rows in the block call for.
    fn eliminate<const LANES: usize>(&self, block: Block, work: &mut [[f64; LANES]]) {
        let first = block.first as usize;
        match block.width {
            1 => self.eliminate_columns::<1, LANES>(first, work),
            2 => self.eliminate_columns::<2, LANES>(first, work),
            3 => self.eliminate_columns::<3, LANES>(first, work),
            _ => self.eliminate_columns::<{ BLOCK as usize }, LANES>(first, work),
        }
    }

    fn eliminate_columns<const WIDTH: usize, const LANES: usize>(&self, first: usize, work: &mut [[f64; LANES]]) {
        // Each column starts with the rows of the later ones' pivots, and all end with the same rows.
        let rows = self.structure.lower.rows(first + WIDTH - 1);
        let mut multiples = [[0.0; LANES]; WIDTH];
        let mut columns = [&self.lower[..0]; WIDTH];
        for k in 0..WIDTH {
            multiples[k] = work[first + k];
            let (within, below) = self.lower[self.structure.lower.column(first + k)].split_at(WIDTH - 1 - k);
            for (row, &entry) in (first + k + 1..).zip(within) {
                subtract(&mut work[row], entry, multiples[k]);
            }
            columns[k] = &below[..rows.len()];
        }
        for (position, &row) in rows.iter().enumerate() {
            let mut lanes = work[row as usize];
            for k in 0..WIDTH {
                subtract(&mut lanes, columns[k][position], multiples[k]);
            }
            work[row as usize] = lanes;
        }
    }

    /// Replaces the first rows of a right side by those of the solution. Its other rows are 0. `work` has all rows.
    pub fn solve(&self, side: &mut [f64], work: &mut [f64]) {
        for (row, &step) in self.order.steps.iter().enumerate() {
            work[step as usize] = side.get(row).copied().unwrap_or(0.0);
        }
        for &block in &self.blocks {
            self.eliminate::<1>(block, work.as_chunks_mut().0);
        }
        for (step, &column) in self.order.columns.iter().enumerate().rev() {
            let unknown = work[step] * self.reciprocals[step];
            let entries = &self.upper[self.structure.upper.column(step)];
            for (&row, entry) in self.structure.upper.rows(step).iter().zip(entries).rev() {
                work[row as usize] -= entry * unknown;
            }
            if let Some(element) = side.get_mut(column as usize) {
                *element = unknown;
            }
        }
    }
}

#[inline(always)]
fn subtract<const LANES: usize>(lanes: &mut [f64; LANES], entry: f64, multiples: [f64; LANES]) {
    for lane in 0..LANES {
        lanes[lane] -= entry * multiples[lane];
    }
}

fn zeros(len: usize) -> Option<Vec<f64>> {
    let mut zeros = Vec::new();
    zeros.try_reserve_exact(len).ok()?;
    zeros.resize(len, 0.0);
    Some(zeros)
}

fn panels(size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..size).step_by(PANEL).map(move |first| first..size.min(first + PANEL))
}

/// The rows above a panel in which any of its columns has an entry, ascending.
fn sources_of(structure: &Structure, panel: Range<usize>) -> Vec<u32> {
    let upper = panel.clone().flat_map(|column| structure.upper.rows(column));
    let mut rows: Vec<u32> = upper.copied().filter(|&row| (row as usize) < panel.start).collect();
    // This sort merges the runs that it finds.
    rows.sort();
    rows.dedup();
    rows
}

fn in_blocks(columns: impl IntoIterator<Item = u32>, continues: &[bool]) -> Vec<Block> {
    let mut blocks: Vec<Block> = Vec::new();
    for column in columns {
        match blocks.last_mut() {
            Some(last) if last.first + last.width == column && last.width < BLOCK && continues[column as usize - 1] => {
                last.width += 1;
            }
            _ => blocks.push(Block { first: column, width: 1 }),
        }
    }
    blocks
}
