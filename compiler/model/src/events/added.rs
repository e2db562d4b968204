//! Adds variables to a flat model. They follow the model's own, which keep their indices.

use super::substitute::{nodes, substitute};
use crate::{ComponentId, Equation, ExprId, Faq, Kind, Model, Node, Range, Reduce, VarId, Variable};
use esmc_source::{Diagnostic, Span};

/// The name of the observed value that [`reader`] adds for a variable.
pub fn reader_name(variable: &str) -> String {
    format!("$value({variable})")
}

/// Makes a variable of any kind readable as an observed value, and returns that value's name.
pub fn reader(model: &mut Model, id: VarId) -> String {
    let Variable { name, span, .. } = &model.variables[id];
    let (name, span) = (reader_name(name), *span);
    let mut added = model.variables.as_slice().iter().rev().take_while(|variable| variable.is_added);
    if !added.any(|variable| variable.name == name) {
        let value = model.exprs.add(Node::Var(id), span);
        observed(model, name.clone(), value, Some(id), span);
    }
    name
}

/// Adds a test's reference for the variable `field`, in which the name of an axis is the subscript along it.
pub fn reference(model: &mut Model, expr: ExprId, field: VarId, span: Span) -> Result<String, Diagnostic> {
    let sets = model.variables[field].shape.clone().unwrap_or_default();
    let owner = &model.components[model.variables[field].component].name;
    let read = nodes(model, expr);
    for axis in sets.iter().map(|&set| &model.sets[set].name) {
        let full = format!("{owner}.{axis}");
        if read.iter().any(|&id| matches!(model.exprs[id], Node::Var(id) if model.variables[id].name == full)) {
            let message = format!("in this reference, `{axis}` is both an axis and a variable");
            return Err(Diagnostic::invalid("assertion", message).at(span).advise("rename one of them"));
        }
    }
    let symbols: Vec<_> = (0..sets.len()).map(|axis| model.exprs.symbol(&format!("$axis{axis:02}"))).collect();
    let body = substitute(model, expr, &mut |model, node| {
        let Node::Coordinate(_, Some(set)) = node else { return None };
        let axis = sets.iter().position(|other| other == set)?;
        Some(model.exprs.add(Node::Loop(symbols[axis]), span))
    });
    let mut value = expr;
    if body != expr {
        let ranges = symbols.iter().zip(sets).map(|(&symbol, set)| (symbol, Range::Set(set, Vec::new()))).collect();
        let output = symbols.into_iter().map(Some).collect();
        let (reduce, joins) = (Reduce::Sum, Vec::new());
        let map = Faq { output, ranges, reduce, body, filter: None, joins, distinct: false, key: None };
        value = model.exprs.add(Node::Faq(Box::new(map)), span);
    }
    let name = format!("$reference{}({})", model.variables.len(), model.variables[field].name);
    Ok(observed(model, name, value, Some(field), span))
}

/// Adds `name = value`, with the shape and the precision of `like` if there is one.
pub(crate) fn observed(model: &mut Model, name: String, value: ExprId, like: Option<VarId>, span: Span) -> String {
    let variable = blank(model, name.clone(), Kind::Unknown, like, span);
    let component = variable.component;
    let id = model.variables.push(variable);
    let lhs = model.exprs.add(Node::Var(id), span);
    model.equations.push(Equation { lhs, rhs: value, component, span });
    name
}

pub(crate) fn blank(model: &Model, name: String, kind: Kind, like: Option<VarId>, span: Span) -> Variable {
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
