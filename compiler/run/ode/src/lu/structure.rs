//! Where the factors have entries, for pivots that are given.
//!
//! A column of the factors has the rows of the matrix's column, and with each row `k` above the diagonal also those of
//! L's column `k` (Gilbert and Peierls). Where L's column `k` has the row `j` and U's column `j` the row `k`, the rows
//! of `k` below `j` are all in `j` too, and need not be followed again (Eisenstat and Liu). So finding the structure
//! takes about as long as writing it down.

use super::order::Order;
use crate::sparsity::Sparsity;
use std::ops::Range;

/// Rows and columns are numbered by their steps. The diagonal is in neither part.
pub struct Structure {
    pub lower: Triangle,
    pub upper: Triangle,
}

/// One factor, by columns. Each has its own lists, so that a solution reads straight through them.
pub struct Triangle {
    /// Where each column starts in `rows`, and then their number.
    starts: Vec<usize>,
    /// Ascending within a column.
    rows: Vec<u32>,
}

impl Structure {
    /// None if there are more than `most_entries`, or than memory holds.
    pub fn new(sparsity: &Sparsity, order: &Order, most_entries: usize) -> Option<Structure> {
        let empty = || Triangle { starts: vec![0], rows: Vec::new() };
        let mut structure = Structure { lower: empty(), upper: empty() };
        // For each column of L, the entries that must still be followed.
        let mut followed: Vec<Range<usize>> = Vec::new();
        let mut last_columns = vec![u32::MAX; sparsity.size()];
        let mut found: Vec<u32> = Vec::new();
        for (step, &column) in (0..).zip(&order.columns) {
            last_columns[step as usize] = step;
            let mut is_new = |&row: &u32| std::mem::replace(&mut last_columns[row as usize], step) != step;
            let given = sparsity.rows[sparsity.column(column as usize)].iter().map(|&row| order.steps[row as usize]);
            found.clear();
            found.extend(given.filter(&mut is_new));
            let mut next = 0;
            while let Some(&row) = found.get(next) {
                next += 1;
                let Some(entries) = followed.get_mut(row as usize) else { continue };
                let below = &structure.lower.rows[entries.clone()];
                found.extend(below.iter().copied().filter(&mut is_new));
                if let Ok(position) = below.binary_search(&step) {
                    entries.end = entries.start + position + 1;
                }
            }

            found.sort_unstable();
            let (above, below) = found.split_at(found.partition_point(|&row| row < step));
            structure.upper.push_column(above)?;
            structure.lower.push_column(below)?;
            if structure.entries() > most_entries {
                return None;
            }
            followed.push(structure.lower.column(step as usize));
        }
        Some(structure)
    }

    pub fn size(&self) -> usize {
        self.lower.starts.len() - 1
    }

    /// Those of both factors, with the pivots.
    pub fn entries(&self) -> usize {
        self.lower.entries() + self.upper.entries() + self.size()
    }

    /// Whether a column of L has the next one's pivot and then just that one's rows, so that the two form a block.
    pub fn continues(&self, column: usize) -> bool {
        let next = column + 1;
        matches!(self.lower.rows(column), [first, rest @ ..] if *first as usize == next && rest == self.lower.rows(next))
    }

    /// The products of one factoring.
    pub fn products(&self) -> usize {
        self.upper.rows.iter().map(|&row| self.lower.column(row as usize).len()).sum()
    }
}

impl Triangle {
    fn push_column(&mut self, rows: &[u32]) -> Option<()> {
        self.rows.try_reserve(rows.len()).ok()?;
        self.rows.extend_from_slice(rows);
        self.starts.push(self.rows.len());
        Some(())
    }

    pub fn entries(&self) -> usize {
        self.rows.len()
    }

    /// The entries of a column.
    #[inline]
    pub fn column(&self, column: usize) -> Range<usize> {
        self.starts[column]..self.starts[column + 1]
    }

    /// Their rows.
    #[inline]
    pub fn rows(&self, column: usize) -> &[u32] {
        &self.rows[self.column(column)]
    }
}
