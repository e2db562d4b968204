//! The operations that switch. One that is decided throughout the window passes on only what it chooses.

use super::{Encloser, Enclosure, Follows};
use crate::interval::Interval;
use crate::number::Test;
use esmc_plan::switches::Feature;
use esmc_tape::{BinaryOp, CompareOp, Expr, Node, Type, UnaryOp};
use std::f64::consts::{FRAC_PI_2, PI};
use std::ops::BitOr;

/// What bounds say about a comparison. With a bound that is NaN, it may hold and need not.
struct Verdict<'t> {
    must: Test<'t>,
    may: Test<'t>,
}

fn verdict<'t>(op: CompareOp, a: Interval<'t>, b: Interval<'t>) -> Verdict<'t> {
    match op {
        CompareOp::Lt => Verdict { must: a.high.below(b.low), may: !b.high.at_most(a.low) },
        CompareOp::Le => Verdict { must: a.high.at_most(b.low), may: !b.high.below(a.low) },
        CompareOp::Gt => verdict(CompareOp::Lt, b, a),
        CompareOp::Ge => verdict(CompareOp::Le, b, a),
        CompareOp::Eq => Verdict {
            must: a.high.at_most(b.low) & b.high.at_most(a.low),
            may: !(a.high.below(b.low) | b.high.below(a.low)),
        },
        CompareOp::Ne => {
            let equal = verdict(CompareOp::Eq, a, b);
            Verdict { must: !equal.may, may: !equal.must }
        }
    }
}

