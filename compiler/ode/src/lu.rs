//! faer's sparse LU for diffsol. Unlike diffsol's own adapter, it fails the step on a singular matrix and does not panic.

use crate::equations::{Matrix, Vector, cells_mut};
use diffsol::{FaerContext, LaError, Matrix as _, MatrixCommon};
use diffsol_la::{LinearOp, LinearSolver};
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::linalg::lu::{LuRef, NumericLu, SymbolicLu, factorize_symbolic_lu};
use faer::{Conj, MatMut, Par};
use std::cell::RefCell;

/// The factors, once the pattern is known and if there is memory for them.
#[derive(Default)]
pub struct SparseLu(Option<Factors>);

struct Factors {
    matrix: Matrix,
    symbolic: SymbolicLu<usize>,
    numeric: NumericLu<usize, f64>,
    scratch: RefCell<MemBuffer>,
    valid: bool,
}

impl Factors {
    fn new(matrix: Matrix) -> Option<Self> {
        let symbolic = factorize_symbolic_lu(matrix.inner()[0].symbolic(), Default::default()).ok()?;
        let to_factorise = symbolic.factorize_numeric_lu_scratch::<f64>(Par::Seq, Default::default());
        let scratch = MemBuffer::try_new(to_factorise.or(symbolic.solve_in_place_scratch::<f64>(1, Par::Seq))).ok()?;
        Some(Factors { matrix, symbolic, numeric: NumericLu::new(), scratch: RefCell::new(scratch), valid: false })
    }

    fn factorise(&mut self) {
        let (matrix, stack) = (self.matrix.inner()[0].as_ref(), MemStack::new(self.scratch.get_mut()));
        let done = self.symbolic.factorize_numeric_lu(&mut self.numeric, matrix, Par::Seq, stack, Default::default());
        self.valid = done.is_ok();
    }
}

impl LinearSolver<Matrix> for SparseLu {
    fn set_sparsity<C: LinearOp<V = Vector, T = f64, M = Matrix, C = FaerContext>>(&mut self, op: &C) {
        self.0 = Factors::new(Matrix::new_from_sparsity(op.nrows(), op.ncols(), op.sparsity(), *op.context()));
    }

    fn set_linearisation<C: LinearOp<V = Vector, T = f64, M = Matrix, C = FaerContext>>(&mut self, op: &C) {
        if let Some(factors) = &mut self.0 {
            op.matrix_inplace(&mut factors.matrix);
            factors.factorise();
        }
    }

    fn solve_in_place(&self, b: &mut Vector) -> Result<(), LaError> {
        let factors = self.0.as_ref().filter(|factors| factors.valid);
        let factors = factors.ok_or_else(|| LaError::Other("the matrix has no factors".into()))?;
        let b = cells_mut(b);
        let rows = b.len();
        LuRef::new_unchecked(&factors.symbolic, &factors.numeric).solve_in_place_with_conj(
            Conj::No,
            MatMut::from_column_major_slice_mut(b, rows, 1),
            Par::Seq,
            MemStack::new(&mut factors.scratch.borrow_mut()),
        );
        Ok(())
    }

    fn solve_transpose_in_place(&self, _: &mut Vector) -> Result<(), LaError> {
        Err(LaError::Other("only adjoint equations solve with the transpose, and none are integrated".into()))
    }
}
