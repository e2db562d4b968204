//! Turns a tree of components into one [`Model`].
//!
//! [`flatten`] is the list of steps, and each step is given only what it reads or changes. The types that pass between
//! them are in `draft`. A step that finds an error records it and goes on, so that a document's errors come together.

mod bounds;
mod checks;
mod choice;
mod couple;
mod data;
mod declare;
mod draft;
mod finish;
mod initial;
mod inline_tests;
mod names;
mod read;
mod resolve;
mod settings;
mod shapes;
mod tables;
mod units;

use crate::compose::{Assembly, Files};
use crate::options::Options;
use crate::term::Terms;
use choice::Choice;
use declare::Declared;
use draft::{Obstacles, System};
use esmc_model::Model;
use finish::Flattened;
use read::Contents;
use resolve::Resolver;
use settings::Settings;

/// The model that an assembly describes, or `None` if any error has been recorded.
pub fn flatten(assembly: &Assembly, options: &Options, files: &mut Files, terms: &mut Terms) -> Option<Model> {
    let findings = assembly.findings();
    let mut obstacles = Obstacles::default();

    // Declare everything first, since any expression may mention anything.
    let Declared { names, mut store, declarations } = declare::declare(assembly, terms);
    let signatures = tables::read(assembly, &mut store.tables);
    let choice = Choice::read(options, &names);
    let settings = Settings::read(assembly, options.precision);

    // Read what each component says by itself.
    let mut resolver = Resolver::new(&names, &signatures, terms);
    read::updates(&declarations, &mut resolver, &mut store);
    let Contents { mut system, generics } = read::components(&mut resolver, &mut store, choice.keeps_terms);
    data::check_extents(assembly, &store.variables, &mut obstacles);

    // Couple the components.
    let edges = couple::edges(&names, files);
    let coupled = couple::apply(&edges, generics, &mut resolver, &mut store, &mut system, &mut obstacles);
    let System { mut drafts, mut reactions, mut initials, events, claims } = system;
    declare::link_derived_sets(&names, resolver.producers(), &mut store.sets);
    let coordinates = settings::read_coordinates(&names);

    // Settle the shapes. They follow from the equations, so none of those may be missing.
    if findings.errors() == 0 {
        shapes::lift(&names, !coupled.components.is_empty(), &mut store, &mut drafts, &mut initials, &mut reactions);
        couple::check_scalars(&coupled.scalars, &store, &drafts, findings);
        shapes::pad_short_tendencies(assembly, &mut store, &mut drafts, &mut obstacles);
        shapes::settle_loose_axes(assembly, &declarations, &drafts, &mut store, &mut obstacles);
    }

    // Read and check what depends on the final equations and shapes.
    let start = initial::sort(&initials, &drafts, &mut store);
    checks::balance(&names, &store, &drafts, &events, &start, &coupled.components);
    bounds::read(&declarations, &drafts, &mut resolver, &mut store);
    data::check_records(assembly, &declarations, &store);
    checks::key_precision(assembly, settings.precision, &store);
    let tests = inline_tests::read(options.test, &mut resolver, &mut store);

    // Check the units.
    let claims = units::complete_claims(claims, &events, &mut store);
    let units = units::check(&names, options, &declarations, &claims, &drafts, &mut store);

    if findings.errors() > 0 {
        return None;
    }
    let flattened =
        Flattened { settings, store, drafts, reactions, start, events, coordinates, tests, units, obstacles };
    Some(finish::finish(flattened, &names, choice.model))
}
