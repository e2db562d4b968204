//! Where a Jacobian has entries.

use std::ops::Range;

/// Where the entries of a sparse matrix are, row by row, with each row's columns ascending.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pattern {
    pub(super) starts: Vec<usize>,
    pub(super) columns: Vec<u32>,
}

impl Pattern {
    /// The number of entries.
    pub fn nonzeros(&self) -> usize {
        self.columns.len()
    }

    /// Where each row starts among the entries, and then their number.
    pub fn starts(&self) -> &[usize] {
        &self.starts
    }

    /// The column of each entry.
    pub fn columns(&self) -> &[u32] {
        &self.columns
    }

    /// The entries of one row.
    pub(super) fn row(&self, row: usize) -> Range<usize> {
        self.starts[row]..self.starts[row + 1]
    }
}
