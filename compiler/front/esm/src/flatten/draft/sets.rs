//! The index sets: those that the documents declare, and those that flattening adds for axes that have none.

use crate::compose::{SetDefinition, SharedSet};
use crate::findings::{all, deep};
use crate::flatten::names::Names;
use crate::json::Text;
use crate::term::Terms;
use esmc_model::{ComponentId, ExprId, IndexSet, SetId, SetKind, Table, VarId};
use esmc_source::Span;
use rustc_hash::FxHashMap;
use std::ops::{Index, IndexMut};

#[derive(Default)]
pub struct Sets {
    table: Table<SetId, IndexSet>,
    /// The declared sets that are the same for every component.
    uniform: FxHashMap<Text, SetId>,
    ragged: FxHashMap<RaggedKey, SetId>,
}

/// A ragged set is one set for each pair of variables that its factors name.
#[derive(PartialEq, Eq, Hash)]
struct RaggedKey {
    name: Text,
    offsets: VarId,
    values: VarId,
}

impl Sets {
    /// The declared sets but for the ragged ones, which wait for a component to use them.
    pub fn declare(names: &Names, terms: &Terms) -> Sets {
        let mut sets = Sets::default();
        for (name, SharedSet { definition, span, .. }) in &names.assembly.sets {
            let kind = match definition {
                SetDefinition::Interval { size, .. } => SetKind::Interval(terms.closed_size(*size)),
                SetDefinition::Categorical(members) => SetKind::Categorical(members.clone()),
                // `link_derived_sets` fills this in once the producer has been read.
                SetDefinition::Derived { .. } => SetKind::Derived { producer: ExprId::new(0), member_factor: None },
                SetDefinition::Ragged { .. } => continue,
            };
            let is_record_axis = matches!(definition, SetDefinition::Interval { is_record_axis: true, .. });
            let set = sets.table.push(IndexSet { name: name.to_string(), kind, is_record_axis, span: *span });
            sets.uniform.insert(name.clone(), set);
        }
        sets
    }

    /// The set with this final name, if there is one, as `user` sees it.
    pub fn find(&mut self, name: &Text, user: Option<ComponentId>, names: &Names) -> Option<SetId> {
        let shared = names.assembly.sets.get(name)?;
        let SetDefinition::Ragged { parents, offsets, values } = &shared.definition else {
            return self.uniform.get(name).copied();
        };
        let offsets = names.factor(offsets, user, shared)?;
        let values = names.factor(values, user, shared)?;
        let key = RaggedKey { name: name.clone(), offsets, values };
        if let Some(&set) = self.ragged.get(&key) {
            return Some(set);
        }
        // The set is entered before its parents are looked for, since it may be among them.
        let set = self.add_interval(name.to_string(), 0, shared.span);
        self.ragged.insert(key, set);
        let parents = all(parents.iter().map(|parent| deep(|| self.require(parent, user, shared.span, names))))?;
        self.table[set].kind = SetKind::Ragged { parents, offsets, values };
        Some(set)
    }

    /// The same, for a name at `span` that must be that of a set.
    pub fn require(&mut self, name: &Text, user: Option<ComponentId>, span: Span, names: &Names) -> Option<SetId> {
        let declared = &names.assembly.sets;
        if !declared.contains_key(name) {
            return names.findings().misspelt(Names::no_set(name, span), name, declared.keys());
        }
        self.find(name, user, names)
    }

    /// Adds a set that no name leads to.
    pub fn add_interval(&mut self, name: String, size: usize, span: Span) -> SetId {
        self.table.push(IndexSet { name, kind: SetKind::Interval(size), is_record_axis: false, span })
    }

    pub fn ids(&self) -> impl Iterator<Item = SetId> + use<> {
        self.table.ids()
    }

    /// The size of a set, where the document states it.
    pub fn size(&self, set: SetId) -> Option<usize> {
        match &self[set].kind {
            SetKind::Interval(size) => Some(*size),
            SetKind::Categorical(members) => Some(members.len()),
            SetKind::Derived { .. } | SetKind::Ragged { .. } => None,
        }
    }

    /// A shape as `[lon, lat]`.
    pub fn show(&self, shape: &[SetId]) -> String {
        let names: Vec<&str> = shape.iter().map(|&set| self[set].name.as_str()).collect();
        format!("[{}]", names.join(", "))
    }
}

impl Index<SetId> for Sets {
    type Output = IndexSet;

    fn index(&self, id: SetId) -> &IndexSet {
        &self.table[id]
    }
}

impl IndexMut<SetId> for Sets {
    fn index_mut(&mut self, id: SetId) -> &mut IndexSet {
        &mut self.table[id]
    }
}
