//! What `min` and `max` of floats meant in version 1, in the operations of version 2.
//!
//! They passed over a NaN, and of two zeros they gave the first, whatever its sign.

use crate::{BinaryOp, CompareOp, Def, Expr, Fold, FoldOp, Node, Subs, Tape, Value};

/// Makes a node. A fold has been through [`without_nans`].
pub fn make(tape: &mut Tape, node: Node) -> Expr {
    match node {
        Node::Binary(op @ (BinaryOp::Min | BinaryOp::Max), a, b) if tape.ty(a).is_float() => {
            let first_is_nan = tape.compare(CompareOp::Ne, a, a);
            let second_wins = tape.compare(if op == BinaryOp::Min { CompareOp::Lt } else { CompareOp::Gt }, b, a);
            let takes_second = tape.binary(BinaryOp::Or, first_is_nan, second_wins);
            tape.select(takes_second, b, a)
        }
        Node::Fold(fold) if has_changed(tape, &fold) => {
            let (zeros, _) = first_zero(tape, &fold, &[]);
            let zero = tape.fold(zeros);
            let extreme = tape.fold(*fold);
            with_zero(tape, extreme, zero)
        }
        node => tape.make(node),
    }
}

/// The value that stands for a statement. A scatter has been through [`without_nans`].
pub fn value(tape: &mut Tape, defined: Value) -> Value {
    let statement = tape[defined].clone();
    let Def::Scatter { fold, subs } = &statement.def else { return defined };
    if !has_changed(tape, fold) {
        return defined;
    }
    let (fold, subs) = first_zero(tape, fold, subs);
    let zeros = tape.define(statement.rule, &statement.shape, Def::Scatter { fold, subs });
    let cell = tape.axes(&statement.shape);
    let [extreme, zero] = [defined, zeros].map(|value| tape.read(value, &cell));
    let body = with_zero(tape, extreme, zero);
    tape.define(statement.rule, &statement.shape, Def::Map(body))
}

/// The loops of a fold or a scatter, in which a NaN counts for nothing.
pub fn without_nans(tape: &mut Tape, fold: Fold) -> Fold {
    if !has_changed(tape, &fold) {
        return fold;
    }
    // The term is replaced and not filtered out, so that it still faults where it did.
    let is_number = tape.compare(CompareOp::Eq, fold.term, fold.term);
    let identity = tape.identity(fold.op, tape.ty(fold.term));
    Fold { term: tape.select(is_number, fold.term, identity), ..fold }
}

fn has_changed(tape: &Tape, fold: &Fold) -> bool {
    matches!(fold.op, FoldOp::Min | FoldOp::Max) && tape.ty(fold.term).is_float()
}

/// The first term that is a zero, as the last of the same loops run backwards; and a scatter's subscripts in them.
fn first_zero(tape: &mut Tape, fold: &Fold, subs: &[Expr]) -> (Fold, Subs) {
    let fold = fold.map(|operand| tape.unguarded(operand));
    let mut images = vec![None; fold.level.into()];
    let mut bounds = smallvec::SmallVec::new();
    for &(start, end) in &fold.bounds {
        let moved = tape.substitute_some(&[start, end], images.clone());
        let index = tape.counter(images.len(), moved[0], moved[1]);
        images.push(Some(tape.affine(&[(moved[0], 1), (moved[1], 1), (index, -1)], -1)));
        bounds.push((moved[0], moved[1]));
    }
    let is_zero = is_zero(tape, fold.term);
    let filter = tape.and(fold.filter, is_zero);
    let moved = tape.substitute_some(&[&[filter, fold.term], subs].concat(), images);
    (Fold { op: FoldOp::Last, level: fold.level, bounds, filter: moved[0], term: moved[1] }, moved[2..].into())
}

fn with_zero(tape: &mut Tape, extreme: Expr, zero: Expr) -> Expr {
    let is_zero = is_zero(tape, extreme);
    tape.select(is_zero, zero, extreme)
}

fn is_zero(tape: &mut Tape, expr: Expr) -> Expr {
    let zero = tape.literal(tape.ty(expr), 0.0);
    tape.compare(CompareOp::Eq, expr, zero)
}
