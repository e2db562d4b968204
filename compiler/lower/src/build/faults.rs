//! The causes of faults, which travel beside the values that may have them.

use esmc_tape::{Expr, Node, Tape};

/// The cause of an expression's fault, if it can have one.
pub fn cause_of(tape: &Tape, expr: Expr) -> Option<Expr> {
    if let Node::Guarded { cause, .. } = tape[expr] { Some(cause) } else { None }
}

pub fn can_fault(tape: &Tape, expr: Expr) -> bool {
    cause_of(tape, expr).is_some()
}

/// `value`, which faults first wherever `other` does.
pub fn with_faults_of(tape: &mut Tape, other: Expr, value: Expr) -> Expr {
    let Some(cause) = cause_of(tape, other) else { return value };
    let always = tape.bool(true);
    let always = tape.make(Node::Guarded { cause, value: always });
    tape.select(always, value, value)
}

/// The same for several others, of which the last faults first.
pub fn with_faults_of_each(tape: &mut Tape, others: impl IntoIterator<Item = Expr>, value: Expr) -> Expr {
    others.into_iter().fold(value, |value, other| with_faults_of(tape, other, value))
}

/// `a and b`, in which `b` cannot fault where `a` does not hold.
pub fn and_then(tape: &mut Tape, a: Expr, b: Expr) -> Expr {
    let never = tape.bool(false);
    tape.select(a, b, never)
}

/// `a or b`, in which `b` cannot fault where `a` holds.
pub fn or_else(tape: &mut Tape, a: Expr, b: Expr) -> Expr {
    let always = tape.bool(true);
    tape.select(a, always, b)
}
