//! Shapes and ranges for a statement to be built on: those that are guesses, or beyond the limits, are refused.

use super::infer::Shapes;
use crate::analysis::equations::{Domain, Gives, Piece};
use crate::analysis::loops::{range_of, set_of};
use crate::axes::{Axes, Axis, cell_count, check_size, show_axes};
use crate::limits::MAX_CELLS;
use crate::place::{Binding, Scope, lookup};
use crate::refusal::{Lowered, Refusal};
use esmc_model::{ExprId, Faq, Node, Range, Symbol, VarId};
use esmc_source::Diagnostic;
use esmc_tape::Expr;

/// The greatest size of a loop index, which leaves binary64 room to add and compare such indices exactly.
const MAX_SUBSCRIPT: u64 = 1 << 50;

/// The shape of a variable.
pub fn checked_shape(shapes: &mut Shapes, variable: VarId) -> Lowered<Axes> {
    let axes = shapes.of_variable(variable);
    for set in axes.iter().filter_map(|axis| axis.set) {
        shapes.require_set(set)?;
    }
    check_size(shapes.system.model, &axes)?;
    Ok(axes)
}

/// The values of one index of the `faq` that is the node `id`.
pub fn checked_range(shapes: &mut Shapes, id: ExprId, faq: &Faq, symbol: Symbol) -> Lowered<Axis> {
    let name = shapes.system.model.exprs.name(symbol);
    if let Some(set) = set_of(faq, symbol) {
        shapes.require_set(set)?;
    }
    let Some(axis) = shapes.of_index(faq, symbol) else {
        let text = format!("the range of `{name}` is not declared, and the arrays that it subscripts settle none");
        return Err(Refusal::invalid(id, "unbound_index_symbol", text));
    };
    let is_within_limits = axis.len <= MAX_CELLS
        && axis.start.unsigned_abs() <= MAX_SUBSCRIPT
        && axis.step.unsigned_abs() <= MAX_SUBSCRIPT >> (axis.len + 1).ilog2();
    if !is_within_limits {
        let text = format!("the range of `{name}` is beyond the limit of {MAX_CELLS} values within ±2^50");
        return Err(Refusal::beyond_limit(id, text));
    }
    Ok(axis)
}

/// The values of an index of a left side. If that declares none, a `faq` on the right may.
pub fn left_range(shapes: &mut Shapes, piece: &Piece, domain: Domain, symbol: Symbol) -> Lowered<Axis> {
    let declares = |faq: &Faq| *range_of(faq, symbol) != Range::Inferred;
    match shapes.system.node(piece.rhs) {
        Node::Faq(right) if !declares(domain.faq) && declares(right) => checked_range(shapes, piece.rhs, right, symbol),
        _ => checked_range(shapes, domain.id, domain.faq, symbol),
    }
}

/// The output indices of a `faq` at one cell of its result.
pub fn output_bindings(shapes: &mut Shapes, id: ExprId, faq: &Faq, cell: &[Expr]) -> Lowered<Scope> {
    let mut outputs = Scope::new();
    for (&output, &position) in faq.output.iter().zip(cell) {
        let Some(symbol) = output else { continue };
        if lookup(&outputs, symbol).is_some() {
            let text = format!("the output index `{}` is listed twice", shapes.system.model.exprs.name(symbol));
            return Err(Refusal::shape_mismatch(id, text));
        }
        let axis = checked_range(shapes, id, faq, symbol)?;
        outputs.push(Binding { symbol, axis, position, member: None });
    }
    Ok(outputs)
}

/// Refuses a `faq` that is the whole right side, and whose ranges leave out cells of a variable with these axes.
pub fn check_extents(shapes: &mut Shapes, piece: &Piece, axes: &[Axis]) -> Lowered<()> {
    let Node::Faq(faq) = shapes.system.node(piece.rhs) else { return Ok(()) };
    let own = shapes.of_expr(piece.rhs);

    // Index sets align by name and not by position.
    if own.iter().zip(axes).any(|(own, all)| own.set.is_some() && own.set != all.set) {
        return Ok(());
    }
    // The `1` of `output_idx` asks to be spread.
    let is_short = |k: usize| faq.output.get(k).is_some_and(Option::is_some) && own[k].len < axes[k].len;
    // A rate may repeat along the axes that it lacks. The ranges of a definition are the variable's extents.
    let lacks_axes =
        piece.gives != Gives::Rate && (1..axes.len()).contains(&own.len()) && own.iter().all(|axis| axis.set.is_none());
    if !lacks_axes && !(0..own.len().min(axes.len())).any(is_short) {
        return Ok(());
    }

    let [own, all] = [&own[..], axes].map(|axes| show_axes(shapes.system.model, axes));
    let text = format!("a `faq` of shape {own} leaves cells of {all} without a value");
    let finding = Diagnostic::invalid("array_shape_mismatch", text)
        .advise("`makearray` puts a `faq` at its own subscripts, among zeros");
    Err(Refusal::of_rule(piece.rhs, finding))
}

/// Whether a `faq` with the axes `own` gives only some cells of a state, as an initial condition may.
pub fn is_partial(faq: &Faq, own: &[Axis], state: &[Axis]) -> bool {
    let is_smaller = own.len() == state.len()
        && cell_count(own) < cell_count(state)
        && own.iter().zip(state).all(|(own, all)| own.len <= all.len);
    is_smaller && !faq.output.contains(&None) && own.iter().any(|axis| axis.set.is_none())
}
