//! The loops of a `faq`: which indices are reduced, in which order, and whether they are a scan.

use super::patterns::{as_shifted, conjuncts, mirrored};
use super::system::System;
use crate::place::{Binding, Scope, lookup};
use esmc_model::{ExprId, Exprs, Faq, Model, Node, Op, Range, Reduce, SetId, SetKind, Symbol};

/// The range that a `faq` declares for one of its indices.
pub fn range_of(faq: &Faq, symbol: Symbol) -> &Range {
    faq.ranges.iter().find(|(bound, _)| *bound == symbol).map_or(&Range::Inferred, |(_, range)| range)
}

/// The index set that an index ranges over, if it does.
pub fn set_of(faq: &Faq, symbol: Symbol) -> Option<SetId> {
    if let Range::Set(set, _) = range_of(faq, symbol) { Some(*set) } else { None }
}

/// Every index that a `faq` binds, by name.
pub fn indices(faq: &Faq) -> impl Iterator<Item = Symbol> {
    faq.ranges.iter().map(|&(symbol, _)| symbol)
}

/// Whether the index is one of the result's axes.
pub fn is_output(faq: &Faq, symbol: Symbol) -> bool {
    faq.output.contains(&Some(symbol))
}

/// The indices of a `faq` on the right, if they have the names of those on the left, whose values they then take.
pub fn shared_frame(faq: &Faq, frame: &[Binding]) -> Option<Scope> {
    let shared: Scope = faq.output.iter().flatten().map(|&symbol| lookup(frame, symbol)).collect::<Option<_>>()?;
    (shared.len() == frame.len() && !frame.is_empty() && !faq.distinct).then_some(shared)
}

/// Whether a `faq` invents values, so that an index over a ragged set stands for the member and not for its position.
pub fn invents_values(exprs: &Exprs, faq: &Faq) -> bool {
    faq.distinct
        || faq.key.is_some()
        || matches!(faq.reduce, Reduce::ArgMin(_) | Reduce::ArgMax(_))
        || matches!(exprs[faq.body], Node::Skolem(_) | Node::Rank(_))
}

/// The indices that select the row of a ragged range: those that it names, or else those over the parent sets.
pub fn parents(model: &Model, faq: &Faq, symbol: Symbol) -> Vec<Symbol> {
    let Range::Set(set, named) = range_of(faq, symbol) else { return Vec::new() };
    let SetKind::Ragged { parents, .. } = &model.sets[*set].kind else { return Vec::new() };
    if !named.is_empty() {
        return named.clone();
    }
    let only_index_over = |&parent: &SetId| {
        let mut over = indices(faq).filter(|&other| set_of(faq, other) == Some(parent));
        over.next().filter(|_| over.next().is_none())
    };
    parents.iter().filter_map(only_index_over).collect()
}

/// The indices that are reduced, outermost first: in the order of their names, but a ragged one inside its parents.
pub fn loop_order(system: &System, faq: &Faq) -> Vec<Symbol> {
    // The output index of a set only counts its members, unless its key or its filter uses it.
    let is_searched = |symbol: Symbol| {
        faq.distinct && [faq.key, faq.filter].into_iter().flatten().any(|id| system.traits.uses(id, symbol))
    };
    let mut waiting: Vec<Symbol> =
        indices(faq).filter(|&symbol| !is_output(faq, symbol) || is_searched(symbol)).collect();

    let mut order = Vec::new();
    while !waiting.is_empty() {
        let is_ready =
            |&symbol: &Symbol| parents(system.model, faq, symbol).iter().all(|parent| !waiting.contains(parent));
        let next = waiting.iter().position(is_ready).unwrap_or(0);
        order.push(waiting.remove(next));
    }
    order
}

/// The values of the one reduced index that count: those up to `edge + shift`, or from there on.
#[derive(Clone, Copy)]
pub struct Window {
    /// The part of the filter that says so.
    pub condition: ExprId,
    /// The reduced index.
    pub inner: Symbol,
    pub edge: Symbol,
    pub shift: i64,
    /// Whether the window runs to the end of the range, and is folded from there.
    pub is_reverse: bool,
}

/// The window of a scan.
pub fn window(system: &System, faq: &Faq) -> Option<Window> {
    let [inner] = loop_order(system, faq)[..] else { return None };
    let exprs = &system.model.exprs;
    conjuncts(exprs, faq.filter).into_iter().find_map(|condition| as_window(exprs, faq, inner, condition))
}

fn as_window(exprs: &Exprs, faq: &Faq, inner: Symbol, condition: ExprId) -> Option<Window> {
    let Node::Apply(op @ (Op::Lt | Op::Le | Op::Gt | Op::Ge), sides) = &exprs[condition] else { return None };
    let left = as_shifted(exprs, sides[0])?;
    let right = as_shifted(exprs, sides[1])?;
    let (op, own, edge) = if left.symbol == inner { (*op, left, right) } else { (mirrored(*op), right, left) };
    if own.symbol != inner || edge.symbol == inner {
        return None;
    }

    // The format folds in reverse only where a bare comparison with an output index is the whole filter. Any other
    // suffix is folded upwards, and so has no running total.
    let is_reverse = matches!(op, Op::Gt | Op::Ge);
    let is_bare = faq.filter == Some(condition) && own.by == 0 && edge.by == 0 && is_output(faq, edge.symbol);
    if is_reverse && !is_bare {
        return None;
    }
    let shift = edge.by - own.by + i64::from(op == Op::Gt) - i64::from(op == Op::Lt);
    Some(Window { condition, inner, edge: edge.symbol, shift, is_reverse })
}
