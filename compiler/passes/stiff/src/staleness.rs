//! Whether the Jacobian at the start of a step still holds at its end.
//!
//! The estimate of the error is a solution with the step's matrix. Where a fast process ends within the step, that
//! matrix freezes the unknowns which it held, and damps their estimate as much. The last two stages show this at no
//! cost. Both evaluate the rates at the end, the solution of the first apart, so they give the true matrix times that
//! solution. The assumed matrix times it is the first one's right side.

use crate::layout::{Evaluation, Vector};
use esmc_derive::Algebra;
use esmc_tape::{CompareOp, Expr, Tape, UnaryOp};

/// The assumed product may be so many times the true one before the estimate is doubted.
const LEEWAY: f64 = 8.0;
/// A change of less than this part of an unknown is mostly rounding, and says nothing about the matrix.
const ROUNDING: f64 = 1e-15;

/// For each unknown, `assumed / found` is how many times too small its estimate is, if that is above 1.
pub struct Staleness {
    assumed: Vector,
    found: Vector,
}

/// One solved stage.
pub struct Solved {
    pub evaluation: Evaluation,
    pub side: Vector,
    pub solution: Vector,
}

impl Staleness {
    /// From the last stage but one, and the evaluation of the last. The matrix is `diagonal * I - J`.
    pub fn new(tape: &mut Tape, diagonal: Expr, stage: &Solved, last: &Evaluation) -> Self {
        let [zero, part, rounding] = [0.0, 1.0 / LEEWAY, ROUNDING].map(|number| tape.float(number));
        let assumed = Vector::zip([&stage.side, &stage.solution, &last.state], |parts| {
            let [side, change, size] = parts.map(|number| tape.unary(UnaryOp::Abs, number));
            let noise = tape.mul(rounding, size);
            let is_telling = tape.compare(CompareOp::Gt, change, noise);
            let assumed = tape.mul(part, side);
            tape.select(is_telling, assumed, zero)
        });
        let fall = Vector::zip([&stage.evaluation.rates, &last.rates], |[before, after]| tape.sub(before, after));
        let found = fall.plus_multiple(tape, diagonal, &stage.solution).map(|found| tape.unary(UnaryOp::Abs, found));
        Staleness { assumed, found }
    }

    /// The estimate with the damping undone.
    pub fn corrected(&self, tape: &mut Tape, error: &Vector) -> Vector {
        Vector::zip([error, &self.assumed, &self.found], |[error, assumed, found]| {
            let is_stale = tape.compare(CompareOp::Gt, assumed, found);
            let least = tape.float(f64::MIN_POSITIVE);
            let [scaled, divisor] = [tape.mul(error, assumed), tape.add(found, least)];
            let corrected = tape.div(scaled, divisor);
            tape.select(is_stale, corrected, error)
        })
    }

    /// Whether undoing the damping takes an estimate above what is allowed. This needs no division.
    pub fn hides_error(&self, tape: &mut Tape, error: &Vector, allowed: &Vector) -> Vector {
        Vector::zip([error, allowed, &self.assumed, &self.found], |[error, allowed, assumed, found]| {
            let is_stale = tape.compare(CompareOp::Gt, assumed, found);
            let size = tape.unary(UnaryOp::Abs, error);
            let [scaled, bound] = [tape.mul(size, assumed), tape.mul(allowed, found)];
            let is_large = tape.compare(CompareOp::Gt, scaled, bound);
            tape.and(is_stale, is_large)
        })
    }
}
