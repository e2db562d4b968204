//! Adds variables to a flat model. They follow the model's own, which keep their indices.

use crate::{ComponentId, Equation, ExprId, Faq, Model, Node, Range, SetId, Symbol, VarId, Variable, VariableKind};
use esmc_source::{Diagnostic, Span};

/// Makes a variable of any kind readable as an observed value, and returns that value's name.
pub fn reader(model: &mut Model, id: VarId) -> String {
    let name = format!("$value({})", model.variables[id].name);
    let span = model.variables[id].span;
    let mut added = model.variables.as_slice().iter().rev().take_while(|variable| variable.is_added);
    if added.any(|variable| variable.name == name) {
        return name;
    }
    let value = model.exprs.add(Node::Var(id), span);
    observed(model, name, value, Some(id), span)
}

/// Adds a test's reference for the variable `field`, in which the name of an axis is the subscript along it.
pub fn reference(model: &mut Model, expr: ExprId, field: VarId, span: Span) -> Result<String, Diagnostic> {
    let axes = model.variables[field].shape.clone().unwrap_or_default();
    if let Some(axis) = axis_read_as_variable(model, expr, field, &axes) {
        let message = format!("in this reference, `{axis}` is both an axis and a variable");
        return Err(Diagnostic::invalid("assertion", message).at(span).advise("rename one of them"));
    }
    let value = mapped_over(model, expr, &axes, span);
    let name = format!("$reference{}({})", model.variables.len(), model.variables[field].name);
    Ok(observed(model, name, value, Some(field), span))
}

/// The first of `axes` whose name, in `expr`, was taken for a variable of the component of `field`.
fn axis_read_as_variable<'a>(model: &'a Model, expr: ExprId, field: VarId, axes: &[SetId]) -> Option<&'a str> {
    let owner = &model.components[model.variables[field].component].name;
    let nodes = model.exprs.bottom_up(expr);
    let is_read = |name: &str| {
        nodes.iter().any(|&id| matches!(model.exprs[id], Node::Var(read) if model.variables[read].name == name))
    };
    axes.iter().map(|&set| model.sets[set].name.as_str()).find(|axis| is_read(&format!("{owner}.{axis}")))
}

/// A `faq` over `axes` in which each coordinate of `expr` is the index along its axis, or `expr` if it has none.
fn mapped_over(model: &mut Model, expr: ExprId, axes: &[SetId], span: Span) -> ExprId {
    // Two digits keep the indices sorted by name, as the ranges of a `faq` are.
    let indices: Vec<Symbol> =
        (0..axes.len()).map(|axis| model.exprs.private_symbol(&format!("$axis{axis:02}"))).collect();
    let body = model.substitute(expr, |model, node| {
        let Node::Coordinate(_, Some(set)) = node else { return None };
        let axis = axes.iter().position(|other| other == set)?;
        Some(model.exprs.add(Node::Loop(indices[axis]), span))
    });
    if body == expr {
        return expr;
    }
    let ranges = indices.iter().zip(axes).map(|(&index, &set)| (index, Range::Set(set, Vec::new()))).collect();
    let output = indices.into_iter().map(Some).collect();
    model.exprs.add(Node::Faq(Box::new(Faq::over(ranges, output, body))), span)
}

/// Adds `name = value`, with the shape and the precision of `like` if there is one, and gives the name back.
pub(super) fn observed(model: &mut Model, name: String, value: ExprId, like: Option<VarId>, span: Span) -> String {
    let variable = blank(model, name.clone(), VariableKind::Unknown, like, span);
    let component = variable.component;
    let id = model.variables.push(variable);
    let lhs = model.exprs.add(Node::Var(id), span);
    model.equations.push(Equation::new(lhs, value, component, span));
    name
}

/// An added variable without a value, which is described as `like` is.
pub(crate) fn blank(model: &Model, name: String, kind: VariableKind, like: Option<VarId>, span: Span) -> Variable {
    let like = like.map(|id| &model.variables[id]);
    Variable {
        name,
        component: like.map_or(ComponentId::new(0), |like| like.component),
        kind,
        shape: like.and_then(|like| like.shape.clone()),
        units: like.and_then(|like| like.units.clone()),
        description: like.and_then(|like| like.description.clone()),
        default: None,
        precision: like.and_then(|like| like.precision),
        bounds: [None; 2],
        bound_variables: [None; 2],
        sampled: false,
        updates: Vec::new(),
        is_added: true,
        span,
    }
}
