//! Records as the package takes them: described as a NetCDF file would be, with the numbers beside that.

use crate::numbers::Numbers;
use esmc::output::Layout;
use esmc::output::cf::{self, Attribute, Cells};
use pyo3::prelude::*;
use pyo3::types::PyDict;

/// The records of a run or an ensemble.
#[derive(IntoPyObject)]
pub struct Records<'py> {
    attributes: Bound<'py, PyDict>,
    arrays: Vec<Array<'py>>,
    times: Numbers,
    member_dimension: Option<String>,
    member_count: Option<usize>,
    /// Why the run ended early, as the error to raise.
    pub failure: Option<PyErr>,
    /// What the user should be warned of.
    pub warnings: Vec<String>,
    /// For a run, the records of each variable that has cells.
    pub variables: Vec<Numbers>,
    pub budgets: Vec<Budget>,
    /// For an ensemble, the block of one member after another,
    pub blocks: Option<Numbers>,
    /// and where each variable that has cells starts and ends in a block.
    pub places: Vec<(usize, usize)>,
}

/// A variable or a coordinate.
#[derive(IntoPyObject)]
struct Array<'py> {
    name: String,
    /// Each with its length, slowest first.
    dimensions: Vec<(String, usize)>,
    attributes: Bound<'py, PyDict>,
    /// None for the time, and for what is recorded.
    cells: Option<Fixed>,
}

#[derive(IntoPyObject)]
enum Fixed {
    Numbers(Numbers),
    Integers(Vec<i32>),
    Texts(Vec<String>),
}

/// What each term, and last the remainder, added to each cell of a state.
#[derive(IntoPyObject)]
pub struct Budget {
    name: String,
    units: String,
    /// The state's axes, each with its length, fastest first.
    dimensions: Vec<(String, usize)>,
    terms: Vec<String>,
    /// Those of one term after another.
    cells: Numbers,
}

impl From<&esmc::Budget> for Budget {
    fn from(budget: &esmc::Budget) -> Self {
        let esmc::Budget { variable, start, end, terms, .. } = budget;
        let explained = |cell: usize| terms.iter().map(|term| term.cells[cell]).sum::<f64>();
        let remainder = (0..start.len()).map(|cell| end[cell] - start[cell] - explained(cell));
        let cells: Vec<f64> = terms.iter().flat_map(|term| term.cells.iter().copied()).chain(remainder).collect();
        Budget {
            name: variable.name.clone(),
            units: variable.udunits.clone(),
            dimensions: variable.axes.iter().map(|axis| (axis.name.clone(), axis.len)).collect(),
            terms: terms.iter().map(|term| budget.label(term)).chain(["remainder".into()]).collect(),
            cells: cells.into(),
        }
    }
}

impl<'py> Records<'py> {
    /// The description, with no numbers yet but the times.
    pub fn new(py: Python<'py>, layout: &Layout, times: &[f64], status: &str) -> PyResult<Self> {
        let dataset = cf::dataset(layout);
        let attributes = dict(py, &dataset.attributes)?;
        attributes.set_item("title", &dataset.title)?;
        attributes.set_item("esmc_status", status)?;
        attributes.set_item("source", concat!("esmc ", env!("CARGO_PKG_VERSION")))?;

        let mut arrays = Vec::new();
        for variable in dataset.variables {
            let dimensions = variable.dimensions.iter().map(|&position| &dataset.dimensions[position]);
            let mut dimensions: Vec<_> = dimensions.map(|dimension| (dimension.name.clone(), dimension.len)).collect();
            let cells = match variable.cells {
                Cells::Recorded => None,
                Cells::Doubles(numbers) => Some(Fixed::Numbers(numbers.into())),
                Cells::Ints(integers) => Some(Fixed::Integers(integers)),
                Cells::Chars(rows) => dimensions.pop().map(|(_, width)| Fixed::Texts(texts(&rows, width))),
            };
            arrays.push(Array { name: variable.name, dimensions, attributes: dict(py, &variable.attributes)?, cells });
        }
        Ok(Records {
            attributes,
            arrays,
            times: times.to_vec().into(),
            member_dimension: layout.members.as_ref().map(|members| members.axis.name.clone()),
            member_count: layout.members.as_ref().map(|members| members.axis.len),
            failure: None,
            warnings: Vec::new(),
            variables: Vec::new(),
            budgets: Vec::new(),
            blocks: None,
            places: Vec::new(),
        })
    }
}

fn texts(rows: &[u8], width: usize) -> Vec<String> {
    rows.chunks(width).map(|row| String::from_utf8_lossy(row).trim_end_matches('\0').to_owned()).collect()
}

fn dict<'py>(py: Python<'py>, attributes: &[Attribute]) -> PyResult<Bound<'py, PyDict>> {
    let dict = PyDict::new(py);
    for attribute in attributes {
        match attribute {
            Attribute::Text(name, text) => dict.set_item(name, text)?,
            Attribute::Int(name, number) => dict.set_item(name, number)?,
        }
    }
    Ok(dict)
}
