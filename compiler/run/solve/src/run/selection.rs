//! Which variables a run records.

use super::reactions::Reactions;
use crate::feed::scaled_name;
use crate::names::find;
use crate::probe::{Probe, extents, offset, readable};
use esmc_model::kinetics::{self, Account, Quantity};
use esmc_model::{Model, UpdateValue, VarId};
use esmc_plan::{Input, Interface};
use esmc_runtime::{Error, Names};
use esmc_source::Diagnostic;

/// The choice of variables, made before lowering.
pub struct Selection {
    named: Vec<Named>,
    observed: bool,
    /// For each of the model's coordinates, the name to read it by, if a variable holds it.
    pub coordinates: Vec<Option<String>>,
    /// For each budget, the state or the cell that it is about, and the states that it is read from.
    pub accounts: Vec<(Named, Account)>,
}

/// The names that a run is given. The fields are those of [`SolveOptions`](crate::SolveOptions).
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub variables: &'a [String],
    pub observed: bool,
    pub inputs: &'a [String],
    pub budgets: &'a [String],
}

/// A variable, or one cell of it.
pub struct Named {
    name: String,
    read_as: String,
    subscripts: Vec<usize>,
}

/// A variable in the output, or one cell of it.
pub struct Column {
    pub name: String,
    pub probe: Probe,
    pub cell: Option<usize>,
}

impl Selection {
    /// Adds to the model whatever the request needs. With no variables named it takes the states, or the observed
    /// values of a model that has none.
    pub fn new(model: &mut Model, request: Request) -> Result<Self, Diagnostic> {
        let Request { variables: wanted, observed, inputs, budgets } = request;
        let names = Names::new(model.variables.as_slice().iter().map(|variable| variable.name.as_str()));
        let split = |text: &'_ String| {
            let (name, subscripts) =
                split_subscripts(text).filter(|_| names.get(text).is_none()).unwrap_or((text, vec![]));
            (name.to_owned(), subscripts)
        };
        // A variable of the document goes before a reaction's of the same name.
        let reaction = |reactions: &mut Reactions, model: &Model, name: &str| match names.get(name) {
            Some(_) => Ok(None),
            None => reactions.find(model, name),
        };

        // The factors come first, since rates and budgets include them.
        let mut scales = Reactions::new(Quantity::Scale);
        let is_on_data = |text: &str| {
            let variable =
                scaled_name(text).and_then(|name| names.get(name)).map(|id| &model.variables[VarId::new(id)]);
            variable.is_some_and(|one| one.updates.iter().any(|rule| matches!(rule.value, UpdateValue::File(_))))
        };
        let mut scaled = Vec::new();
        for text in inputs.iter().chain(wanted) {
            match reaction(&mut scales, model, &split(text).0) {
                Err(_) if is_on_data(text) => {}
                found => scaled.extend(found?),
            }
        }
        kinetics::add_scales(model, &scaled);

        let mut rates = Reactions::new(Quantity::Rate);
        let mut named = Vec::new();
        for (name, subscripts) in wanted.iter().map(split) {
            let id = if let Some(position) = reaction(&mut rates, model, &name)? {
                kinetics::add_rate(model, position)
            } else if let Some(position) = reaction(&mut scales, model, &name)? {
                let added = model.variable_named(&Quantity::Scale.name(model, &model.reactions[position]));
                added.expect("every factor that is named has been added")
            } else {
                VarId::new(find(&names, "variable", &name)?)
            };
            named.push(Named::new(model, id, subscripts));
        }

        let mut accounts = Vec::new();
        for (name, subscripts) in budgets.iter().map(split) {
            let account = kinetics::add_budget(model, VarId::new(find(&names, "variable", &name)?))?;
            accounts.push((Named::new(model, account.state, subscripts), account));
        }
        let sources: Vec<_> = model.coordinates.iter().map(|coordinate| coordinate.source).collect();
        let coordinates = sources.into_iter().map(|source| source.map(|id| readable(model, id))).collect();
        let observed = observed || (wanted.is_empty() && !esmc_model::events::has_states(model));
        Ok(Selection { named, observed, coordinates, accounts })
    }

    /// Whether the run needs this observed value.
    pub fn may_read(&self, name: &str) -> bool {
        let named = self.named.iter().map(|named| &named.read_as);
        self.observed || named.chain(self.coordinates.iter().flatten()).any(|read| read == name)
    }

    /// Records the derivative of each named variable by each of some inputs too.
    pub fn add_sensitivities(&mut self, interface: &Interface, inputs: &[Input]) {
        let by = |input: &Input| &interface.inputs[input.index()].variable.name;
        let all = inputs.iter().map(by).flat_map(|by| self.named.iter().map(move |named| named.derivative(by)));
        self.named.extend(all.collect::<Vec<_>>());
    }

    pub fn columns(&self, interface: &Interface) -> Result<Vec<Column>, Error> {
        let mut columns = self.named.iter().map(|named| named.column(interface)).collect::<Result<Vec<_>, _>>()?;
        let states = (0..interface.states.len()).map(Probe::State).filter(|_| self.named.is_empty());
        let observed = (0..interface.observed.len()).map(Probe::Observed).filter(|_| self.observed);
        let whole = |probe: Probe| Column { name: probe.variable(interface).name.clone(), probe, cell: None };
        columns.extend(states.chain(observed).filter(|probe| !probe.variable(interface).is_internal()).map(whole));
        let mut seen = std::collections::HashSet::new();
        columns.retain(|column| seen.insert(column.name.clone()));
        Ok(columns)
    }
}

impl Named {
    fn new(model: &mut Model, id: VarId, subscripts: Vec<usize>) -> Self {
        Named { name: model.variables[id].name.clone(), read_as: readable(model, id), subscripts }
    }

    fn derivative(&self, by: &str) -> Self {
        let [name, read_as] = [&self.name, &self.read_as].map(|name| esmc_driver::sensitivity_name(name, by));
        Named { name, read_as, subscripts: self.subscripts.clone() }
    }

    pub fn column(&self, interface: &Interface) -> Result<Column, Error> {
        let probe = Probe::find(interface, &self.read_as)?;
        if self.subscripts.is_empty() {
            return Ok(Column { name: self.name.clone(), probe, cell: None });
        }
        let variable = probe.variable(interface);
        let cell = offset(&self.name, variable, &self.subscripts)?;
        let name = esmc_data::cell_name(&self.name, extents(variable), cell);
        Ok(Column { name, probe, cell: Some(cell) })
    }
}

/// `u[2,3]` as `u` and its subscripts.
pub(super) fn split_subscripts(text: &str) -> Option<(&str, Vec<usize>)> {
    let (name, list) = text.strip_suffix(']')?.rsplit_once('[')?;
    Some((name, list.split(',').map(|subscript| subscript.trim().parse().ok()).collect::<Option<_>>()?))
}
