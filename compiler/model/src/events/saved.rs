//! Gives `Pre(x)` a meaning: a parameter, into which the event copies `x` before it sets anything.

use super::added::{blank, reader};
use crate::{Array, ExprId, Model, Node, Trigger, Update, UpdateValue, VarId, Variable, VariableKind};
use esmc_plan::Assignment;
use rustc_hash::FxHashMap;

/// The copies that one event keeps of what it reads through `Pre`.
pub(super) struct Saved {
    /// The event's number, from 1, which the names of its copies carry.
    event: usize,
    /// The copy of each original. A copy is its own, so that `Pre(Pre(x))` is `Pre(x)`.
    copies: FxHashMap<VarId, VarId>,
    saves: Vec<Assignment>,
}

impl Saved {
    pub fn for_event(event: usize) -> Self {
        Saved { event, copies: FxHashMap::default(), saves: Vec::new() }
    }

    /// The assignments that fill the copies.
    pub fn into_saves(self) -> Vec<Assignment> {
        self.saves
    }

    /// The expression without `Pre`: each variable under one is replaced by its copy.
    pub fn rewrite(&mut self, model: &mut Model, value: ExprId) -> ExprId {
        model.substitute(value, |model, node| match *node {
            Node::Pre(operand) => Some(self.on_copies(model, operand)),
            _ => None,
        })
    }

    fn on_copies(&mut self, model: &mut Model, expr: ExprId) -> ExprId {
        model.substitute(expr, |model, node| {
            let Node::Var(original) = *node else { return None };
            let copy = self.copy(model, original)?;
            Some(model.exprs.add(Node::Var(copy), model.variables[original].span))
        })
    }

    /// The copy of a variable, or `None` if it never changes and so needs none.
    fn copy(&mut self, model: &mut Model, original: VarId) -> Option<VarId> {
        if let Some(&copy) = self.copies.get(&original) {
            return Some(copy);
        }
        let declared = &model.variables[original];
        if declared.kind == VariableKind::Parameter && declared.updates.is_empty() {
            return None;
        }
        let name = format!("$pre{}({})", self.event, declared.name);
        let copy = add_copy(model, name.clone(), original);
        self.copies.extend([(original, copy), (copy, copy)]);
        self.saves.push(Assignment { target: name, value: reader(model, original), present: None });
        Some(copy)
    }
}

fn add_copy(model: &mut Model, name: String, original: VarId) -> VarId {
    let span = model.variables[original].span;
    // With an update, even one that is never due, setting the copy leaves the constant part of the model alone.
    let never_due = Update {
        trigger: Trigger::Schedule { times: Vec::new(), interval: None, offset: 0.0 },
        value: UpdateValue::Expression(model.exprs.add(Node::Var(original), span)),
        span,
    };
    let blank = blank(model, name, VariableKind::Parameter, Some(original), span);
    model.variables.push(Variable { default: Some(Array::scalar(0.0)), updates: vec![never_due], ..blank })
}
