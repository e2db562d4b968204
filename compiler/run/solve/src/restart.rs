//! Starts a run from the output of an earlier one: its time, its state, and the parameters that its events had set.

use crate::probe::{Probe, dimensions, extents};
use crate::stored::Stored;
use esmc_data::read::{Dimension, Pick, parse_instant};
use esmc_model::units::for_udunits;
use esmc_model::{Model, UpdateValue};
use esmc_plan::{Interface, Variable};
use esmc_source::Diagnostic;
use std::collections::BTreeMap;
use std::path::Path;

/// One record of an earlier run's output.
pub struct Restart {
    pub time: f64,
    /// Each state and each parameter that events set, by its full name: its cells, or why the output cannot give them.
    pub values: Vec<(String, Result<Vec<f64>, Diagnostic>)>,
}

/// Each parameter that events set, with the observed value that reads it.
pub fn carried(interface: &Interface) -> BTreeMap<&str, Probe> {
    let assignments = interface.events.iter().flat_map(|event| &event.assignments);
    let readers = assignments.filter_map(|assignment| Some((&*assignment.target, assignment.present.as_deref()?)));
    readers.filter_map(|(parameter, reader)| Some((parameter, Probe::find(interface, reader).ok()?))).collect()
}

impl Restart {
    /// Reads the record at a time, or else the last.
    pub fn read(path: &Path, model: &Model, interface: &Interface, at: Option<f64>) -> Result<Restart, Diagnostic> {
        let states = interface.states.iter().map(|state| &state.variable).filter(|state| !state.is_internal());
        let carried = carried(interface);
        let parameters = interface.inputs.iter().map(|input| &input.variable);
        let parameters: Vec<&Variable> = parameters.filter(|input| carried.contains_key(&*input.name)).collect();
        let variables: Vec<&Variable> = states.chain(parameters.iter().copied()).collect();

        let mut output = Output::open(path, model, &variables)?;
        let (record, time) = output.record(model, at)?;
        let mut values = Vec::new();
        for variable in variables.into_iter().filter(|variable| !extents(variable).contains(&0)) {
            let name = &variable.name;
            let cells = match output.cells(variable, record)? {
                _ if is_fed(model, name) => Err(format!("events and data both set `{name}`, which cannot be restored")),
                // A parameter without a default has no value until an event gives it one.
                Some(cells) if carried.contains_key(&**name) && cells.iter().all(|cell| cell.is_nan()) => continue,
                Some(cells) => Ok(cells),
                None if carried.contains_key(&**name) => Err(format!("events set `{name}`, and it was not recorded")),
                None => Err(format!("the state `{name}` was not recorded")),
            };
            let advice = format!("give it with `--set {name}=VALUE`");
            values.push((name.clone(), cells.map_err(|why| output.refusal(&why).advise(advice))));
        }
        Ok(Restart { time, values })
    }

    /// The span of a run that goes on from here.
    pub fn span_until(&self, end: f64) -> Result<[f64; 2], Diagnostic> {
        if end < self.time {
            let message = format!("the restart is at t = {:?}, which is after the run's end, {end:?}", self.time);
            return Err(Diagnostic::invalid("restart", message).advise("the end is a time, and not a length"));
        }
        Ok([self.time, end])
    }
}

fn is_fed(model: &Model, name: &str) -> bool {
    let mut updates = model.variable_named(name).into_iter().flat_map(|id| &model.variables[id].updates);
    updates.any(|update| matches!(update.value, UpdateValue::File(_)))
}

struct Output {
    stored: Stored,
    /// CSV has a column for each cell, where the other formats have a variable for each array.
    is_table: bool,
}

fn cell_names(variable: &Variable) -> impl Iterator<Item = String> {
    let extents = extents(variable);
    (0..extents.iter().product()).map(move |cell| esmc_data::cell_name(&variable.name, extents.iter().copied(), cell))
}

