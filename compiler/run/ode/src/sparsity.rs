//! Turns the compressed rows of a Jacobian into the compressed columns that are factorised.

use crate::Pattern;
use std::ops::Range;

/// A pattern by columns, with its whole diagonal. Each column's rows ascend.
pub struct Sparsity {
    /// Where each column starts in `rows`, and then their number.
    pub starts: Vec<usize>,
    pub rows: Vec<u32>,
    /// Where each entry of the pattern goes.
    pub places: Vec<usize>,
    /// Where each entry of the diagonal is.
    pub diagonal: Vec<usize>,
}

impl Sparsity {
    /// The rows may list their columns in any order, and more than once.
    pub fn new(pattern: &Pattern) -> Self {
        let size = pattern.row_start.len() - 1;
        let mut starts = vec![0; size + 1];
        for_each_entry(pattern, |_, column, is_new| starts[column + 1] += usize::from(is_new));
        for column in 0..size {
            starts[column + 1] += starts[column];
        }

        let mut rows = vec![0; starts[size]];
        let mut ends = starts.clone();
        let mut places = Vec::with_capacity(pattern.columns.len());
        let mut diagonal = Vec::with_capacity(size);
        for_each_entry(pattern, |row, column, is_new| {
            ends[column] += usize::from(is_new);
            let place = ends[column] - 1;
            rows[place] = row as u32;
            if diagonal.len() == row { diagonal.push(place) } else { places.push(place) }
        });
        Sparsity { starts, rows, places, diagonal }
    }

    pub fn size(&self) -> usize {
        self.diagonal.len()
    }

    /// The entries of a column.
    pub fn column(&self, column: usize) -> Range<usize> {
        self.starts[column]..self.starts[column + 1]
    }
}

/// Visits the diagonal of each row and then its entries, with the row, the column, and whether that place is new.
fn for_each_entry(pattern: &Pattern, mut visit: impl FnMut(usize, usize, bool)) {
    let mut last_rows = vec![usize::MAX; pattern.row_start.len()];
    for (row, bounds) in pattern.row_start.windows(2).enumerate() {
        for &column in [row].iter().chain(&pattern.columns[bounds[0]..bounds[1]]) {
            visit(row, column, std::mem::replace(&mut last_rows[column], row) != row);
        }
    }
}
