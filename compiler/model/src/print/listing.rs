//! The whole model, as equations that a modeller can read. `docs/model.md` describes the notation.

use super::entries::{self, Describer, Entry};
use super::infix::{Spelled, Speller};
use super::piece::Pieces;
use super::row::Row;
use super::text;
use crate::{ComponentId, Equation, Event, Model, Reaction, Table, VarId, VariableKind};
use std::fmt;

/// The indentation of each level.
const STEP: &str = "  ";

/// The labels of an equation's terms are padded to one width, unless they are longer than this.
const WIDEST_LABEL: usize = 32;

/// Lists a valid model. The text is linear in the size of the model, however its expressions are shared or nested.
impl fmt::Display for Model {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut listing = Listing { model: self, describer: &Describer::new(self), speller: Speller::new(self), out };
        listing.heading()?;
        listing.shared_sections()?;
        contents_by_component(self).iter().try_for_each(|(id, contents)| listing.component(id, contents))
    }
}

/// What is listed under one component.
#[derive(Default)]
struct Contents<'a> {
    parameters: Vec<VarId>,
    unknowns: Vec<VarId>,
    reactions: Vec<&'a Reaction>,
    equations: Vec<&'a Equation>,
    initial_equations: Vec<&'a Equation>,
    events: Vec<&'a Event>,
}

/// An equation goes with the variable that it is about, whoever wrote it, so that each component shows all that acts
/// on it.
fn contents_by_component(model: &Model) -> Table<ComponentId, Contents<'_>> {
    let mut contents: Table<ComponentId, Contents> = model.components.ids().map(|_| Contents::default()).collect();
    for (id, variable) in model.variables.iter() {
        match variable.kind {
            VariableKind::Parameter => contents[variable.component].parameters.push(id),
            VariableKind::Unknown => contents[variable.component].unknowns.push(id),
        }
    }
    for reaction in &model.reactions {
        contents[reaction.component].reactions.push(reaction);
    }
    let owner = |equation: &Equation| match model.left_side(equation).subject() {
        Some(subject) => model.variables[subject.variable].component,
        None => equation.component,
    };
    for equation in &model.equations {
        contents[owner(equation)].equations.push(equation);
    }
    for equation in model.initial_conditions.iter().chain(&model.initialization) {
        contents[owner(equation)].initial_equations.push(equation);
    }
    for event in &model.events {
        if let Some(component) = event.component {
            contents[component].events.push(event);
        }
    }
    contents
}

impl Contents<'_> {
    fn is_empty(&self) -> bool {
        self.parameters.is_empty()
            && self.unknowns.is_empty()
            && self.reactions.is_empty()
            && self.equations.is_empty()
            && self.initial_equations.is_empty()
            && self.events.is_empty()
    }
}

struct Listing<'a, 'f> {
    model: &'a Model,
    describer: &'a Describer<'a>,
    speller: Speller<'a>,
    out: &'a mut fmt::Formatter<'f>,
}

impl Listing<'_, '_> {
    fn heading(&mut self) -> fmt::Result {
        let model = self.model;
        writeln!(self.out, "model {}", text::escaped(&model.name))?;
        self.remark(STEP, model.description.as_deref())?;
        let domain = &model.domain;
        write!(self.out, "{STEP}time {}{}", text::name(&domain.time_name), entries::in_units(&domain.time_units))?;
        if let Some(origin) = &domain.origin {
            write!(self.out, ", which is 0 at {}", text::escaped(origin))?;
        }
        writeln!(self.out, "\n{STEP}precision {}", entries::precision_name(model.precision))
    }

