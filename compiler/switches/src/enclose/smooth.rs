//! The operations that are smooth, by the chain rule on intervals.
//!
//! A narrow bump has no switch, but it has a peak. So an operation that can turn where its operands do not is marked
//! wherever its slope may change sign.

use super::{Encloser, Enclosure};
use crate::interval::Interval;
use esmc_plan::switches::Feature;
use esmc_tape::{BinaryOp, UnaryOp};
use std::f64::consts::{FRAC_PI_2, LN_10, PI};

const ANYWHERE: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];
const POSITIVE: [f64; 2] = [0.0, f64::INFINITY];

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
        Enclosure { mark: result.mark.or_more(result.slope.changes_sign().gate(self.mark(Feature::Turn))), ..result }
    }

    /// The same, unless one of its two operands is steady.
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
            BinaryOp::Mul if are_one => self.turning(chain(left.range.square(), &[(left, left.range + left.range)])),
            BinaryOp::Mul => self.product(left, right),
            BinaryOp::Div => {
                let quotient = left.range / right.range;
                let derivatives = [(left, one / right.range), (right, -quotient / right.range)];
                self.turning_between(operands, chain(quotient, &derivatives))
            }
            BinaryOp::Pow => {
                let power = left.range.pow(right.range);
                let by_base = right.range * left.range.pow(right.range - one);
                let by_exponent = power * left.range.rising(UnaryOp::Log, POSITIVE);
                self.turning(chain(power, &[(left, by_base), (right, by_exponent)]))
            }
            BinaryOp::Atan2 => self.angle(left, right),
            _ => unreachable!("{op:?} is not smooth"),
        }
    }

    /// `atan2(y, x)`, which jumps across the negative half of the x axis.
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
        Enclosure::choose(y.range.changes_sign() & x.range.low.at_most(half_turn.constant(0.0)), cut, smooth)
    }

    pub(super) fn smooth_unary(&self, op: UnaryOp, operand: Enclosure<'t>) -> Enclosure<'t> {
        let x = operand.range;
        let one = x.constant(1.0);
        let with = |range, derivative| chain(range, &[(operand, derivative)]);
        match op {
            UnaryOp::Sqrt => with(x.sqrt(), x.constant(0.5) / x.sqrt()),
            UnaryOp::Exp => with(x.rising(op, ANYWHERE), x.rising(op, ANYWHERE)),
            UnaryOp::Log => with(x.rising(op, POSITIVE), one / x.abs()),
            UnaryOp::Log10 => with(x.rising(op, POSITIVE), x.constant(LN_10.recip()) / x.abs()),
            UnaryOp::Sin => self.turning(with(x.sin(), x.cos())),
            UnaryOp::Cos => self.turning(with(x.cos(), -x.sin())),
            UnaryOp::Tan => {
                let range = Interval::choose(x.passes(FRAC_PI_2, PI), x.unbounded(), x.rising(op, ANYWHERE));
                with(range, one + range.square())
            }
            UnaryOp::Asin => with(x.rising(op, [-1.0, 1.0]), one / (one - x.square()).sqrt()),
            UnaryOp::Acos => {
                let reversed = x.rising(op, [-1.0, 1.0]);
                with(Interval { low: reversed.high, high: reversed.low }, -one / (one - x.square()).sqrt())
            }
            UnaryOp::Atan => with(x.rising(op, ANYWHERE), one / (one + x.square())),
            UnaryOp::Sinh => with(x.rising(op, ANYWHERE), x.cosh()),
            UnaryOp::Cosh => self.turning(with(x.cosh(), x.rising(UnaryOp::Sinh, ANYWHERE))),
            UnaryOp::Tanh => with(x.rising(op, ANYWHERE), one / x.cosh().square()),
            UnaryOp::Asinh => with(x.rising(op, ANYWHERE), one / (x.square() + one).sqrt()),
            UnaryOp::Acosh => with(x.rising(op, [1.0, f64::INFINITY]), one / (x.square() - one).sqrt()),
            UnaryOp::Atanh => with(x.rising(op, [-1.0, 1.0]), one / (one - x.square()).abs()),
            UnaryOp::Neg => operand.negated(),
            _ => unreachable!("{op:?} is not smooth"),
        }
    }
}
