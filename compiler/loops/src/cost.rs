//! Estimates of work, in simple vector operations. They steer choices and never change a result.

use crate::ir::RARE_CALLS;
use esmc_tape::{BinaryOp, Cadence, Def, Expr, Extent, Fold, Node, Statement, Tape, Type, UnaryOp, deep};
use rustc_hash::FxHashMap;

/// The length assumed for an axis that is given at run time.
const TYPICAL_EXTENT: i64 = 1024;
/// The length assumed for a ragged row.
const TYPICAL_ROW: i64 = 8;
/// The cost of a scalar call for each lane of a vector.
pub const CALL: i64 = 200;
/// The least cost of a term that is better computed ahead, in vectors, than within a loop that has one lane.
pub const SERIAL_TERM: i64 = 10;

/// The length of an axis, or a typical one.
pub fn nominal(extent: Extent) -> i64 {
    if extent.size.is_some() { extent.max.min(TYPICAL_EXTENT) } else { extent.max }
}

/// The cells of a box, or a typical number.
pub fn nominal_cells(shape: &[Extent]) -> i64 {
    shape.iter().fold(1, |cells, &extent| cells.saturating_mul(nominal(extent)))
}

/// The number of terms of a fold, or a typical one.
pub fn trips(tape: &Tape, fold: &Fold) -> i64 {
    fold.bounds.iter().fold(1, |trips, &(start, end)| {
        let most = tape.range(end).hi.saturating_sub(tape.range(start).lo).max(0);
        let typical = match (tape.is_literal(start), tape.is_literal(end)) {
            (true, true) => most,
            _ if tape.facts(end).reads => TYPICAL_ROW,
            _ => TYPICAL_EXTENT,
        };
        trips.saturating_mul(most.min(typical))
    })
}

/// The name of the runtime's function that carries out an operation, if no instruction does.
pub fn callee(node: &Node) -> Option<&'static str> {
    use UnaryOp::*;
    match *node {
        Node::Unary(op @ (Sin | Cos | Tan | Sinh | Cosh | Asinh | Acosh | Atanh), _) => Some(op.name()),
        _ => None,
    }
}

/// The cost of one operation without its operands. Index arithmetic and scalars come free, from outside the loop.
pub fn own(tape: &Tape, expr: Expr) -> i64 {
    let facts = tape.facts(expr);
    match tape[expr] {
        ref node if let Some(name) = callee(node) => {
            if RARE_CALLS.contains(&name) {
                2
            } else {
                CALL
            }
        }
        Node::Read(_, ref subs) if subs.iter().any(|&sub| tape.facts(sub).reads) => 8,
        Node::Read(..) => i64::from(facts.levels != 0),
        Node::Float(..) => 0,
        _ if !facts.reads && !facts.ty.is_float() => 0,
        Node::Unary(UnaryOp::Sqrt, _) | Node::Binary(BinaryOp::Div, ..) => 10,
        Node::Convert(Type::Int, _) => 10,
        _ => 1,
    }
}

/// The cost of some expressions for one cell, with shared parts counted once.
pub fn total(tape: &Tape, roots: &[Expr]) -> i64 {
    total_above(tape, roots, None)
}

/// The same within a fold at `level`, leaving out what does not change with its loops.
fn total_above(tape: &Tape, roots: &[Expr], level: Option<u8>) -> i64 {
    let mut folds = 0i64;
    let plain = tape.postorder_where(roots, |expr| {
        let varies = level.is_none_or(|level| tape.facts(expr).levels >> level != 0);
        let Node::Fold(fold) = &tape[expr] else { return varies };
        folds = folds.saturating_add(if varies { of_fold(tape, fold) } else { 0 });
        false
    });
    plain.iter().fold(folds, |sum, &expr| sum.saturating_add(own(tape, expr)))
}

/// The cost of all terms of a fold.
pub fn of_fold(tape: &Tape, fold: &Fold) -> i64 {
    let term = total_above(tape, &[fold.filter, fold.term], Some(fold.level));
    trips(tape, fold).saturating_mul(term.saturating_add(1))
}

/// About how many operations a tape computes anew in each call.
pub fn work(tape: &Tape) -> i64 {
    let statements = tape.live_values().into_iter().map(|value| &tape[value]);
    let of_one = |statement: &Statement| match &statement.def {
        Def::Scatter { fold, .. } => of_fold(tape, fold),
        Def::Routine(..) => nominal_cells(&statement.shape).saturating_mul(CALL),
        def if def.binds_axes() => nominal_cells(&statement.shape).saturating_mul(total(tape, &def.roots())),
        def => total(tape, &def.roots()),
    };
    statements.filter(|statement| statement.cadence == Cadence::Continuous).map(of_one).fold(0, i64::saturating_add)
}

/// The number of operations that some expressions compile to.
pub fn size(tape: &Tape, roots: &[Expr]) -> usize {
    tape.postorder_where(roots, |expr| !tape.is_literal(expr)).len()
}

/// Costs that count a shared part at each use: too high for a large graph, but found in constant time.
#[derive(Default)]
pub struct TreeCosts(FxHashMap<Expr, i64>);

impl TreeCosts {
    /// The cost of an expression as a tree.
    pub fn of(&mut self, tape: &Tape, expr: Expr) -> i64 {
        if let Some(&known) = self.0.get(&expr) {
            return known;
        }
        let operands = deep(|| tape[expr].operands().iter().fold(0i64, |sum, &x| sum.saturating_add(self.of(tape, x))));
        let repeats = if let Node::Fold(fold) = &tape[expr] { trips(tape, fold) } else { 1 };
        let cost = operands.saturating_add(own(tape, expr)).saturating_mul(repeats);
        self.0.insert(expr, cost);
        cost
    }
}