impl Output {
    fn open(path: &Path, model: &Model, variables: &[&Variable]) -> Result<Output, Diagnostic> {
        let is_table = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("csv"));
        let columns = variables.iter().filter(|_| is_table).flat_map(|variable| cell_names(variable));
        let stored = Stored::open(path, columns.chain([model.domain.time_name.clone()]))?;
        let output = Output { stored, is_table };
        match output.stored.version() {
            None if !is_table => Err(output.refusal("it is not the output of a run")),
            Some(version) if version > f64::from(esmc_data::VERSION) => {
                Err(output.refusal(&format!("its layout has the version {version}, which is a later esmc's")))
            }
            _ => Ok(output),
        }
    }

    fn refusal(&self, why: &str) -> Diagnostic {
        Diagnostic::invalid("restart", format!("cannot restart from {}: {why}", self.stored.file.name()))
    }

    /// The position and the time of a record.
    fn record(&mut self, model: &Model, at: Option<f64>) -> Result<(usize, f64), Diagnostic> {
        let name = self.stored.name_of(&model.domain.time_name)?;
        let description = self.stored.file.describe(&name)?;
        if description.dimensions.len() != 1 {
            return Err(self.refusal(&format!("`{name}` is not its time")));
        }
        let origin = description.text("units").and_then(|units| units.split_once(" since "));
        if let (Some((_, stored)), Some(own)) = (origin, &model.domain.origin)
            && parse_instant(stored) != parse_instant(own)
        {
            return Err(self.refusal(&format!("its time counts from {stored}, and the document's from {own}")));
        }
        let times = self.stored.file.all_numbers(&name)?;
        let record = times.iter().rposition(|&time| at.is_none_or(|at| at == time));
        let record = record.ok_or_else(|| match (at, times.last()) {
            (Some(at), Some(last)) => self.refusal(&format!("it has no record at t = {at:?}; its last is at {last:?}")),
            _ => self.refusal("it has no records"),
        })?;
        let time = times[record];
        if times[..record].contains(&time) {
            return Err(self.refusal(&format!("it has several records at t = {time:?}, as an ensemble's output does")));
        }
        Ok((record, time))
    }

    /// The cells of a variable in a record, first index fastest, if it was recorded.
    fn cells(&mut self, variable: &Variable, record: usize) -> Result<Option<Vec<f64>>, Diagnostic> {
        if self.is_table {
            let mut cells = Vec::new();
            for name in cell_names(variable) {
                if self.stored.file.find(&name)?.is_none() {
                    return Ok(None);
                }
                cells.extend(self.stored.file.numbers(&name, &[Pick::one(record)], None)?);
            }
            return self.check_columns(variable).map(|()| Some(cells));
        }

        let name = self.stored.name_of(&variable.name)?;
        let Some(description) = self.stored.file.find(&name)? else { return Ok(None) };
        let own_units = for_udunits(&variable.units).unwrap_or_default();
        if let Some(units) = description.text("units").filter(|units| !own_units.is_empty() && *units != own_units) {
            return Err(self.refusal(&format!("its `{name}` is in `{units}`, and the model's in `{own_units}`")));
        }
        let (axes, cells) = self.stored.record(&name, record)?;
        let own = dimensions(variable);
        let is_same = |(stored, own): (&Dimension, &Dimension)| stored.len == own.len;
        let fits = axes.len() == own.len() && axes.iter().zip(&own).all(is_same);
        if !fits || crate::feed::axes::are_out_of_order(&axes, &own) {
            let [stored, own] = [&axes, &own].map(|axes| esmc_data::read::show_dimensions(axes));
            return Err(self.refusal(&format!("its `{name}` has {stored}, and the model's has {own}")));
        }
        Ok(Some(cells))
    }

    /// The columns of a larger array include those of a smaller one.
    fn check_columns(&self, variable: &Variable) -> Result<(), Diagnostic> {
        let own: usize = extents(variable).iter().product();
        let prefix = format!("{}[", variable.name);
        let stored = self.stored.names.iter().filter(|name| name.starts_with(&prefix)).count();
        if stored <= own {
            return Ok(());
        }
        Err(self.refusal(&format!("its `{}` has {stored} cells, and the model's has {own}", variable.name)))
    }
}
