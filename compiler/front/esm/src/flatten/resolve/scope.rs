//! Everything that decides what a term means.

use crate::json::Text;
use esmc_model::{ComponentId, SetId, Table, VarId, index_type};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::rc::Rc;

index_type! {
    /// Some loop indices of [`Loops`] that are bound together.
    NestId;
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Scope {
    pub component: Option<ComponentId>,
    pub place: Place,
    /// The state that the placeholder stands for.
    pub placeholder: Option<VarId>,
    nest: NestId,
}

/// The kinds of place that resolve names differently.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    Equation,
    Rate,
    /// Names are full names.
    Coupling,
    /// A name that is not declared is a coordinate.
    InitialValue,
    /// A variable may be named by the end of its name.
    TestReference,
}

impl Scope {
    /// Inside a component.
    pub fn of(component: ComponentId) -> Scope {
        Scope { component: Some(component), place: Place::Equation, placeholder: None, nest: Loops::NONE }
    }

    /// Inside a coupling, which may use the templates and the names of the component that it feeds.
    pub fn coupling(fed: Option<ComponentId>) -> Scope {
        Scope { component: fed, place: Place::Coupling, placeholder: None, nest: Loops::NONE }
    }

    pub fn at(self, place: Place) -> Scope {
        Scope { place, ..self }
    }

    pub fn standing_for(self, state: VarId) -> Scope {
        Scope { placeholder: Some(state), ..self }
    }
}

/// The loop indices that are bound, each with the index set that it runs over, if it runs over one.
type Nest = BTreeMap<Text, Option<SetId>>;

/// Holds each nest once, so that a scope is small and equal scopes compare equal.
pub struct Loops {
    nests: Table<NestId, Rc<Nest>>,
    known: FxHashMap<Rc<Nest>, NestId>,
}

impl Default for Loops {
    fn default() -> Self {
        Loops { nests: [Rc::default()].into_iter().collect(), known: FxHashMap::default() }
    }
}

impl Loops {
    const NONE: NestId = NestId::new(0);

    /// The scope inside a node that binds `indices`.
    pub fn enter(&mut self, scope: Scope, indices: impl IntoIterator<Item = Text>) -> Scope {
        self.enter_over_sets(scope, indices.into_iter().map(|index| (index, None)))
    }

    /// The same, knowing the set that each index runs over.
    pub fn enter_over_sets(&mut self, scope: Scope, indices: impl Iterator<Item = (Text, Option<SetId>)>) -> Scope {
        let mut nest = Nest::clone(&self.nests[scope.nest]);
        nest.extend(indices);
        let nest = *self.known.entry(nest.into()).or_insert_with_key(|nest| self.nests.push(nest.clone()));
        Scope { nest, ..scope }
    }

    pub fn binds(&self, scope: Scope, name: &Text) -> bool {
        self.nests[scope.nest].contains_key(name)
    }

    /// The indices in scope that run over a set.
    pub fn indices_over(&self, scope: Scope, set: SetId) -> Vec<Text> {
        self.nests[scope.nest].iter().filter(|(_, over)| **over == Some(set)).map(|(name, _)| name.clone()).collect()
    }
}
