//! Values that replace a document's parameters, forcing and initial values.

use crate::feed::{axes, scaled_name};
use crate::names::find;
use crate::probe::{dimensions, extents};
use crate::restart::Restart;
use crate::start::Blocks;
use crate::stored::Stored;
use esmc_data::read::{Dimension, show_dimensions};
use esmc_driver::Error;
use esmc_model::Array;
use esmc_plan::{Input, Interface, Variable};
use esmc_runtime::{Instance, Names};
use esmc_source::{Diagnostic, Report};
use std::collections::BTreeMap;
use std::path::Path;

/// The cells of a variable: one number for all of them, or one for each.
#[derive(Clone, Debug, PartialEq)]
pub struct Values {
    axes: Vec<Dimension>,
    /// First index fastest.
    cells: Vec<f64>,
    fit: Fit,
}

/// How values are matched to a variable.
#[derive(Clone, Debug, PartialEq)]
enum Fit {
    /// By the position of each axis. A flat list fits any variable with so many cells.
    Position,
    /// By the name of each axis. They are repeated along the axes that they lack.
    Name,
    /// By name if the names are the variable's, and else by position. This says which variable of which file they are.
    File(String),
}

impl Values {
    /// Reads a JSON file that holds one array, nested as in a document.
    pub fn read(path: impl AsRef<Path>) -> Result<Values, Error> {
        let Array { shape, values } = esmc_esm::read_array(path.as_ref())?;
        Values::nested(&shape, values)
    }

    /// Reads a variable of a file in any format that a data source may have, which the file's ending tells. Of the
    /// output of a run, it takes the last record.
    pub fn read_variable(path: impl AsRef<Path>, variable: &str) -> Result<Values, Error> {
        let mut stored = Stored::open(path.as_ref(), std::iter::once(variable.to_owned()))?;
        let description = stored.file.describe(variable)?;
        let fit = Fit::File(format!("`{variable}` in {}", stored.file.name()));
        let (axes, cells) = match stored.record_count(&description)? {
            Some(count) => stored.record(variable, count.saturating_sub(1))?,
            None => (description.dimensions.clone(), stored.file.all_numbers(variable)?),
        };
        Ok(Values { axes, cells, fit })
    }

    /// An array with the variable's shape, whose cells have the last index fastest, as NumPy's do.
    pub fn nested(shape: &[usize], cells: Vec<f64>) -> Result<Values, Error> {
        let axes: Vec<(&str, usize)> = shape.iter().map(|&len| ("", len)).collect();
        Ok(Values { fit: Fit::Position, ..Values::named(&axes, cells)? })
    }

    /// The same with a name for each axis, which must be that of one of the variable's index sets. The axes may come in
    /// any order, and the cells are repeated along those that are left out.
    pub fn named(axes: &[(&str, usize)], cells: Vec<f64>) -> Result<Values, Error> {
        let shape: Vec<usize> = axes.iter().map(|&(_, len)| len).collect();
        if shape.iter().copied().fold(1, usize::saturating_mul) != cells.len() {
            let message = format!("{} numbers do not have the shape {shape:?}", cells.len());
            return Err(Diagnostic::invalid("request", message).into());
        }
        let axes = axes.iter().map(|&(name, len)| Dimension::new(name, len)).collect();
        Ok(Values { axes, cells: Array { shape, values: cells }.first_index_fastest(), fit: Fit::Name })
    }

    /// The numbers, with the first index fastest.
    pub fn cells(&self) -> &[f64] {
        &self.cells
    }

    /// Every cell of a variable, first index fastest.
    pub(crate) fn fill(&self, variable: &Variable) -> Result<Vec<f64>, Error> {
        let name = &variable.name;
        let wanted = dimensions(variable);
        let shape = extents(variable);
        let own: Vec<usize> = self.axes.iter().map(|axis| axis.len).collect();
        let is_flat = own == [shape.iter().product::<usize>()];
        let places = match &self.fit {
            Fit::Name => places_by_name(self.axes.iter(), &wanted),
            _ if self.cells.len() == 1 => Some(Vec::new()),
            Fit::Position if own == shape || is_flat => return Ok(self.cells.clone()),
            Fit::Position => None,
            Fit::File(_) => {
                let long = axes::long(&self.axes);
                let by_name = places_by_name(long.iter().copied(), &wanted);
                let is_in_order =
                    axes::have_same_lens(&self.axes, &wanted) && !axes::are_out_of_order(&self.axes, &wanted);
                match by_name.filter(|_| long.len() == axes::long(&wanted).len()) {
                    None if is_in_order => return Ok(self.cells.clone()),
                    places => places,
                }
            }
        };
        let Some(places) = places else {
            let [given, wanted] = [&self.axes, &wanted].map(|axes| show_dimensions(axes));
            let message = match &self.fit {
                Fit::Position => format!("`{name}` has the shape {shape:?}, not {own:?}"),
                Fit::Name => format!("`{name}` has the axes {wanted}, not {given}"),
                Fit::File(origin) => format!("`{name}` has the axes {wanted}, and {origin} has {given}"),
            };
            return Err(Diagnostic::invalid("request", message).into());
        };
        spread(&self.cells, &places, &shape)
    }

    /// Says that values from a file have a missing one.
    fn gap(&self) -> Option<String> {
        let Fit::File(origin) = &self.fit else { return None };
        let cell = self.cells.iter().position(|cell| !cell.is_finite())?;
        let subscripts = esmc_data::cell_name("", self.axes.iter().map(|axis| axis.len), cell);
        let place = if subscripts.is_empty() { subscripts } else { format!(" at {subscripts}, counting from 1") };
        Some(format!("{origin} has no value{place}"))
    }
}

