//! Turns the compressed rows of a Jacobian into the compressed columns that faer factorises.

use crate::Pattern;
use faer::sparse::SymbolicSparseColMat;

/// A pattern by columns, and where each entry of the rows goes in it.
pub struct Sparsity {
    pub columns: SymbolicSparseColMat<usize>,
    pub places: Vec<usize>,
}

impl Sparsity {
    /// The rows may list their columns in any order, and more than once.
    pub fn new(pattern: &Pattern) -> Self {
        let size = pattern.row_start.len() - 1;
        let mut entries = Vec::with_capacity(pattern.columns.len());
        for (row, bounds) in pattern.row_start.windows(2).enumerate() {
            entries.extend((bounds[0]..bounds[1]).map(|entry| (pattern.columns[entry], row, entry)));
        }
        entries.sort_unstable();
        let (mut starts, mut rows, mut places) = (vec![0; size + 1], Vec::new(), vec![0; pattern.columns.len()]);
        for same in entries.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            same.iter().for_each(|&(_, _, entry)| places[entry] = rows.len());
            starts[same[0].0 + 1] += 1;
            rows.push(same[0].1);
        }
        for column in 0..size {
            starts[column + 1] += starts[column];
        }
        Sparsity { columns: SymbolicSparseColMat::new_checked(size, size, starts, None, rows), places }
    }
}
