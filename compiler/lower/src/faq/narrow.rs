//! Conditions that bound an index, such as `j == parent[i]` or `abs(i - j) <= 2`, become the bounds of its loop.

use super::join::{Condition, Key};
use super::nest::Course;
use crate::context::{Lowered, Lowerer};
use crate::place::{At, Binding, Scope};
use esmc_model::{Node, Op, Symbol};
use esmc_tape::{BinaryOp, Expr, Type, UnaryOp};

impl Lowerer<'_> {
    /// Tightens a course, and says whether one value is left. `probe` is its index over the whole course.
    pub(super) fn narrow(
        &mut self,
        course: &mut Course,
        (probe, waiting): (Binding, &[Symbol]),
        conditions: &mut Vec<Condition>,
        at: At,
    ) -> Lowered<bool> {
        let scope: Scope = at.scope.iter().copied().chain([probe]).collect();
        let (mut is_pinned, mut kept) = (false, Vec::new());
        for condition in conditions.drain(..) {
            let mut is_ensured = false;
            if let Some((op, own, other)) = self.as_bound(&condition, waiting)
                && let Some((own, other)) = self.compared(own, other, at.within(&scope))?
            {
                let is_bounded = self.bound(course, probe.position, op, own, other);
                is_pinned |= is_bounded && op == Op::Eq;
                is_ensured = is_bounded && self.tape.facts(other).whole;
            }
            kept.extend((!is_ensured).then_some(condition));
        }
        *conditions = kept;
        Ok(is_pinned)
    }

    /// A condition as `own op other`, where only `own` uses the first waiting index and neither uses a later one.
    fn as_bound(&self, condition: &Condition, waiting: &[Symbol]) -> Option<(Op, Key, Key)> {
        let (op, a, b) = match *condition {
            Condition::Equal(a, b) => (Op::Eq, a, b),
            Condition::Holds(id) => match &self.model.exprs[id] {
                Node::Apply(op @ (Op::Eq | Op::Lt | Op::Le | Op::Gt | Op::Ge), sides) => {
                    (*op, Key::Expr(sides[0]), Key::Expr(sides[1]))
                }
                _ => return None,
            },
            Condition::Overlap(_) => return None,
        };
        let uses = |key: Key, symbols: &[Symbol]| self.key_symbols(key).iter().any(|used| symbols.contains(used));
        let (op, own, other) = if uses(a, &waiting[..1]) { (op, a, b) } else { (mirrored(op), b, a) };
        let is_simple = match own {
            Key::Expr(id) => self.traits[id].integral,
            Key::Member(_) => true,
            Key::Column(..) => false,
        };
        (is_simple && uses(own, &waiting[..1]) && !uses(own, &waiting[1..]) && !uses(other, waiting))
            .then_some((op, own, other))
    }

    /// The two sides as numbers, if `own` is exactly an integer and neither can fault.
    fn compared(&mut self, own: Key, other: Key, at: At) -> Lowered<Option<(Expr, Expr)>> {
        let (own, other) = self.key_pair(own, other, at)?;
        Ok(match (&own[..], &other[..]) {
            (&[own], &[other])
                if self.tape.facts(own).whole && [own, other].iter().all(|&e| self.tape.unguarded(e) == e) =>
            {
                Some((self.tape.convert(Type::Int, own), other))
            }
            _ => None,
        })
    }

    /// Applies `own op other` to a course, if `own` is `±counter + rest` or the magnitude of that.
    ///
    /// Against a number that may have a fraction the bounds are wide by at most one, and the condition must stay.
    fn bound(&mut self, course: &mut Course, counter: Expr, op: Op, own: Expr, other: Expr) -> bool {
        if let esmc_tape::Node::Unary(UnaryOp::Abs, inner) = self.tape[own] {
            let opposite = self.tape.affine(&[(inner, -1)], 0);
            return matches!(op, Op::Lt | Op::Le)
                && [inner, opposite].iter().all(|&e| self.bound(course, counter, op, e, other));
        }
        let Some(&(_, sign @ (1 | -1))) = self.tape.as_affine(own).0.iter().find(|&&(term, _)| term == counter) else {
            return false;
        };
        let (rest, levels) = (self.tape.affine(&[(own, 1), (counter, -sign)], 0), self.tape.facts(counter).levels);
        if self.tape.facts(rest).levels & levels != 0 {
            return false;
        }
        let strict = i64::from(matches!(op, Op::Lt | Op::Gt) && self.tape.facts(other).whole);
        let other = self.tape.convert(Type::Int, other);
        let limit = self.tape.affine(&[(other, sign), (rest, -sign)], 0);
        let op = if sign == 1 { op } else { mirrored(op) };
        if matches!(op, Op::Eq | Op::Gt | Op::Ge) {
            let first = self.tape.offset(limit, strict);
            course.start = self.tape.binary(BinaryOp::Max, course.start, first);
        }
        if matches!(op, Op::Eq | Op::Lt | Op::Le) {
            let end = self.tape.offset(limit, 1 - strict);
            course.end = self.tape.binary(BinaryOp::Min, course.end, end);
        }
        true
    }
}

/// The comparison that holds when the operands are exchanged.
pub fn mirrored(op: Op) -> Op {
    match op {
        Op::Lt => Op::Gt,
        Op::Le => Op::Ge,
        Op::Gt => Op::Lt,
        Op::Ge => Op::Le,
        other => other,
    }
}
