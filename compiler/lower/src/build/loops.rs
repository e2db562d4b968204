//! The loops of a reduction.
//!
//! Each visits as few values as its conditions allow, and in the order of the full range, so the result has the bits
//! of the full product.

use super::faults::and_then;
use super::positions::{Bounds, clamped};
use super::rows::Rows;
use crate::analysis::patterns::mirrored;
use crate::axes::Axis;
use crate::limits::MAX_LOOPS;
use crate::place::{Binding, Scope};
use crate::refusal::{Lowered, Refusal};
use esmc_model::{Op, Symbol};
use esmc_tape::{BinaryOp, CompareOp, Expr, Fold, FoldOp, Node, Tape, Type, UnaryOp};

/// Loops, and the condition under which a point counts.
pub struct Nest {
    /// The level of the outermost loop.
    level: usize,
    bounds: Bounds,
    filter: Expr,
    /// The indices at a point.
    pub scope: Scope,
}

impl Nest {
    /// No loops yet, inside some indices. The levels below `reserved` are left alone.
    pub fn inside(tape: &mut Tape, scope: &[Binding], reserved: usize) -> Lowered<Nest> {
        let exprs = scope.iter().flat_map(|binding| [Some(binding.position), binding.member]).flatten();
        let level = level_above(tape, exprs, reserved)?;
        Ok(Nest { level, bounds: Bounds::new(), filter: tape.bool(true), scope: scope.into() })
    }

    /// The level that one more loop would have.
    pub fn next_level(&self) -> usize {
        self.level + self.bounds.len()
    }

    /// Adds a loop inside the others, and gives its counter.
    pub fn add_loop(&mut self, tape: &mut Tape, start: Expr, end: Expr) -> Expr {
        let counter = tape.counter(self.next_level(), start, end);
        self.bounds.push((start, end));
        counter
    }

    /// Lets only the points count at which a condition holds. It cannot fault where an earlier one fails.
    pub fn require(&mut self, tape: &mut Tape, condition: Expr) {
        self.filter = and_then(tape, self.filter, condition);
    }

    /// The terms, combined. Without loops it is the one term, or the identity.
    pub fn fold(&self, tape: &mut Tape, op: FoldOp, term: Expr) -> Expr {
        if self.bounds.is_empty() {
            let identity = tape.identity(op, tape.ty(term));
            return tape.select(self.filter, term, identity);
        }
        tape.fold(Fold { op, level: self.level as u8, bounds: self.bounds.clone(), filter: self.filter, term })
    }
}

/// The lowest level from `reserved` on at which a loop hides no index of some expressions.
pub fn level_above(tape: &Tape, exprs: impl IntoIterator<Item = Expr>, reserved: usize) -> Lowered<usize> {
    let used = exprs.into_iter().fold(0, |levels, expr| levels | tape.facts(expr).levels);
    let level = reserved.max((u64::BITS - used.leading_zeros()) as usize);
    check_level(level)?;
    Ok(level)
}

pub fn check_level(level: usize) -> Lowered<()> {
    if level >= MAX_LOOPS {
        return Err(Refusal::beyond_limit(None, format!("loops nest more deeply than the limit of {MAX_LOOPS}")));
    }
    Ok(())
}

/// The values that one loop visits.
pub struct Course {
    pub symbol: Symbol,
    pub axis: Axis,
    /// The first value of the counter.
    pub start: Expr,
    /// The one after its last.
    pub end: Expr,
    pub order: Order,
}

/// How the counter of a loop gives the position of its index.
pub enum Order {
    Ascending,
    Descending,
    /// The counter runs over the slots of a row.
    Listed(Rows),
}

impl Course {
    /// The index at one value of the counter.
    pub fn index_at(&self, tape: &mut Tape, counter: Expr) -> Binding {
        let last = self.axis.len - 1;
        let position = match self.order {
            Order::Ascending => counter,
            Order::Descending => {
                let terms = [(tape.unguarded(self.start), 1), (tape.unguarded(self.end), 1), (counter, -1)];
                let from_end = tape.affine(&terms, -1);
                clamped(tape, from_end, last)
            }
            Order::Listed(rows) => {
                let column = rows.column(tape, counter);
                clamped(tape, column, last)
            }
        };
        Binding { symbol: self.symbol, axis: self.axis, position, member: None }
    }

    /// Whether it is known to visit every value of its axis.
    pub fn is_whole(&self, tape: &Tape) -> bool {
        tape.as_int(self.start) == Some(0) && tape.as_int(self.end) == Some(self.axis.len)
    }

    /// Visits the items of a row instead.
    pub fn follow(&mut self, tape: &mut Tape, rows: Rows) {
        [self.start, self.end] = rows.bounds(tape);
        self.order = Order::Listed(rows);
    }

    /// Applies `own op other`, if the integer `own` is `±counter + rest` or the magnitude of that, and says whether
    /// it is.
    ///
    /// Against a number that may have a fraction the bounds are wide by at most one, and the condition must stay.
    pub fn narrow(&mut self, tape: &mut Tape, counter: Expr, own: Expr, op: Op, other: Expr) -> bool {
        if let Node::Unary(UnaryOp::Abs, inner) = tape[own] {
            let opposite = tape.affine(&[(inner, -1)], 0);
            return matches!(op, Op::Lt | Op::Le)
                && self.narrow(tape, counter, inner, op, other)
                && self.narrow(tape, counter, opposite, op, other);
        }

        let (terms, _) = tape.as_affine(own);
        let Some(&(_, sign @ (1 | -1))) = terms.iter().find(|&&(term, _)| term == counter) else { return false };
        let rest = tape.affine(&[(own, 1), (counter, -sign)], 0);
        if tape.facts(rest).levels & tape.facts(counter).levels != 0 {
            return false;
        }

        // Solved for the counter, the condition is `counter op limit`.
        let strict = i64::from(matches!(op, Op::Lt | Op::Gt) && tape.facts(other).whole);
        let other = tape.convert(Type::Int, other);
        let limit = tape.affine(&[(other, sign), (rest, -sign)], 0);
        let op = if sign == 1 { op } else { mirrored(op) };
        if matches!(op, Op::Eq | Op::Gt | Op::Ge) {
            let first = tape.offset(limit, strict);
            self.start = tape.binary(BinaryOp::Max, self.start, first);
        }
        if matches!(op, Op::Eq | Op::Lt | Op::Le) {
            let end = tape.offset(limit, 1 - strict);
            self.end = tape.binary(BinaryOp::Min, self.end, end);
        }
        true
    }
}

/// `bool_and_or`, from the greatest of its terms: without any it is 0, and not the identity of `max`.
pub fn any_of(tape: &mut Tape, greatest: Expr, ty: Type) -> Expr {
    let none = tape.literal(ty, 0.0);
    let identity = tape.identity(FoldOp::Max, ty);
    let has_no_terms = tape.compare(CompareOp::Eq, greatest, identity);
    tape.select(has_no_terms, none, greatest)
}

/// Whether a term is the least or the greatest, which is `best`. One NaN makes that NaN, so a NaN always is.
pub fn is_best(tape: &mut Tape, term: Expr, best: Expr) -> Expr {
    let is_equal = tape.compare(CompareOp::Eq, term, best);
    let is_nan = tape.compare(CompareOp::Ne, term, term);
    tape.binary(BinaryOp::Or, is_equal, is_nan)
}
