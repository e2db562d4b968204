//! A run that can be differentiated.

use crate::errors::raised;
use crate::keywords::Keywords;
use crate::numbers::Copied;
use crate::outputs::Outputs;
use crate::results::Records;
use crate::waiting::wait;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use std::path::PathBuf;
use std::sync::Arc;

#[pyclass(frozen, module = "esmc._native")]
pub struct Linearised {
    pub run: Arc<esmc::Linearised>,
    /// The files that no output may replace.
    pub sources: Vec<PathBuf>,
}

#[pymethods]
impl Linearised {
    /// The weighted sum, and its slopes as a run of one record. Each recorded variable that has cells has its weights.
    fn gradient<'py>(
        &self,
        weights: Vec<Copied>,
        files: &Bound<'py, PyDict>,
        show: &Bound<'py, PyAny>,
    ) -> PyResult<(f64, Records<'py>)> {
        let outputs = Keywords::read(files, Outputs::named)?;
        outputs.check(|| self.sources.clone()).map_err(|why| raised(why.into()))?;
        let mut given = weights.into_iter().map(|weights| weights.0);
        let of_variable =
            |values: &Vec<f64>| if values.is_empty() { Vec::new() } else { given.next().unwrap_or_default() };
        let weights: Vec<Vec<f64>> = self.run.trajectory.all_values().iter().map(of_variable).collect();
        let run = self.run.clone();
        let gradient = wait(show, move |status| {
            let gradient = run.gradient(&weights, &|done| status.report(done))?;
            outputs.write_gradient(&gradient).map(|()| gradient)
        })?;

        let mut records = Records::new(show.py(), &gradient.layout, &[gradient.time], "complete")?;
        let slopes = gradient.slopes.into_iter().filter(|slope| !slope.cells.is_empty());
        records.variables = slopes.map(|slope| slope.cells.into()).collect();
        Ok((gradient.value, records))
    }
}
