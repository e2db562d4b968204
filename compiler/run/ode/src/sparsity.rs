//! Turns the compressed rows of a Jacobian into the compressed columns that faer factorises.

use crate::Pattern;
use faer::sparse::SymbolicSparseColMat;

/// A pattern by columns, with its whole diagonal.
pub struct Sparsity {
    pub columns: SymbolicSparseColMat<usize>,
    /// Where each entry of the rows goes.
    pub places: Vec<usize>,
    /// Where each entry of the diagonal is.
    pub diagonal: Vec<usize>,
}

/// An entry of the matrix. They sort by column, and then by row.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    column: usize,
    row: usize,
    /// Its position in the pattern. The diagonal is counted after the pattern's last.
    source: usize,
}

impl Sparsity {
    /// The rows may list their columns in any order, and more than once.
    pub fn new(pattern: &Pattern) -> Self {
        let size = pattern.row_start.len() - 1;
        let given = pattern.columns.len();
        let mut entries: Vec<_> = (0..size).map(|row| Entry { column: row, row, source: given + row }).collect();
        for (row, bounds) in pattern.row_start.windows(2).enumerate() {
            entries.extend((bounds[0]..bounds[1]).map(|source| Entry { column: pattern.columns[source], row, source }));
        }
        entries.sort_unstable();

        let mut starts = vec![0; size + 1];
        let mut rows = Vec::new();
        let mut places = vec![0; given + size];
        for same in entries.chunk_by(|a, b| a.column == b.column && a.row == b.row) {
            same.iter().for_each(|entry| places[entry.source] = rows.len());
            starts[same[0].column + 1] += 1;
            rows.push(same[0].row);
        }
        for column in 0..size {
            starts[column + 1] += starts[column];
        }
        let diagonal = places.split_off(given);
        Sparsity { columns: SymbolicSparseColMat::new_checked(size, size, starts, None, rows), places, diagonal }
    }
}
