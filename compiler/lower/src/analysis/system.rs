//! A model with all that it settles by itself.

use super::classify::classify;
use super::equations::{Equations, Role};
use super::groups::Groups;
use super::keys::Keys;
use super::traits::Traits;
use crate::place::At;
use crate::refusal::{Lowered, Refusal};
use esmc_model::{ExprId, Model, Node, Precision, Update, VarId};
use esmc_tape::Type;

/// A model and the results of its analyses.
pub struct System<'m> {
    pub model: &'m Model,
    pub traits: Traits,
    pub equations: Equations<'m>,
    pub groups: Groups,
    pub keys: Keys<'m>,
}

impl<'m> System<'m> {
    pub fn analyse(model: &'m Model) -> Self {
        let traits = Traits::of(model);
        let equations = classify(model, &traits);
        let groups = Groups::find(&model.exprs, &equations);
        let keys = Keys::find(model, &equations);
        System { model, traits, equations, groups, keys }
    }

    pub fn node(&self, id: ExprId) -> &'m Node {
        &self.model.exprs[id]
    }

    pub fn name(&self, variable: VarId) -> &'m str {
        &self.model.variables[variable].name
    }

    /// Whether an array is data that never change during a run, so that a subscript outside it is a fault.
    pub fn is_constant_array(&self, array: ExprId) -> bool {
        let Node::Var(variable) = *self.node(array) else { return matches!(self.node(array), Node::Const(_)) };
        let own = &self.equations[variable];
        match (own.role, &own.definitions[..]) {
            (Role::Parameter, _) => self.model.variables[variable].updates.iter().all(Update::reads_static_data),
            (Role::Members { .. }, _) => true,
            (_, [piece]) => matches!(self.node(piece.rhs), Node::Const(_)),
            _ => false,
        }
    }

    pub fn precision(&self, variable: VarId) -> Type {
        match self.model.variables[variable].precision.unwrap_or(self.model.precision) {
            Precision::Float32 => Type::F32,
            Precision::Float64 => Type::F64,
        }
    }

    /// The same place, in the precision of a variable.
    pub fn in_precision_of<'a>(&self, variable: VarId, at: At<'a>) -> At<'a> {
        At { ty: self.precision(variable), owner: Some(variable), ..at }
    }

    /// The same place, in the precision of some operands whose result is a flag, a subscript or a key.
    pub fn in_own_precision<'a>(&self, operands: &[ExprId], at: At<'a>) -> At<'a> {
        match operands.iter().find_map(|&id| self.traits.precision_source(id)) {
            Some(variable) => self.in_precision_of(variable, at),
            None if self.is_index_arithmetic(operands) => at.in_binary64(),
            None => at,
        }
    }

    /// Whole literals are integers only beside a loop index. Alone, they round as any other number does.
    fn is_index_arithmetic(&self, operands: &[ExprId]) -> bool {
        operands.iter().all(|&id| self.traits.is_integral(id)) && operands.iter().any(|&id| !self.traits.is_closed(id))
    }

    /// Refuses a read of a variable where another variable has set another precision.
    pub fn check_precision(&self, read: ExprId, variable: VarId, at: At) -> Lowered<()> {
        let Some(owner) = at.owner.filter(|_| self.precision(variable) != at.ty) else { return Ok(()) };
        let show = |variable: VarId| {
            let bits = if self.precision(variable) == Type::F32 { 32 } else { 64 };
            format!("`{}` (Float{bits})", self.name(variable))
        };
        let text = format!("{} and {} differ in precision", show(owner), show(variable));
        Err(Refusal::invalid(read, "mixed_element_type", text))
    }
}
