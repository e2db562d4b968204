//! Which conditions decide the pattern.
//!
//! A select counts only if no input can change it, so that setting a parameter does not change the pattern. A
//! fold's filter counts unless it follows the state or the time, since it is how a join or a mask is written.

use crate::activity::Activity;
use crate::adjoint::Context;
use crate::algebra::Algebra;
use esmc_tape::{Cadence, Def, Expr, Node, Tape, Type, Value};
use rustc_hash::FxHashMap;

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
        weaken(tape, filter, |tape, part| tape.facts(part).cadence != Cadence::Continuous)
    }
}

impl Context for Structure {
    fn varies(&mut self, tape: &Tape, expr: Expr) -> bool {
        self.activity.expr_varies(tape, expr)
    }

    fn saturates(&mut self, tape: &Tape, expr: Expr, position: usize) -> bool {
        self.activity.saturates(tape, expr, position)
    }

    fn region(&mut self, tape: &mut Tape, condition: Expr) -> Expr {
        weaken(tape, condition, |tape, part| {
            let is_fixed = |value: &Value| self.is_fixed.get(value.index()) == Some(&true);
            tape.facts(part).cadence == Cadence::Const && tape.values_read(&[part]).iter().all(is_fixed)
        })
    }
}

/// A condition that follows from this one, and is made of its `known` parts alone.
fn weaken(tape: &mut Tape, condition: Expr, known: impl Fn(&Tape, Expr) -> bool) -> Expr {
    let mut bounds: FxHashMap<Expr, Bounds> = FxHashMap::default();
    for part in tape.postorder_where(&[condition], |part| tape.ty(part) == Type::Bool) {
        let both = match tape[part] {
            Node::Binary(op, a, b) => Bounds {
                weaker: tape.binary(op, bounds[&a].weaker, bounds[&b].weaker),
                stronger: tape.binary(op, bounds[&a].stronger, bounds[&b].stronger),
            },
            Node::Unary(_, a) => {
                Bounds { weaker: tape.not(bounds[&a].stronger), stronger: tape.not(bounds[&a].weaker) }
            }
            _ if known(tape, part) => Bounds { weaker: part, stronger: part },
            _ => Bounds { weaker: tape.bool(true), stronger: tape.bool(false) },
        };
        bounds.insert(part, both);
    }
    bounds[&condition].weaker
}

/// What follows from a condition, and what it follows from. A negation exchanges the two.
struct Bounds {
    weaker: Expr,
    stronger: Expr,
}
