//! Small forms of expression that lowering looks for.

use esmc_model::{ExprId, Exprs, Node, Op, Symbol, VarId};
use rustc_hash::FxHashSet;

/// A loop index plus a whole number.
#[derive(Clone, Copy)]
pub struct Shifted {
    pub symbol: Symbol,
    pub by: i64,
}

/// An expression as `i`, `i + 2`, `2 + i` or `i - 2`.
pub fn as_shifted(exprs: &Exprs, id: ExprId) -> Option<Shifted> {
    let shifted = |symbol: Symbol, by: f64| {
        let is_whole = by.fract() == 0.0 && by.abs() < 1e12;
        is_whole.then_some(Shifted { symbol, by: by as i64 })
    };
    match &exprs[id] {
        Node::Loop(symbol) => Some(Shifted { symbol: *symbol, by: 0 }),
        Node::Apply(op, operands) if operands.len() == 2 => match (op, &exprs[operands[0]], &exprs[operands[1]]) {
            (Op::Add, Node::Loop(symbol), Node::Number(by)) | (Op::Add, Node::Number(by), Node::Loop(symbol)) => {
                shifted(*symbol, by.0)
            }
            (Op::Sub, Node::Loop(symbol), Node::Number(by)) => shifted(*symbol, -by.0),
            _ => None,
        },
        _ => None,
    }
}

/// The variable that a node is, if it is one.
pub fn as_variable(exprs: &Exprs, id: ExprId) -> Option<VarId> {
    if let Node::Var(variable) = exprs[id] { Some(variable) } else { None }
}

/// The variable of which a node is a cell or a slice, if it is one.
pub fn subscripted(exprs: &Exprs, id: ExprId) -> Option<VarId> {
    let Node::Index(array, _) = exprs[id] else { return None };
    as_variable(exprs, array)
}

/// Whether the operator gives 0 or 1, which is exact in every precision.
pub fn is_flag(op: Op) -> bool {
    matches!(op, Op::Lt | Op::Le | Op::Gt | Op::Ge | Op::Eq | Op::Ne | Op::And | Op::Or | Op::Not)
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

/// The conditions that must all hold for a filter to hold, each once, in reading order.
pub fn conjuncts(exprs: &Exprs, filter: Option<ExprId>) -> Vec<ExprId> {
    let mut found = Vec::new();
    let mut seen = FxHashSet::default();
    let mut stack = Vec::from_iter(filter);
    while let Some(id) = stack.pop() {
        if !seen.insert(id) {
            continue;
        }
        match &exprs[id] {
            Node::Apply(Op::And, operands) => stack.extend(operands.iter().rev()),
            _ => found.push(id),
        }
    }
    found
}
