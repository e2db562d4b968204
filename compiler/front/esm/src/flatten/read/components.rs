//! Goes through the components, and through the lists of each.

use super::events::{self, Timing};
use super::generic::{Form, Generic};
use super::{equations, reactions};
use crate::flatten::draft::{Claims, Drafts, Initial, Store, System};
use crate::flatten::resolve::{Resolver, Scope, Sides};
use esmc_model::{ComponentId, Equation, Table};

pub struct Contents {
    pub system: System,
    /// What cannot be read until a coupling gives it a state.
    pub generics: Vec<Generic>,
}

/// `keeps_terms` says whose terms stay in the tendencies.
pub fn components(resolver: &mut Resolver, store: &mut Store, keeps_terms: Table<ComponentId, bool>) -> Contents {
    let drafts = Drafts::new(keeps_terms);
    let system =
        System { drafts, reactions: Vec::new(), initials: Vec::new(), events: Vec::new(), claims: Claims::default() };
    let mut contents = Contents { system, generics: Vec::new() };
    for (component, part) in resolver.names.assembly.parts.iter() {
        contents.read_equations(component, resolver, store);
        contents.read_initialization(component, resolver, store);
        if part.has_reactions {
            reactions::read(component, resolver, store, &mut contents.system);
        }
        contents.read_events(component, resolver, store);
    }
    contents
}

impl Contents {
    fn read_equations(&mut self, component: ComponentId, resolver: &mut Resolver, store: &mut Store) {
        let assembly = resolver.names.assembly;
        let part = &assembly.parts[component];
        for json in part.json.list(if part.has_reactions { "constraint_equations" } else { "equations" }) {
            if let Some(generic) = Generic::of(&json, component, Form::Equation) {
                self.generics.push(generic);
                continue;
            }
            let mut reader = resolver.reader(store, Scope::of(component));
            if let Some(sides) = equations::read(&json, &mut reader, &mut self.system.claims) {
                equations::add(&sides, &json, component, assembly, store, &mut self.system);
            }
        }
    }

    fn read_initialization(&mut self, component: ComponentId, resolver: &mut Resolver, store: &mut Store) {
        let part = &resolver.names.assembly.parts[component];
        let mut reader = resolver.reader(store, Scope::of(component));
        for json in part.json.list("initialization_equations") {
            if let Some(Sides { lhs, rhs, .. }) = equations::read(&json, &mut reader, &mut self.system.claims) {
                let equation = Equation::new(lhs, rhs, component, json.span());
                self.system.initials.push(Initial { equation, json, is_listed: true });
            }
        }
        // Guesses are for an iterative solver, which esmc does not use. They are only checked.
        for guess in part.json.map("guesses") {
            reader.expression(&guess.value);
        }
    }

    fn read_events(&mut self, component: ComponentId, resolver: &mut Resolver, store: &mut Store) {
        let part = &resolver.names.assembly.parts[component];
        let mut reader = resolver.reader(store, Scope::of(component));
        for (key, timing) in [("continuous_events", Timing::Continuous), ("discrete_events", Timing::Discrete)] {
            for json in part.json.list(key) {
                if json.fields(&[&events::COMMON_FIELDS, timing.fields()].concat()).is_none() {
                    continue;
                }
                match Generic::of(&json, component, Form::Event(timing)) {
                    Some(generic) => self.generics.push(generic),
                    None => self.system.events.extend(events::read(&json, timing, &mut reader)),
                }
            }
        }
    }
}
