//! The order in which rows and columns are eliminated.

use crate::sparsity::Sparsity;

/// Where the pivot of each step of the elimination lies.
pub struct Order {
    /// The column of each step.
    pub columns: Vec<u32>,
    /// The step of each row.
    pub steps: Vec<u32>,
}

impl Order {
    /// Pivots on the diagonal, by approximate minimum degree. That leaves until last what meets many others, such as a
    /// mechanism's radicals. None if the matrix has too many entries to number.
    pub fn on_diagonal(sparsity: &Sparsity) -> Option<Order> {
        let starts: Vec<u32> = sparsity.starts.iter().map(|&start| start.try_into().ok()).collect::<Option<_>>()?;
        let (columns, steps, _) =
            amd::order(sparsity.size() as u32, &starts, &sparsity.rows, &Default::default()).ok()?;
        Some(Order { columns, steps })
    }
}
