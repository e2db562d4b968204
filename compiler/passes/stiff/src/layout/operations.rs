//! What a method is written in terms of.

use crate::buffer::{Filling, Writer};
use esmc_derive::Algebra;
use esmc_plan::lanes::Invocation;
use esmc_tape::{Expr, Node, Port, Tape};

/// A number for each unknown: an expression for each, or one for all that has the row as its index `i1`.
#[derive(Clone, PartialEq)]
pub struct Vector(pub(super) Vec<Expr>);

/// The rates at a state.
#[derive(Clone)]
pub struct Evaluation {
    pub state: Vector,
    pub rates: Vector,
    /// The first fault of the attempt so far.
    pub fault: Expr,
}

/// One of the [sums](crate::border) that are kept as unknowns, within an attempt.
pub struct Sum {
    /// The reciprocal of its pivot.
    pub pivot: Expr,
    /// Its part of the first stage's solution.
    pub change: Expr,
}

/// The operations of a Rosenbrock method that are not done element by element.
pub trait Layout {
    /// The number of each row.
    fn rows(&self, writer: &mut Writer) -> Vector;

    /// A condition for each row.
    fn flags(&self, writer: &mut Writer, flags: &[bool]) -> Vector;

    /// The rows of a buffer.
    fn vector(&self, writer: &mut Writer, port: Port) -> Vector {
        self.rows(writer).map(|row| writer.row_at(port, row))
    }

    /// The sum of the elements.
    fn sum(&self, writer: &mut Writer, terms: &Vector) -> Expr;

    /// The rates. `fault` is the first of the attempt before this evaluation.
    fn evaluate(&mut self, writer: &mut Writer, time: Expr, state: &Vector, fault: Expr) -> Evaluation;

    /// Factors `diagonal * I - J` at the start of the step, and gives the derivative of the rates in time, if any.
    fn factor(&mut self, writer: &mut Writer, time: Expr, diagonal: Expr) -> Option<Vector>;

    /// The reciprocal of each row's pivot in those factors.
    fn pivots(&self, writer: &mut Writer) -> Vector;

    /// The sums in those factors, once a stage has been solved.
    fn sums(&self, writer: &mut Writer) -> Vec<Sum>;

    /// Solves with those factors.
    fn solve(&mut self, writer: &mut Writer, side: &Vector) -> Vector;

    /// What writes a vector to a buffer.
    fn filling(&self, port: Port, vector: Vector) -> Filling;

    /// Ends an attempt by filling some buffers, and gives all its calls.
    fn finish(&mut self, writer: &mut Writer, fillings: &[Filling]) -> Vec<Invocation>;
}

impl Vector {
    pub fn map(&self, element: impl FnMut(Expr) -> Expr) -> Vector {
        Vector(self.0.iter().copied().map(element).collect())
    }

    pub fn zip<const N: usize>(vectors: [&Vector; N], mut element: impl FnMut([Expr; N]) -> Expr) -> Vector {
        Vector((0..vectors[0].0.len()).map(|row| element(vectors.map(|vector| vector.0[row]))).collect())
    }

    pub fn plus(&self, tape: &mut Tape, other: &Vector) -> Vector {
        Vector::zip([self, other], |[a, b]| tape.add(a, b))
    }

    /// With one rounding.
    pub fn plus_multiple(&self, tape: &mut Tape, factor: Expr, other: &Vector) -> Vector {
        Vector::zip([self, other], |[a, b]| tape.make(Node::Fma(factor, b, a)))
    }
}

/// The earlier of two faults of an attempt. The later may only be its consequence.
pub(super) fn first_fault(tape: &mut Tape, earlier: Expr, later: Expr) -> Expr {
    let is_fault = tape.test(earlier, esmc_tape::CompareOp::Lt, crate::system::FAULTLESS);
    tape.select(is_fault, earlier, later)
}
