//! The variables, in the order of their declaration, and the aliases that couplings make of some.

use crate::json::Json;
use esmc_model::{Table, VarId, Variable, VariableKind};
use esmc_source::Span;
use rustc_hash::FxHashMap;
use std::ops::{Index, IndexMut};

/// A variable, and the object that declares it.
pub struct Declaration {
    pub variable: VarId,
    pub json: Json,
}

/// What makes a variable another name for its `source`.
#[derive(Clone, Copy)]
pub struct Alias {
    pub source: VarId,
    /// The coupling.
    pub span: Span,
    /// Whether the variable keeps its place in the state vector, although its readers get the source.
    pub stays_state: bool,
}

#[derive(Default)]
pub struct Variables {
    table: Table<VarId, Variable>,
    aliases: FxHashMap<VarId, Alias>,
}

impl Variables {
    pub fn push(&mut self, variable: Variable) -> VarId {
        self.table.push(variable)
    }

    pub fn ids(&self) -> impl Iterator<Item = VarId> + use<> {
        self.table.ids()
    }

    pub fn iter(&self) -> impl Iterator<Item = (VarId, &Variable)> {
        self.table.iter()
    }

    pub fn is_scalar(&self, variable: VarId) -> bool {
        self[variable].shape.as_ref().is_none_or(Vec::is_empty)
    }

    pub fn alias(&self, variable: VarId) -> Option<Alias> {
        self.aliases.get(&variable).copied()
    }

    /// The variable that `variable` has become another name for, or itself.
    pub fn current(&self, mut variable: VarId) -> VarId {
        while let Some(alias) = self.aliases.get(&variable) {
            variable = alias.source;
        }
        variable
    }

    /// Makes every use of `variable` a use of `source`.
    pub fn make_alias(&mut self, variable: VarId, source: VarId, span: Span) {
        if self.current(source) != self.current(variable) {
            self.aliases.insert(variable, Alias { source, span, stays_state: false });
        }
    }

    /// Leaves an alias in the state vector.
    pub fn keep_as_state(&mut self, variable: VarId) {
        if let Some(alias) = self.aliases.get_mut(&variable) {
            alias.stays_state = true;
        }
    }

    /// Makes a variable one that only an equation gives a value.
    pub fn make_observed(&mut self, variable: VarId) {
        let variable = &mut self[variable];
        variable.kind = VariableKind::Unknown;
        variable.default = None;
        variable.sampled = false;
        variable.updates.clear();
    }
}

impl Index<VarId> for Variables {
    type Output = Variable;

    fn index(&self, id: VarId) -> &Variable {
        &self.table[id]
    }
}

impl IndexMut<VarId> for Variables {
    fn index_mut(&mut self, id: VarId) -> &mut Variable {
        &mut self.table[id]
    }
}