impl<'t> Encloser<'t> {
    /// If an expression is a switch on floats that follow the state: whether it may flip in the window.
    pub fn may_flip(&mut self, expr: Expr) -> Option<Test<'t>> {
        let node = self.builder.node(expr);
        let operand = *node.operands().first()?;
        if self.follows(expr) != Follows::State || !self.builder.facts(operand).ty.is_float() {
            return None;
        }
        Some(match node {
            Node::Compare(_, left, right) if left == right => return None,
            Node::Compare(op, left, right) => self.is_open(op, left, right),
            Node::Binary(BinaryOp::Min | BinaryOp::Max, left, right) => self.is_open(CompareOp::Lt, left, right),
            // A smooth bump or step has no switch, but a step that is made to look at its middle does not miss it.
            Node::Unary(UnaryOp::Abs | UnaryOp::Tanh | UnaryOp::Cosh, _) => self.passes_zero(operand),
            Node::Unary(UnaryOp::Sin, _) => self.expr(operand).range.passes(FRAC_PI_2, PI),
            Node::Unary(UnaryOp::Cos, _) => self.expr(operand).range.passes(0.0, PI),
            Node::Unary(UnaryOp::Exp, exponent) | Node::Binary(BinaryOp::Pow, _, exponent) => {
                let bases = self.squared_under(exponent);
                bases.into_iter().map(|base| self.passes_zero(base)).reduce(BitOr::bitor)?
            }
            Node::Binary(BinaryOp::Add, left, right) => {
                let exponent = self.logistic_exponent(left, right).or_else(|| self.logistic_exponent(right, left))?;
                self.passes_zero(exponent)
            }
            Node::Unary(UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Sign, _) | Node::Convert(Type::Int, _) => {
                let range = self.expr(expr).range;
                range.low.below(range.high)
            }
            _ => return None,
        })
    }

    fn passes_zero(&mut self, expr: Expr) -> Test<'t> {
        let range = self.expr(expr).range;
        range.low.is_negative() & range.high.is_not_negative()
    }

    /// What follows the state and is squared in an exponent, as the middle of a Gaussian is.
    fn squared_under(&mut self, exponent: Expr) -> Vec<Expr> {
        let tape = self.builder.tape();
        let is_arithmetic = |expr: Expr| matches!(tape[expr], Node::Unary(UnaryOp::Neg, _) | Node::Binary(..));
        let squared = |expr: Expr| match tape[expr] {
            Node::Binary(BinaryOp::Mul, base, same) if base == same => Some(base),
            _ => None,
        };
        let mut bases: Vec<Expr> =
            tape.postorder_where(&[exponent], is_arithmetic).into_iter().filter_map(squared).collect();
        drop(tape);
        bases.retain(|&base| self.follows(base) == Follows::State);
        bases
    }

    /// The `x` of `1 + exp(x)`.
    fn logistic_exponent(&self, one: Expr, power: Expr) -> Option<Expr> {
        let is_one = self.builder.tape().as_float(one) == Some(1.0);
        match self.builder.node(power) {
            Node::Unary(UnaryOp::Exp, exponent) if is_one => Some(exponent),
            _ => None,
        }
    }

    /// Whether a comparison may go either way. One with a NaN does not.
    fn is_open(&mut self, op: CompareOp, left: Expr, right: Expr) -> Test<'t> {
        let [left, right] = [left, right].map(|side| self.expr(side).range);
        let Verdict { must, may } = verdict(op, left, right);
        may & !must & left.low.at_most(left.high) & right.low.at_most(right.high)
    }

    pub(super) fn comparison(&self, op: CompareOp, [left, right]: [Enclosure<'t>; 2]) -> Enclosure<'t> {
        let Verdict { must, may } = verdict(op, left.range, right.range);
        self.steps(Interval { low: must.number(), high: may.number() })
    }

    /// A value that takes only some levels within these bounds, and is flat between its jumps.
    fn steps(&self, range: Interval<'t>) -> Enclosure<'t> {
        let mark = (!range.is_point()).gate(self.mark(Feature::Jump));
        Enclosure { jump: range.high - range.low, mark, ..Enclosure::within(range) }
    }

    /// A value rounded to whole numbers, which is its operand to within 1. So many small stairs count as a ramp.
    pub(super) fn staircase(&self, operand: Enclosure<'t>, range: Interval<'t>) -> Enclosure<'t> {
        let jump = operand.jump + self.builder.constant(1.0);
        let climbing = Enclosure { range, jump, mark: operand.mark.or_more(self.mark(Feature::Jump)), ..operand };
        Enclosure::choose(range.is_point(), Enclosure::within(range), climbing)
    }

    pub(super) fn switching_unary(&self, op: UnaryOp, operand: Enclosure<'t>) -> Option<Enclosure<'t>> {
        let range = operand.range;
        Some(match op {
            UnaryOp::Floor | UnaryOp::Ceil => self.staircase(operand, range.map(|x| x.apply(op))),
            UnaryOp::Sign => self.steps(range.map(|x| x.apply(op))),
            UnaryOp::Not => Enclosure { range: range.constant(1.0) - range, ..operand },
            UnaryOp::Abs => Enclosure { range: range.abs(), ..self.greater(operand, operand.negated()) },
            _ => return None,
        })
    }

    pub(super) fn switching_binary(
        &self,
        op: BinaryOp,
        ty: Type,
        operands: [Enclosure<'t>; 2],
    ) -> Option<Enclosure<'t>> {
        let [left, right] = operands;
        let ends = |op| Interval {
            low: left.range.low.combine(op, right.range.low),
            high: left.range.high.combine(op, right.range.high),
        };
        Some(match op {
            BinaryOp::And => self.steps(ends(BinaryOp::Min)),
            BinaryOp::Or => self.steps(ends(BinaryOp::Max)),
            BinaryOp::Max => self.greater(left, right),
            BinaryOp::Min => self.greater(left.negated(), right.negated()).negated(),
            BinaryOp::Div if ty == Type::Int => self.whole_quotient(operands),
            BinaryOp::Mod => {
                let turns = self.whole_quotient(operands).range;
                let shifted = Enclosure { range: left.range - turns * right.range, ..left };
                let wrapped = Interval { low: self.builder.constant(0.0), high: right.range.high };
                Enclosure::choose(turns.is_point(), shifted, self.steps(wrapped))
            }
            _ => return None,
        })
    }

    fn whole_quotient(&self, operands: [Enclosure<'t>; 2]) -> Enclosure<'t> {
        let quotient = self.smooth_binary(BinaryOp::Div, operands, false);
        self.staircase(quotient, quotient.range.map(|x| x.apply(UnaryOp::Floor)))
    }

    /// `max`, which kinks where either operand may be the greater.
    fn greater(&self, left: Enclosure<'t>, right: Enclosure<'t>) -> Enclosure<'t> {
        let either = Enclosure {
            slope: left.slope.hull(right.slope),
            jump: left.jump.or_more(right.jump),
            mark: left.mark.or_more(right.mark).or_more(self.mark(Feature::Kink)),
            ..left
        };
        let left_loses = verdict(CompareOp::Lt, left.range, right.range);
        let chosen = Enclosure::choose(left_loses.may, Enclosure::choose(left_loses.must, right, either), left);
        let range = Interval { low: left.range.low.max(right.range.low), high: left.range.high.max(right.range.high) };
        Enclosure { range, ..chosen }
    }

    pub(super) fn selection(
        &self,
        condition: Enclosure<'t>,
        taken: Enclosure<'t>,
        other: Enclosure<'t>,
    ) -> Enclosure<'t> {
        let must = !condition.range.low.vanishes();
        if condition.is_steady() {
            return Enclosure::choose(must, taken, other);
        }
        // Arms that meet leave no jump to see, so a change of slope is marked in its own right.
        let are_flat = taken.slope.vanishes() & other.slope.vanishes();
        let own_mark = are_flat.choose(condition.mark, self.mark(Feature::Kink));
        let either = Enclosure {
            range: taken.range.hull(other.range),
            slope: taken.slope,
            jump: taken.jump.or_more(other.jump) + (taken.range - other.range).magnitude(),
            mark: taken.mark.or_more(other.mark).or_more(own_mark),
        };
        Enclosure::choose(must, taken, Enclosure::choose(condition.range.high.vanishes(), other, either))
    }
}
