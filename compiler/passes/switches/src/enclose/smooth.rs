//! The operations that are smooth, by the chain rule on intervals.
//!
//! A narrow bump has no switch, but it has a peak. So a function is marked at its own peaks, and an operation
//! on two moving operands wherever its slope may change sign.

use super::{Encloser, Enclosure};
use crate::interval::{ANYWHERE, Interval, POSITIVE};
use crate::number::{HUGE, Test};
use esmc_plan::switches::Feature;
use esmc_tape::{BinaryOp, UnaryOp};
use std::f64::consts::{FRAC_PI_2, LN_10, PI};

/// A result with these bounds, given each operand and bounds on the derivative with respect to it.
pub fn chain<'t>(range: Interval<'t>, operands: &[(Enclosure<'t>, Interval<'t>)]) -> Enclosure<'t> {
    operands.iter().fold(Enclosure::within(range), |so_far, &(operand, derivative)| Enclosure {
        range,
        slope: so_far.slope + derivative * operand.slope,
        jump: so_far.jump + derivative.magnitude() * operand.jump,
        mark: so_far.mark.or_more(operand.mark),
    })
}

impl<'t> Encloser<'t> {
    /// Marks a result wherever it may turn.
    pub(super) fn turning(&self, result: Enclosure<'t>) -> Enclosure<'t> {
        Enclosure { mark: result.mark.or_more(result.slope.changes_sign().gate(self.mark(Feature::Balance))), ..result }
    }

    /// Marks a function of a moving operand where `sign` may change its sign.
    fn turning_with(&self, sign: Interval<'t>, operand: Enclosure<'t>, result: Enclosure<'t>) -> Enclosure<'t> {
        let turns = sign.changes_sign() & !operand.slope.vanishes();
        Enclosure { mark: result.mark.or_more(turns.gate(self.mark(Feature::Turn))), ..result }
    }

    /// Marks a result as unbounded where it may have a pole.
    fn broken(&self, at_pole: Test<'t>, result: Enclosure<'t>) -> Enclosure<'t> {
        let jump = result.jump + at_pole.gate(self.builder.constant(HUGE));
        Enclosure { jump, mark: result.mark.or_more(at_pole.gate(self.mark(Feature::Jump))), ..result }
    }

    /// As [`Encloser::turning`], unless one of its two operands is steady.
    fn turning_between(&self, [left, right]: [Enclosure<'t>; 2], result: Enclosure<'t>) -> Enclosure<'t> {
        if left.slope.is_zero() || right.slope.is_zero() { result } else { self.turning(result) }
    }

    pub(super) fn sum(&self, left: Enclosure<'t>, right: Enclosure<'t>) -> Enclosure<'t> {
        let one = left.range.constant(1.0);
        self.turning_between([left, right], chain(left.range + right.range, &[(left, one), (right, one)]))
    }