    /// What belongs to no component.
    fn shared_sections(&mut self) -> fmt::Result {
        let Listing { model, describer, .. } = *self;
        self.section("", "\nindex sets", model.sets.as_slice().iter().map(|set| describer.index_set(set)))?;
        self.section("", "\ndata sources", model.data_sources.as_slice().iter().map(entries::data_source))?;
        self.section("", "\nfunction tables", model.tables.as_slice().iter().map(entries::table))?;
        let of_couplings = model.events.iter().filter(|event| event.component.is_none());
        self.section("", "\nevents of couplings", of_couplings.map(|event| describer.event(event)))
    }

    fn component(&mut self, id: ComponentId, contents: &Contents) -> fmt::Result {
        if contents.is_empty() {
            return Ok(());
        }
        let Listing { model, describer, .. } = *self;
        writeln!(self.out, "\ncomponent {}", text::name(&model.components[id].name))?;
        self.speller.scope = Some(id);
        let variable = |&variable: &VarId| describer.variable(variable);
        // It is no news that a parent gives its subsystem an input.
        let ancestry: Vec<_> = std::iter::successors(Some(id), |&inner| model.components[inner].parent).collect();
        let equation =
            |equation: &&Equation| entries::equation(model, equation, !ancestry.contains(&equation.component));
        self.section(STEP, "parameters", contents.parameters.iter().map(variable))?;
        self.section(STEP, "unknowns", contents.unknowns.iter().map(variable))?;
        self.section(STEP, "reactions", contents.reactions.iter().map(|reaction| entries::reaction(reaction)))?;
        self.section(STEP, "equations", contents.equations.iter().map(equation))?;
        self.section(STEP, "at the start", contents.initial_equations.iter().map(equation))?;
        self.section(STEP, "events", contents.events.iter().map(|event| describer.event(event)))
    }

    /// A title and its entries, or nothing if there are none.
    fn section(&mut self, indent: &str, title: &str, entries: impl Iterator<Item = Entry>) -> fmt::Result {
        let inner = format!("{indent}{STEP}");
        for (position, entry) in entries.enumerate() {
            if position == 0 {
                writeln!(self.out, "{indent}{title}")?;
            }
            self.entry(&inner, entry)?;
        }
        Ok(())
    }

    /// An entry, followed by the shared subexpressions that it is the first to mention.
    fn entry(&mut self, indent: &str, entry: Entry) -> fmt::Result {
        let inner = format!("{indent}{STEP}");
        self.statement(indent, entry.head)?;
        self.remark(&inner, entry.remark.as_deref())?;
        entry.details.into_iter().try_for_each(|detail| self.statement(&inner, detail))?;
        while let Some(definition) = self.speller.next_definition() {
            self.statement(&inner, Pieces::starting("where ").then(definition))?;
        }
        Ok(())
    }

    fn remark(&mut self, indent: &str, remark: Option<&str>) -> fmt::Result {
        let prefix = format!("{indent}# ");
        let mut paragraphs = remark.unwrap_or_default().lines().map(str::trim).filter(|line| !line.is_empty());
        paragraphs.try_for_each(|paragraph| Row::prose(&text::escaped(paragraph)).write(self.out, &prefix, &prefix))
    }

    /// One row, and under it any terms, each after the name of the component that added it.
    fn statement(&mut self, indent: &str, pieces: Pieces) -> fmt::Result {
        let rows = self.speller.spell(pieces);
        let (first, terms) = rows.split_first().expect("there is always a row");
        first.row.write(self.out, indent, &format!("{indent}{STEP}{STEP}"))?;

        let label = |term: &Spelled| {
            term.added_by.map_or(String::new(), |id| format!("{}:", text::name(&self.model.components[id].name)))
        };
        let labels: Vec<String> = terms.iter().map(label).collect();
        let width = labels.iter().map(|label| label.chars().count()).max().unwrap_or(0).min(WIDEST_LABEL);
        let continued = format!("{indent}{STEP}{:width$} {STEP}", "");
        for (term, label) in terms.iter().zip(&labels) {
            term.row.write(self.out, &format!("{indent}{STEP}{label:width$} "), &continued)?;
        }
        Ok(())
    }
}
