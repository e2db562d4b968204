//! Rules 1 and 2, after which any id may be followed, and no walk goes round in a circle.

use super::rule::{Check, require};
use crate::{HoldsIds, Id, Model};

pub(super) fn in_range(model: &Model) -> Check {
    let is_listed = |id| match id {
        Id::Expr(id) => id.index() < model.exprs.len(),
        Id::Variable(id) => id.index() < model.variables.len(),
        Id::Set(id) => id.index() < model.sets.len(),
        Id::Component(id) => id.index() < model.components.len(),
        Id::Table(id) => id.index() < model.tables.len(),
        Id::DataSource(id) => id.index() < model.data_sources.len(),
        Id::Attribution(id) => id.index() < model.attributions.len(),
        Id::Symbol(id) => id.index() < model.exprs.symbol_count(),
    };
    for node in model.exprs.ids() {
        if let Some(id) = first_breaking(&model.exprs[node], is_listed) {
            return Err(format!("node {} holds {id:?}, which does not exist", node.index()));
        }
    }
    first_breaking(model, is_listed).map_or(Ok(()), |id| Err(format!("the model holds {id:?}, which does not exist")))
}

pub(super) fn in_order(model: &Model) -> Check {
    for node in model.exprs.ids() {
        let late = first_breaking(&model.exprs[node], |id| !matches!(id, Id::Expr(operand) if operand >= node));
        require!(late.is_none(), "node {} does not follow its operands", node.index());
    }
    for (id, component) in model.components.iter() {
        require!(component.parent.is_none_or(|parent| parent < id), "`{}` does not follow its parent", component.name);
    }
    for (whole, attribution) in model.attributions.iter() {
        let late = first_breaking(attribution, |id| !matches!(id, Id::Attribution(part) if part >= whole));
        require!(late.is_none(), "attribution {} does not follow its parts", whole.index());
    }
    Ok(())
}

/// The first id of `holder` that `is_valid` refuses.
fn first_breaking(holder: &impl HoldsIds, is_valid: impl Fn(Id) -> bool) -> Option<Id> {
    let mut first = None;
    holder.for_each_id(&mut |id| {
        if first.is_none() && !is_valid(id) {
            first = Some(id);
        }
    });
    first
}
