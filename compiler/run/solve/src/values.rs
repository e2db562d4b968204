//! Values that replace a document's parameters, forcing and initial values.

use crate::names::find;
use crate::probe::extents;
use crate::start::Blocks;
use esmc_driver::Error;
use esmc_plan::{Input, Interface};
use esmc_runtime::{Instance, Names};
use esmc_source::Diagnostic;
use std::collections::BTreeMap;
use std::path::Path;

/// The cells of a variable: one number for all of them, or one for each with the first index fastest.
#[derive(Clone, Debug, PartialEq)]
pub struct Values {
    /// The extents. A flat list has one, and fits any variable with so many cells.
    shape: Vec<usize>,
    cells: Vec<f64>,
}

impl Values {
    /// Reads a JSON file that holds one array, nested as in a document.
    pub fn read(path: impl AsRef<Path>) -> Result<Values, Error> {
        let array = esmc_esm::read_array(path.as_ref())?;
        Ok(Values { cells: array.first_index_fastest(), shape: array.shape })
    }

    /// The numbers, with the first index fastest.
    pub fn cells(&self) -> &[f64] {
        &self.cells
    }

    /// Every cell of the variable `name`, which has this shape.
    pub(crate) fn fill(&self, name: &str, shape: &[usize]) -> Result<Vec<f64>, Error> {
        let count = shape.iter().product();
        if let [value] = self.cells[..] {
            let mut cells = esmc_runtime::zeros(count)?;
            cells.fill(value);
            return Ok(cells);
        }
        if self.shape == shape || self.shape == [count] {
            return Ok(self.cells.clone());
        }
        Err(Diagnostic::invalid("request", format!("`{name}` has the shape {shape:?}, not {:?}", self.shape)).into())
    }
}

impl From<f64> for Values {
    fn from(value: f64) -> Self {
        vec![value].into()
    }
}

impl From<Vec<f64>> for Values {
    fn from(cells: Vec<f64>) -> Self {
        Values { shape: vec![cells.len()], cells }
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
}

impl Settings {
    pub fn new(interface: &Interface) -> Self {
        let states = interface.states.iter().map(|state| &*state.variable.name);
        let inputs = interface.inputs.iter().map(|input| &*input.variable.name);
        Settings { names: Names::new(states.chain(inputs)), states: BTreeMap::new(), inputs: BTreeMap::new() }
    }

    pub fn set(&mut self, interface: &Interface, name: &str, values: &Values) -> Result<(), Error> {
        let position = find(&self.names, "parameter, forcing or state", name)?;
        if let Some(input) = position.checked_sub(interface.states.len()) {
            let variable = &interface.inputs[input].variable;
            self.inputs.insert(Input::new(input), values.fill(&variable.name, &extents(variable))?);
        } else {
            let variable = &interface.states[position].variable;
            self.states.insert(position, values.fill(&variable.name, &extents(variable))?);
        }
        Ok(())
    }

    /// Sets the inputs of an instance.
    pub fn apply(&self, instance: &mut Instance) -> Result<(), Error> {
        for (&input, cells) in &self.inputs {
            instance.set_input_at(input, cells)?;
        }
        Ok(())
    }

    /// The initial values that replace the document's.
    pub fn initial_values(&self) -> Blocks {
        self.states.clone().into_iter().collect()
    }
}
