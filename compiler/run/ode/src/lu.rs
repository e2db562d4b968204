//! Solves with `I - c J`, by faer's sparse LU.

use crate::Pattern;
use crate::sparsity::Sparsity;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::SparseColMatRef;
use faer::sparse::linalg::lu::{LuRef, NumericLu, SymbolicLu, factorize_symbolic_lu};
use faer::{Conj, MatMut, Par};
use std::cell::RefCell;

pub struct Lu {
    sparsity: Sparsity,
    /// The entries of `I - c J`, by columns.
    entries: Vec<f64>,
    /// What each row is multiplied by.
    scales: Vec<f64>,
    symbolic: SymbolicLu<usize>,
    numeric: NumericLu<usize, f64>,
    scratch: RefCell<MemBuffer>,
    /// The `c` of the factors, if there are any.
    pub factored: Option<f64>,
}

impl Lu {
    /// Plans the factors, if there is memory for them.
    pub fn new(pattern: &Pattern) -> Option<Self> {
        let sparsity = Sparsity::new(pattern);
        let symbolic = factorize_symbolic_lu(sparsity.columns.as_ref(), Default::default()).ok()?;
        let to_factorise = symbolic.factorize_numeric_lu_scratch::<f64>(Par::Seq, Default::default());
        let scratch = MemBuffer::try_new(to_factorise.or(symbolic.solve_in_place_scratch::<f64>(1, Par::Seq))).ok()?;
        Some(Lu {
            entries: vec![0.0; sparsity.columns.compute_nnz()],
            scales: Vec::new(),
            numeric: NumericLu::new(),
            scratch: RefCell::new(scratch),
            factored: None,
            sparsity,
            symbolic,
        })
    }

    /// Factorises, given the Jacobian in the order of its pattern. A singular matrix may leave no factors.
    ///
    /// An entry with no finite value, such as the slope of a root at 0, is left out. That can only slow a step.
    ///
    /// Each row is divided by about what its element is `allowed`. Otherwise the choice of pivots would mix the
    /// rounding of abundant species into traces that are thirty powers of ten below them.
    pub fn factorise(&mut self, c: f64, jacobian: &[f64], allowed: &[f64]) {
        self.entries.fill(0.0);
        self.sparsity.diagonal.iter().for_each(|&place| self.entries[place] = 1.0);
        for (&place, value) in self.sparsity.places.iter().zip(jacobian).filter(|(_, value)| value.is_finite()) {
            self.entries[place] -= c * value;
        }
        self.scales.clear();
        self.scales.extend(allowed.iter().map(|&allowed| power_of_two_below(allowed).recip()));
        for (entry, &row) in self.entries.iter_mut().zip(self.sparsity.columns.row_idx()) {
            *entry *= self.scales[row];
        }
        let matrix = SparseColMatRef::new(self.sparsity.columns.as_ref(), &self.entries);
        let stack = MemStack::new(self.scratch.get_mut());
        let done = self.symbolic.factorize_numeric_lu(&mut self.numeric, matrix, Par::Seq, stack, Default::default());
        self.factored = done.is_ok().then_some(c);
    }

    /// Replaces `b` by the solution. Without factors it stays as it is.
    pub fn solve(&self, b: &mut [f64]) {
        if self.factored.is_none() {
            return;
        }
        b.iter_mut().zip(&self.scales).for_each(|(value, scale)| *value *= scale);
        let rows = b.len();
        LuRef::new_unchecked(&self.symbolic, &self.numeric).solve_in_place_with_conj(
            Conj::No,
            MatMut::from_column_major_slice_mut(b, rows, 1),
            Par::Seq,
            MemStack::new(&mut self.scratch.borrow_mut()),
        );
    }
}

/// Scaling by it rounds nothing.
fn power_of_two_below(x: f64) -> f64 {
    f64::from_bits(x.to_bits() & f64::INFINITY.to_bits())
}
