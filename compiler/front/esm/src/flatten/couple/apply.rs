//! Applies each edge in turn.

use super::composition::{self, Composition};
use super::connector::{Connected, Connector};
use super::edge::Edge;
use super::lifting::Scalar;
use super::map::VariableMap;
use crate::flatten::draft::{Obstacles, Store, System};
use crate::flatten::read::Generic;
use crate::flatten::read::events::{self, Timing};
use crate::flatten::resolve::{Resolver, Scope};
use crate::json::{Entry, Json};
use crate::schema::{self, CouplingType};
use esmc_model::{ComponentId, Event};
use esmc_source::Diagnostic;
use rustc_hash::FxHashSet;

/// What later steps must know about the couplings.
#[derive(Default)]
pub struct Coupled {
    /// The top-level components that some coupling names.
    pub components: FxHashSet<ComponentId>,
    /// What must not become a field.
    pub scalars: Vec<Scalar>,
}

pub fn apply(
    edges: &[Edge],
    mut generics: Vec<Generic>,
    resolver: &mut Resolver,
    store: &mut Store,
    system: &mut System,
    obstacles: &mut Obstacles,
) -> Coupled {
    let names = resolver.names;
    let mut coupled = Coupled::default();
    let mut connected = Connected::default();
    for (position, edge) in edges.iter().enumerate() {
        for Entry { name, span, .. } in schema::injections(&edge.json) {
            names.require_component(&name, span, "template_inject_target_unknown");
        }
        coupled.components.extend(edge.names().filter_map(|name| names.component(name.split('.').next()?)));

        let scalars = &mut coupled.scalars;
        let System { drafts, claims, .. } = system;
        match edge.coupling {
            CouplingType::OperatorCompose => {
                Composition { edge, resolver, store, system, generics: &mut generics, scalars }.apply();
            }
            CouplingType::Couple => {
                Connector { edge, position, resolver, store, drafts, claims, scalars }.apply(&mut connected);
            }
            CouplingType::VariableMap => {
                VariableMap { edge, resolver, store, drafts, claims, scalars, obstacles }.apply();
            }
            CouplingType::Event => system.events.extend(read_event(edge, resolver, store)),
            CouplingType::Callback => leave_callback(&edge.json, obstacles),
            CouplingType::Import => unreachable!("an import gives way to the edges of its library"),
        }
    }
    // After an error, a composition may merely have failed.
    if names.findings().errors() == 0 {
        composition::report_unused(&generics, &system.drafts, names.assembly);
    }
    coupled
}

fn read_event(edge: &Edge, resolver: &mut Resolver, store: &mut Store) -> Option<Event> {
    let timings = [("continuous", Timing::Continuous), ("discrete", Timing::Discrete)];
    let timing = edge.json.need("event_type")?.choice(&timings)?;
    events::read(&edge.json, timing, &mut resolver.reader(store, Scope::coupling(None)).with_roles(edge.roles.as_ref()))
}

/// A callback is no part of the right-hand side, and may change anything during a run.
fn leave_callback(json: &Json, obstacles: &mut Obstacles) {
    let Some(id) = json.need("callback_id").and_then(|id| id.text()) else { return };
    let finding =
        Diagnostic::unsupported("callback_ignored", format!("the callback `{id}` is code that only a host has"))
            .at(json.span())
            .advise("build a library, and run the callback in the host");
    obstacles.hinder_running(finding, None, json.findings());
}
