//! Makes the final model: keeps what the caller chose, and renumbers it with every alias and marker gone.

mod renumber;
mod select;

use super::draft::{Drafts, Obstacles, Store};
use super::initial::Start;
use super::names::Names;
use super::read::complete_sources;
use super::settings::Settings;
use super::units::CheckedUnits;
use crate::compose::{Assembly, describe_data_sources};
use esmc_model::{ComponentId, Coordinate, Domain, Event, Model, Reaction, Test};

/// What the earlier steps have made.
pub struct Flattened {
    pub settings: Settings,
    pub store: Store,
    pub drafts: Drafts,
    pub reactions: Vec<Reaction>,
    pub start: Start,
    pub events: Vec<Event>,
    pub coordinates: Vec<Coordinate>,
    pub tests: Vec<Test>,
    pub units: CheckedUnits,
    pub obstacles: Obstacles,
}

/// With a `chosen` component, the model holds only that and what it needs.
pub fn finish(flattened: Flattened, names: &Names, chosen: Option<ComponentId>) -> Model {
    let Flattened {
        settings,
        mut store,
        mut drafts,
        mut reactions,
        start,
        events,
        coordinates,
        tests,
        units,
        obstacles,
    } = flattened;
    let assembly = names.assembly;
    reactions.retain(|reaction| drafts.keeps_terms_of(reaction.component));

    // Until it is renumbered, the model's ids are those of the store.
    let mut model = Model {
        name: settings.name,
        description: settings.description,
        obstacles: obstacles.to_compiling,
        run_obstacles: obstacles.to_running,
        components: assembly.parts.as_slice().iter().map(|part| part.component.clone()).collect(),
        equations: drafts.equations(&mut store.graph),
        sums: std::mem::take(&mut drafts.sums),
        attributions: drafts.into_attributions(),
        reactions,
        initial_conditions: start.explicit,
        initialization: start.implicit,
        tables: std::mem::take(&mut store.tables),
        data_sources: describe_data_sources(assembly),
        events,
        precision: settings.precision,
        axis_order: store.axis_order,
        domain: Domain {
            time_name: assembly.instances[Assembly::ROOT].time_name.clone(),
            time_units: units.time_units,
            origin: settings.origin,
        },
        coordinates,
        solver: settings.solver,
        tests,
        ..Model::default()
    };
    complete_sources(assembly, &store, &mut model.data_sources);
    let selection = select::select(&mut model, &store, names, chosen);
    renumber::renumber(&mut model, store, &selection, &units.conversions);
    model
}
