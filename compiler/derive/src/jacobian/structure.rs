//! Which conditions decide the pattern.
//!
//! A select counts only if no input can change it, so that setting a parameter does not change the pattern. A
//! fold's filter counts unless it follows the state or the time, since it is how a join or a mask is written.

use crate::activity::Activity;
use crate::adjoint::Context;
use crate::algebra::Algebra;
use esmc_tape::{BinaryOp, Cadence, Def, Expr, Node, Tape, UnaryOp, deep};

pub(super) struct Structure {
    pub activity: Activity,
    /// For each value, whether nothing that the host gives can change it.
    is_fixed: Vec<bool>,
}

impl Structure {
    pub fn new(tape: &Tape, activity: Activity) -> Self {
        let mut is_fixed: Vec<bool> = Vec::new();
        for value in tape.values() {
            let is_given = matches!(tape[value].def, Def::Input(_) | Def::Provided(_));
            let is_early = !is_given && tape[value].cadence == Cadence::Const;
            is_fixed.push(is_early && tape.operands_of(value).iter().all(|operand| is_fixed[operand.index()]));
        }
        Structure { activity, is_fixed }
    }

    /// What a filter says about the pattern.
    pub fn of_filter(&self, tape: &mut Tape, filter: Expr) -> Expr {
        weaken(tape, filter, true, &|tape, part| tape.facts(part).cadence != Cadence::Continuous)
    }
}

impl Context for Structure {
    fn varies(&mut self, tape: &Tape, expr: Expr) -> bool {
        self.activity.expr(tape, expr)
    }

    fn region(&mut self, tape: &mut Tape, condition: Expr) -> Expr {
        weaken(tape, condition, true, &|tape, part| {
            let is_fixed = |value: &esmc_tape::Value| self.is_fixed.get(value.index()) == Some(&true);
            tape.facts(part).cadence == Cadence::Const && tape.values_read(&[part]).iter().all(is_fixed)
        })
    }
}

/// A condition with each part that is not `known` taken as `otherwise`, or as its opposite under a `not`.
fn weaken(tape: &mut Tape, condition: Expr, otherwise: bool, known: &dyn Fn(&Tape, Expr) -> bool) -> Expr {
    match tape[condition] {
        _ if known(tape, condition) => condition,
        Node::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
            let [a, b] = [a, b].map(|part| deep(|| weaken(tape, part, otherwise, known)));
            tape.binary(op, a, b)
        }
        Node::Unary(UnaryOp::Not, a) => {
            let a = deep(|| weaken(tape, a, !otherwise, known));
            tape.not(a)
        }
        _ => tape.bool(otherwise),
    }
}
