//! Presents a [`Problem`] to diffsol, in a time that counts from the start of the segment.
//!
//! A local time lets the first steps after an event be far shorter than the spacing of floats at the model's time.

use crate::sparsity::Sparsity;
use crate::stiffness::Probe;
use crate::{Failure, Problem, Work, first_not_finite};
use diffsol::op::unit::UnitCallable;
use diffsol::{
    ConstantOp, FaerContext, FaerSparseMat, FaerVec, Matrix as _, NonLinearOp, NonLinearOpJacobian, OdeEquations,
    OdeEquationsRef, Op, Vector as _, VectorCommon,
};
use faer::sparse::SymbolicSparseColMat;
use std::cell::RefCell;

/// A derivative that fails the error test of any step, which is then shortened, and keeps the method's buffers finite.
const ABSURD: f64 = 1e100;

pub type Vector = FaerVec<f64>;
pub type Matrix = FaerSparseMat<f64>;

pub fn cells(vector: &Vector) -> &[f64] {
    vector.inner().col_as_slice(0)
}

pub fn cells_mut(vector: &mut Vector) -> &mut [f64] {
    vector.inner_mut().col_as_slice_mut(0)
}

/// What both diffsol's calls and the loop around them change.
pub struct Shared<'a> {
    pub problem: &'a mut dyn Problem,
    pub work: &'a mut Work,
    pub probe: Probe,
    /// The first thing that went wrong in a trial, since the last step.
    pub trouble: Option<Failure>,
}

impl Shared<'_> {
    /// The right-hand side, or [`ABSURD`] where it has no finite value.
    pub fn rhs(&mut self, t: f64, u: &[f64], du: &mut [f64]) {
        match self.evaluate(t, u, du) {
            Ok(()) => self.probe.record(u, du),
            Err(trouble) => {
                self.trouble.get_or_insert(trouble);
                du.fill(ABSURD);
            }
        }
    }

    fn evaluate(&mut self, t: f64, u: &[f64], du: &mut [f64]) -> Result<(), Failure> {
        let finite = |values: &[f64]| first_not_finite(values).map(Failure::NotFinite).map_or(Ok(()), Err);
        finite(u)?;
        self.work.rhs_calls += 1;
        if self.problem.rhs(t, u, du) { finite(du) } else { Err(Failure::Undefined) }
    }
}

pub struct Equations<'a> {
    pub shared: RefCell<Shared<'a>>,
    pub sparsity: Option<&'a Sparsity>,
    pub origin: f64,
    pub end: f64,
    pub initial: Vec<f64>,
    pub context: FaerContext,
}

impl Equations<'_> {
    /// The model's time. It never passes the end, beyond which the model may be undefined.
    pub fn time(&self, local: f64) -> f64 {
        (self.origin + local).min(self.end)
    }
}

impl Op for Equations<'_> {
    type T = f64;
    type V = Vector;
    type M = Matrix;
    type C = FaerContext;

    fn context(&self) -> &FaerContext {
        &self.context
    }

    fn nstates(&self) -> usize {
        self.initial.len()
    }

    fn nout(&self) -> usize {
        self.initial.len()
    }

    fn nparams(&self) -> usize {
        0
    }
}

impl NonLinearOp for Equations<'_> {
    fn call_inplace(&self, u: &Vector, local: f64, du: &mut Vector) {
        self.shared.borrow_mut().rhs(self.time(local), cells(u), cells_mut(du));
    }
}

impl NonLinearOpJacobian for Equations<'_> {
    fn jac_mul_inplace(&self, u: &Vector, local: f64, v: &Vector, product: &mut Vector) {
        self.jacobian(u, local).gemv(1.0, v, 0.0, product);
    }

    fn jacobian_sparsity(&self) -> Option<SymbolicSparseColMat<usize>> {
        self.sparsity.map(|sparsity| sparsity.columns.clone())
    }

    /// An entry with no finite value, such as the slope of a root at 0, is left out. The Jacobian only steers
    /// Newton's method, so that can slow a step and cannot change its result.
    fn jacobian_inplace(&self, u: &Vector, local: f64, matrix: &mut Matrix) {
        let (mut shared, entries) = (self.shared.borrow_mut(), matrix.inner_mut()[0].val_mut());
        let places = self.sparsity.map_or(&[][..], |sparsity| &sparsity.places);
        let mut values = vec![0.0; places.len()];
        entries.fill(0.0);
        shared.work.jacobians += 1;
        if shared.problem.jacobian(self.time(local), cells(u), &mut values) {
            for (&place, value) in places.iter().zip(values).filter(|(_, value)| value.is_finite()) {
                entries[place] += value;
            }
        }
    }
}

impl ConstantOp for &Equations<'_> {
    fn call_inplace(&self, _: f64, u: &mut Vector) {
        cells_mut(u).copy_from_slice(&self.initial);
    }
}

impl<'a, 'b> OdeEquationsRef<'a> for Equations<'b> {
    type Rhs = &'a Equations<'b>;
    type Init = &'a Equations<'b>;
    type Mass = UnitCallable<Matrix>;
    type Root = UnitCallable<Matrix>;
    type Out = UnitCallable<Matrix>;
    type Reset = UnitCallable<Matrix>;
}

impl OdeEquations for Equations<'_> {
    fn rhs(&self) -> &Self {
        self
    }

    fn init(&self) -> &Self {
        self
    }

    fn mass(&self) -> Option<UnitCallable<Matrix>> {
        None
    }

    fn set_params(&mut self, _: &Vector) {}

    fn get_params(&self, _: &mut Vector) {}
}