    pub(super) fn product(&self, left: Enclosure<'t>, right: Enclosure<'t>) -> Enclosure<'t> {
        // What is multiplied by 0 does not matter, as a photolysis table does not at night.
        let seen = |factor: Enclosure<'t>, other: Enclosure<'t>| {
            (Enclosure { mark: (!other.range.vanishes()).gate(factor.mark), ..factor }, other.range)
        };
        self.turning_between([left, right], chain(left.range * right.range, &[seen(left, right), seen(right, left)]))
    }

    pub(super) fn smooth_binary(&self, op: BinaryOp, operands: [Enclosure<'t>; 2], are_one: bool) -> Enclosure<'t> {
        let [left, right] = operands;
        let one = left.range.constant(1.0);
        match op {
            BinaryOp::Add => self.sum(left, right),
            BinaryOp::Sub => self.sum(left, right.negated()),
            BinaryOp::Mul if are_one => {
                self.turning_with(left.range, left, chain(left.range.square(), &[(left, left.range + left.range)]))
            }
            BinaryOp::Mul => self.product(left, right),
            BinaryOp::Div => {
                let quotient = left.range / right.range;
                let derivatives = [(left, one / right.range), (right, -quotient / right.range)];
                let result = self.turning_between(operands, chain(quotient, &derivatives));
                if right.is_steady() { result } else { self.broken(right.range.changes_sign(), result) }
            }
            BinaryOp::Pow => {
                let power = left.range.pow(right.range);
                let by_base = right.range * left.range.pow(right.range - one);
                let by_exponent = power * left.range.rising(UnaryOp::Log, POSITIVE);
                let result = self.turning_between(operands, chain(power, &[(left, by_base), (right, by_exponent)]));
                self.broken(
                    left.range.changes_sign() & right.range.low.is_negative(),
                    self.turning_with(left.range, left, result),
                )
            }
            BinaryOp::Atan2 => self.angle(left, right),
            _ => unreachable!("{op:?} is not smooth"),
        }
    }

    /// `atan2(y, x)`, which jumps across the negative half of the x axis, and at the origin.
    fn angle(&self, y: Enclosure<'t>, x: Enclosure<'t>) -> Enclosure<'t> {
        let distance = x.range.square() + y.range.square();
        let range = y.range.corners(x.range, |y, x| y.combine(BinaryOp::Atan2, x));
        let smooth = self.turning(chain(range, &[(y, x.range / distance), (x, -y.range / distance)]));
        let half_turn = self.builder.constant(PI);
        let cut = Enclosure {
            range: Interval::within(half_turn),
            jump: half_turn + half_turn,
            mark: smooth.mark.or_more(self.mark(Feature::Jump)),
            ..smooth
        };
        let crosses_cut = y.range.changes_sign() & x.range.low.at_most(half_turn.constant(0.0));
        let passes_origin = x.range.changes_sign() & y.range.abs().low.vanishes();
        Enclosure::choose(crosses_cut | passes_origin, cut, smooth)
    }

    pub(super) fn smooth_unary(&self, op: UnaryOp, operand: Enclosure<'t>) -> Enclosure<'t> {
        let x = operand.range;
        let one = x.constant(1.0);
        let with = |range, derivative| chain(range, &[(operand, derivative)]);
        let turning_with = |sign, result| self.turning_with(sign, operand, result);
        match op {
            UnaryOp::Sqrt => with(x.sqrt(), x.constant(0.5) / x.sqrt()),
            // The middle of a logistic is where its exponent is 0.
            UnaryOp::Exp => turning_with(x, with(x.rising(op, ANYWHERE), x.rising(op, ANYWHERE))),
            UnaryOp::Log => with(x.rising(op, POSITIVE), one / x.abs()),
            UnaryOp::Log10 => with(x.rising(op, POSITIVE), x.constant(LN_10.recip()) / x.abs()),
            UnaryOp::Sin => turning_with(x.cos(), with(x.sin(), x.cos())),
            UnaryOp::Cos => turning_with(x.sin(), with(x.cos(), -x.sin())),
            UnaryOp::Tan => {
                let range = Interval::choose(x.passes(FRAC_PI_2, PI), x.unbounded(), x.rising(op, ANYWHERE));
                self.broken(x.passes(FRAC_PI_2, PI), with(range, one + range.square()))
            }
            UnaryOp::Asin => with(x.rising(op, -1.0..=1.0), one / (one - x.square()).sqrt()),
            UnaryOp::Acos => {
                let reversed = x.rising(op, -1.0..=1.0);
                with(Interval { low: reversed.high, high: reversed.low }, -one / (one - x.square()).sqrt())
            }
            UnaryOp::Atan => turning_with(x, with(x.rising(op, ANYWHERE), one / (one + x.square()))),
            UnaryOp::Sinh => with(x.rising(op, ANYWHERE), x.cosh()),
            UnaryOp::Cosh => turning_with(x, with(x.cosh(), x.rising(UnaryOp::Sinh, ANYWHERE))),
            UnaryOp::Tanh => turning_with(x, with(x.rising(op, ANYWHERE), one / x.cosh().square())),
            UnaryOp::Asinh => with(x.rising(op, ANYWHERE), one / (x.square() + one).sqrt()),
            UnaryOp::Acosh => with(x.rising(op, 1.0..=f64::INFINITY), one / (x.square() - one).sqrt()),
            UnaryOp::Atanh => with(x.rising(op, -1.0..=1.0), one / (one - x.square()).abs()),
            UnaryOp::Neg => operand.negated(),
            _ => unreachable!("{op:?} is not smooth"),
        }
    }
}
