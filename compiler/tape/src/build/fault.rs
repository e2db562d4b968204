//! Faults as data: beside a value that may fault travels an integer expression for the cause.
//!
//! The cause of a select is that of the arm taken, and the cause of a fold comes from the terms that its filter
//! admits. Where subscripts are provably in range the cause folds to a literal and disappears.

use crate::{BinaryOp, Cause, CompareOp, Expr, Fold, FoldOp, Node, Tape};

/// The cause where there is no fault. Every real cause is less.
pub const NO_CAUSE: i64 = i32::MAX as i64;

/// An expression with its guard taken off.
#[derive(Clone, Copy)]
pub(super) struct Split {
    pub cause: Expr,
    pub value: Expr,
}

impl Tape {
    /// `value`, with a fault wherever it is used and `ok` does not hold.
    pub fn guard(&mut self, ok: Expr, cause: Cause, value: Expr) -> Expr {
        let ok = self.split_guard(ok);
        let guarded = self.split_guard(value);
        let own = self.int(cause.code());
        let cause = self.select(ok.value, guarded.cause, own);
        let cause = self.first_cause(ok.cause, cause);
        self.with_cause(cause, guarded.value)
    }

    /// An expression without its faults.
    pub fn unguarded(&self, expr: Expr) -> Expr {
        if let Node::Guarded { value, .. } = self[expr] { value } else { expr }
    }

    pub(super) fn split_guard(&mut self, expr: Expr) -> Split {
        match self[expr] {
            Node::Guarded { cause, value } => Split { cause, value },
            _ => Split { cause: self.int(NO_CAUSE), value: expr },
        }
    }

    fn with_cause(&mut self, cause: Expr, value: Expr) -> Expr {
        if self.as_int(cause) == Some(NO_CAUSE) { value } else { self.number(Node::Guarded { cause, value }) }
    }

    fn first_cause(&mut self, a: Expr, b: Expr) -> Expr {
        if a == b || self.as_int(b) == Some(NO_CAUSE) {
            return a;
        }
        let none = self.int(NO_CAUSE);
        let is_sound = self.compare(CompareOp::Eq, a, none);
        self.select(is_sound, b, a)
    }

    /// The first cause among expressions that are all computed.
    pub(super) fn cause_of_all(&mut self, exprs: &[Expr]) -> Expr {
        let none = self.int(NO_CAUSE);
        exprs.iter().fold(none, |first, &expr| {
            let cause = self.split_guard(expr).cause;
            self.first_cause(first, cause)
        })
    }

    /// The least cause among the points of a fold. `extras` are computed with each term.
    pub(super) fn cause_of_fold(&mut self, fold: &Fold, extras: &[Expr]) -> Expr {
        let none = self.int(NO_CAUSE);
        let always = self.bool(true);
        let Split { cause: of_filter, value: filter } = self.split_guard(fold.filter);
        let of_term = self.cause_of_all(&[extras, &[fold.term]].concat());
        let of_term = self.select(filter, of_term, none);
        let mut cause = self.first_cause(of_filter, of_term);
        // From the innermost loop outwards, since each loop's bounds are computed before its points.
        for (depth, &(start, end)) in fold.bounds.iter().enumerate().rev() {
            if cause != none {
                let bounds = [(self.unguarded(start), self.unguarded(end))].into_iter().collect();
                let level = fold.level + depth as u8;
                let least = self.fold(Fold { op: FoldOp::Min, level, bounds, filter: always, term: cause });
                cause = self.binary(BinaryOp::Min, least, none);
            }
            let of_bounds = self.cause_of_all(&[start, end]);
            cause = self.first_cause(of_bounds, cause);
        }
        cause
    }

    /// Makes a node that has guarded operands, with the guard outside it.
    pub(super) fn lift_guards(&mut self, node: &Node) -> Option<Expr> {
        if let Node::Guarded { cause, value } = *node {
            return Some(self.with_cause(cause, value));
        }
        let operands = node.operands();
        if operands.iter().all(|&operand| self.unguarded(operand) == operand) {
            return None;
        }
        let cause = match *node {
            Node::Select(condition, a, b) => {
                let [condition, a, b] = [condition, a, b].map(|expr| self.split_guard(expr));
                let taken = self.select(condition.value, a.cause, b.cause);
                self.first_cause(condition.cause, taken)
            }
            Node::Fold(ref fold) => self.cause_of_fold(fold, &[]),
            _ => self.cause_of_all(&operands),
        };
        let value = self.make(node.map(|operand| self.unguarded(operand)));
        Some(self.with_cause(cause, value))
    }
}
