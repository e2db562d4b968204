//! The derivative of any reduction as a weighted sum of the derivatives of its terms.
//!
//! ```text
//! fold max(i: x[i])       =>      fold add(i if i is the first at which x[i] is the greatest: dx[i])
//! ```

use crate::algebra::Algebra;
use crate::nest::loops_of;
use crate::rules::is_returned;
use esmc_tape::{CompareOp, Def, Expr, Fold, FoldOp, Tape, Value};

/// The partial of a reduction with respect to its term, over the reduction's own loops.
pub(crate) enum Share {
    /// One.
    Whole,
    /// One where this holds, else none.
    Chosen(Expr),
    /// This number.
    Weighted(Expr),
}

/// The share of each term of a fold.
pub(crate) fn share_in_fold(tape: &mut Tape, fold: &Fold) -> Share {
    share(tape, fold, |tape, other| tape.fold(other))
}

/// The share of each term of a scatter.
pub(crate) fn share_in_scatter(tape: &mut Tape, scatter: Value) -> Share {
    let statement = tape[scatter].clone();
    let Def::Scatter { fold, subs } = &statement.def else { unreachable!("the statement is a scatter") };
    share(tape, fold, |tape, other| {
        let is_same = other == *fold;
        let def = Def::Scatter { fold: other, subs: subs.clone() };
        let value = if is_same { scatter } else { tape.define(statement.rule, &statement.shape, def) };
        tape.read(value, subs)
    })
}

/// `reduce` gives, within the loops, the result of another reduction over the same terms.
fn share(tape: &mut Tape, fold: &Fold, mut reduce: impl FnMut(&mut Tape, Fold) -> Expr) -> Share {
    let mut over = |tape: &mut Tape, op, condition, term| {
        let filter = tape.and(fold.filter, condition);
        reduce(tape, Fold { op, filter, term, ..fold.clone() })
    };
    let always = tape.bool(true);
    let (order, mut chosen) = match fold.op {
        FoldOp::Add => return Share::Whole,
        FoldOp::Mul => return Share::Weighted(product_of_others(tape, fold.term, over)),
        FoldOp::Last => (FoldOp::Max, always),
        FoldOp::Min | FoldOp::Max => {
            let extreme = over(tape, fold.op, always, fold.term);
            (FoldOp::Min, is_returned(tape, fold.term, extreme))
        }
    };
    // Among equal terms the first is the one returned, and among the terms of `Last` the last.
    for one in loops_of(tape, fold) {
        let winner = over(tape, order, chosen, one.index);
        let wins = tape.compare(CompareOp::Eq, one.index, winner);
        chosen = tape.and(chosen, wins);
    }
    Share::Chosen(chosen)
}

/// The product of all other terms, in linear time and right when some terms are 0.
fn product_of_others(tape: &mut Tape, term: Expr, mut over: impl FnMut(&mut Tape, FoldOp, Expr, Expr) -> Expr) -> Expr {
    let is_zero = tape.test(term, CompareOp::Eq, 0.0);
    let one = tape.int(1);
    let none = tape.int(0);
    let is_factor = tape.not(is_zero);
    let product = over(tape, FoldOp::Mul, is_factor, term);
    let zeros = over(tape, FoldOp::Add, is_zero, one);
    let own_zeros = tape.select(is_zero, one, none);
    let quotient = tape.div(product, term);
    let survives = tape.compare(CompareOp::Eq, zeros, own_zeros);
    let others = tape.select(is_zero, product, quotient);
    tape.mask(survives, others)
}
