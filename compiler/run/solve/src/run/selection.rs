//! Which variables a run records.

use crate::names::find;
use crate::probe::{Probe, extents, offset, readable};
use esmc_model::{Model, VarId};
use esmc_plan::Interface;
use esmc_runtime::{Error, Names};
use esmc_source::Diagnostic;

/// The choice of variables, made before lowering.
pub struct Selection {
    named: Vec<Named>,
    observed: bool,
    /// For each of the model's coordinates, the name to read it by, if a variable holds it.
    pub coordinates: Vec<Option<String>>,
}

struct Named {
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
    /// With no names it takes the states, or the observed values of a model that has none.
    pub fn new(model: &mut Model, wanted: &[String], observed: bool) -> Result<Self, Diagnostic> {
        let names = Names::new(model.variables.as_slice().iter().map(|variable| variable.name.as_str()));
        let mut named = Vec::new();
        for text in wanted {
            let (name, subscripts) =
                split_subscripts(text).filter(|_| names.get(text).is_none()).unwrap_or((text, vec![]));
            let id = VarId::new(find(&names, "variable", name)?);
            named.push(Named { name: model.variables[id].name.clone(), read_as: readable(model, id), subscripts });
        }
        let sources: Vec<_> = model.coordinates.iter().map(|coordinate| coordinate.source).collect();
        let coordinates = sources.into_iter().map(|source| source.map(|id| readable(model, id))).collect();
        let observed = observed || (wanted.is_empty() && !esmc_model::events::has_states(model));
        Ok(Selection { named, observed, coordinates })
    }

    /// Whether the run needs this observed value.
    pub fn may_read(&self, name: &str) -> bool {
        let named = self.named.iter().map(|named| &named.read_as);
        self.observed || named.chain(self.coordinates.iter().flatten()).any(|read| read == name)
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
    fn column(&self, interface: &Interface) -> Result<Column, Error> {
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
fn split_subscripts(text: &str) -> Option<(&str, Vec<usize>)> {
    let (name, list) = text.strip_suffix(']')?.rsplit_once('[')?;
    Some((name, list.split(',').map(|subscript| subscript.trim().parse().ok()).collect::<Option<_>>()?))
}
