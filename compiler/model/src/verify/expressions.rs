//! Rules 3 to 6.

use super::rule::{Check, require};
use crate::free_indices::free_indices;
use crate::{Array, ExprId, Faq, HoldsIds, Model, Node, Range, Update};
use rustc_hash::FxHashSet;

/// Checks each node, and says of the first that fails which it is.
fn each_node(model: &Model, check: impl Fn(&Node) -> Check) -> Check {
    let locate = |id: ExprId, message| format!("in node {}, {message}", id.index());
    model.exprs.ids().try_for_each(|id| check(&model.exprs[id]).map_err(|message| locate(id, message)))
}

pub(super) fn arities(model: &Model) -> Check {
    each_node(model, |node| {
        let (name, arity, operands) = match node {
            Node::Apply(op, operands) => (op.name(), op.arity(), operands),
            Node::Call(function, operands) => (function.name(), function.arity(), operands),
            Node::Concat(operands, _) => ("concat", 1..=usize::MAX, operands),
            Node::Skolem(operands) => ("skolem", 1..=usize::MAX, operands),
            Node::Lookup(table, inputs, output) => {
                let table = &model.tables[*table];
                require!(*output < table.outputs.len(), "`{}` has no output {output}", table.name);
                (table.name.as_str(), table.axes.len()..=table.axes.len(), inputs)
            }
            _ => return Ok(()),
        };
        require!(arity.contains(&operands.len()), "`{name}` has {} operands", operands.len());
        Ok(())
    })
}

pub(super) fn arrays(model: &Model) -> Check {
    each_node(model, |node| {
        if let Node::Const(literal) = node {
            require!(!literal.0.shape.is_empty(), "a `const` has no axis");
            require!(is_well_formed(&literal.0), "a `const` is malformed");
        }
        Ok(())
    })?;
    for variable in model.variables.as_slice() {
        let is_read = variable.updates.iter().any(Update::reads_static_data);
        let is_sound = |default| if is_read { has_its_shape(default) } else { is_well_formed(default) };
        require!(variable.default.iter().all(is_sound), "the default of `{}` is malformed", variable.name);
    }
    for table in model.tables.as_slice() {
        require!(table.outputs.iter().all(is_well_formed), "an output of `{}` is malformed", table.name);
    }
    for test in &model.tests {
        let mut overrides = test.initial_conditions.iter().chain(&test.parameters);
        require!(overrides.all(|entry| is_well_formed(&entry.value)), "a value of the test `{}` is malformed", test.id);
    }
    Ok(())
}

fn has_its_shape(array: &Array) -> bool {
    array.shape.iter().fold(1_usize, |cells, &extent| cells.saturating_mul(extent)) == array.values.len()
}

fn is_well_formed(array: &Array) -> bool {
    has_its_shape(array) && !array.values.iter().any(|value| value.is_nan())
}

pub(super) fn ranges(model: &Model) -> Check {
    each_node(model, |node| match node {
        Node::Faq(faq) => faq_ranges(model, faq),
        Node::MakeArray(regions) => {
            for &[first, last] in regions.iter().flat_map(|region| &region.bounds) {
                require!(last >= first.saturating_sub(1), "a region runs from {first} to {last}");
            }
            Ok(())
        }
        _ => Ok(()),
    })
}

fn faq_ranges(model: &Model, faq: &Faq) -> Check {
    let name = |index| model.exprs.name(index);
    require!(faq.ranges.is_sorted_by_key(|&(index, _)| name(index)), "the indices are not sorted by name");
    for (index, range) in &faq.ranges {
        require!(!matches!(range, Range::Dense { step: 0, .. }), "the step of `{}` is 0", name(*index));
    }
    let bound: FxHashSet<_> = faq.ranges.iter().map(|&(index, _)| index).collect();
    for index in faq.output.iter().flatten() {
        require!(bound.contains(index), "the output `{}` has no range", name(*index));
    }
    Ok(())
}

pub(super) fn bound_indices(model: &Model) -> Check {
    let mut roots = Vec::new();
    model.events.for_each_expr(|root| roots.push(root));
    model.variables.for_each_expr(|root| roots.push(root));
    model.reactions.for_each_expr(|root| roots.push(root));
    model.tests.for_each_expr(|root| roots.push(root));
    let is_added = |lhs| matches!(model.exprs[lhs], Node::Var(variable) if model.variables[variable].is_added);
    roots.extend(model.equations.iter().filter(|equation| is_added(equation.lhs)).map(|equation| equation.rhs));
    if roots.is_empty() {
        return Ok(());
    }
    let free = free_indices(&model.exprs);
    for root in roots {
        if let Some(&index) = free[root].first() {
            return Err(format!("in node {}, nothing binds the index `{}`", root.index(), model.exprs.name(index)));
        }
    }
    Ok(())
}