/// For each of some axes, the position of one that is wanted with its name and length. No position comes twice.
fn places_by_name<'a>(axes: impl Iterator<Item = &'a Dimension>, wanted: &[Dimension]) -> Option<Vec<usize>> {
    let mut places = Vec::new();
    for axis in axes {
        places.push((0..wanted.len()).find(|place| wanted[*place] == *axis && !places.contains(place))?);
    }
    Some(places)
}

/// All cells of an array of some shape, from those of an array whose axes are at these places among its own.
fn spread(cells: &[f64], places: &[usize], shape: &[usize]) -> Result<Vec<f64>, Error> {
    let strides: Vec<usize> = places.iter().map(|&place| shape[..place].iter().product()).collect();
    let mut all = esmc_runtime::zeros(shape.iter().product())?;
    for (position, cell) in all.iter_mut().enumerate() {
        let axes = places.iter().zip(&strides).rev();
        *cell =
            cells[axes.fold(0, |source, (&place, stride)| source * shape[place] + position / stride % shape[place])];
    }
    Ok(all)
}

impl From<f64> for Values {
    fn from(value: f64) -> Self {
        vec![value].into()
    }
}

impl From<Vec<f64>> for Values {
    fn from(cells: Vec<f64>) -> Self {
        Values { axes: vec![Dimension::new("", cells.len())], cells, fit: Fit::Position }
    }
}

impl From<&[f64]> for Values {
    fn from(cells: &[f64]) -> Self {
        cells.to_vec().into()
    }
}

impl<const N: usize> From<[f64; N]> for Values {
    fn from(cells: [f64; N]) -> Self {
        cells.to_vec().into()
    }
}

/// What a caller has set, checked against one model. The last value for a variable counts.
#[derive(Clone)]
pub(crate) struct Settings {
    /// The states, and then the inputs.
    names: Names,
    states: BTreeMap<usize, Vec<f64>>,
    inputs: BTreeMap<Input, Vec<f64>>,
    /// The factors on data.
    pub factors: BTreeMap<Input, Vec<f64>>,
    /// By position among the names: what a restart could not give, which must be set before a run.
    lacking: BTreeMap<usize, Diagnostic>,
    /// In the same way, the values from files that have a missing one.
    gaps: BTreeMap<usize, String>,
}

impl Settings {
    pub fn new(interface: &Interface) -> Self {
        let states = interface.states.iter().map(|state| &*state.variable.name);
        let inputs = interface.inputs.iter().map(|input| &*input.variable.name);
        Settings {
            names: Names::new(states.chain(inputs)),
            states: BTreeMap::new(),
            inputs: BTreeMap::new(),
            factors: BTreeMap::new(),
            lacking: BTreeMap::new(),
            gaps: BTreeMap::new(),
        }
    }

    pub fn set(&mut self, interface: &Interface, name: &str, values: &Values) -> Result<(), Error> {
        if let Some(input) = self.scaled_input(interface, name) {
            let mut variable = interface.inputs[input.index()].variable.clone();
            variable.name = format!("scale({})", variable.name);
            if variable.has_records {
                variable.shape.remove(0);
                variable.axes.remove(0);
            }
            self.factors.insert(input, values.fill(&variable)?);
            return Ok(());
        }
        let position = find(&self.names, "parameter, forcing or state", name)?;
        if let Some(input) = position.checked_sub(interface.states.len()) {
            let variable = &interface.inputs[input].variable;
            self.inputs.insert(Input::new(input), values.fill(variable)?);
        } else {
            let variable = &interface.states[position].variable;
            self.states.insert(position, values.fill(variable)?);
        }
        self.lacking.remove(&position);
        self.gaps.remove(&position);
        self.gaps.extend(values.gap().map(|gap| (position, gap)));
        Ok(())
    }

    /// The input that data feed and that a name such as `scale(E)` is about, unless a reaction has that name.
    fn scaled_input(&self, interface: &Interface, name: &str) -> Option<Input> {
        let position = self.names.get(scaled_name(name).filter(|_| self.names.get(name).is_none())?)?;
        let input = Input::new(position.checked_sub(interface.states.len())?);
        interface.feeds.iter().any(|feed| feed.input == input).then_some(input)
    }

    /// Takes what an earlier run ended with.
    pub fn restore(&mut self, interface: &Interface, restart: Restart) -> Result<(), Error> {
        for (name, cells) in restart.values {
            match cells {
                Ok(cells) => self.set(interface, &name, &cells.into())?,
                Err(why) => _ = self.lacking.insert(find(&self.names, "parameter, forcing or state", &name)?, why),
            }
        }
        Ok(())
    }

    /// Whether an input has been set.
    pub fn has(&self, input: Input) -> bool {
        self.inputs.contains_key(&input)
    }

    /// Says where values that came from files have missing ones.
    pub fn gaps(&self) -> Vec<String> {
        self.gaps.values().cloned().collect()
    }

    /// Sets the inputs of an instance.
    pub fn apply(&self, instance: &mut Instance) -> Result<(), Error> {
        if !self.lacking.is_empty() {
            const MOST_NAMED: usize = 10;
            let diagnostics = self.lacking.values().take(MOST_NAMED).cloned().collect();
            return Err(Report { diagnostics, ..Report::default() }.into());
        }
        for (&input, cells) in &self.inputs {
            instance.set_input_at(input, cells)?;
        }
        Ok(())
    }

    /// The cells of an input, if it has been set.
    pub fn input(&self, input: Input) -> Option<&[f64]> {
        self.inputs.get(&input).map(Vec::as_slice)
    }

    /// The initial values that replace the document's.
    pub fn initial_values(&self) -> Blocks {
        self.states.clone().into_iter().collect()
    }
}
