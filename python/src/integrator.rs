//! The stiff integrator of many cells, on the caller's arrays.

use crate::errors::{caught, raised, refused};
use crate::numbers::{Copied, Lent, Numbers};
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use std::sync::{Mutex, PoisonError};

#[pyclass(frozen, module = "esmc._native")]
pub struct Integrator(Mutex<esmc::Integrator>);

impl From<esmc::Integrator> for Integrator {
    fn from(raw: esmc::Integrator) -> Self {
        Integrator(Mutex::new(raw))
    }
}

impl Integrator {
    fn with<T>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut esmc::Integrator) -> Result<T, esmc::Error>,
    ) -> PyResult<T> {
        let mut raw = self.0.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner);
        caught(|| work(&mut raw)).map_err(raised)
    }
}

#[pymethods]
impl Integrator {
    fn is_shared(&self, py: Python<'_>, name: &str) -> PyResult<bool> {
        self.with(py, |raw| raw.is_shared(name))
    }

    fn set_shared(&self, py: Python<'_>, name: &str, cells: Copied) -> PyResult<()> {
        self.with(py, |raw| raw.set_shared(name, &cells.0))
    }

    fn set_tolerances(&self, py: Python<'_>, state: Option<&str>, reltol: f64, abstol: f64) -> PyResult<()> {
        self.with(py, |raw| raw.set_tolerances(state, reltol, abstol))
    }

    /// `u` has the cell as its last axis.
    fn integrate(&self, span: [f64; 2], u: &Bound<'_, PyAny>, own: Vec<(String, Bound<'_, PyAny>)>) -> PyResult<()> {
        let py = u.py();
        let in_place = "`u` is changed in place, so it must be a writable array of float64 in C's order";
        let mut state = Lent::exactly(u).filter(Lent::is_writable).ok_or_else(|| refused(in_place))?;
        let inputs = own.iter().map(|(_, array)| Lent::of(array)).collect::<PyResult<Vec<_>>>()?;
        if let Some(position) = inputs.iter().position(|input| input.overlaps(&state)) {
            return Err(refused(format!("`{}` lies within `u`, which is changed meanwhile", own[position].0)));
        }
        let inputs: Vec<_> = own.iter().zip(&inputs).map(|((name, _), input)| (&**name, input.numbers())).collect();
        let cells = state.shape().last().copied().unwrap_or(0);
        // SAFETY: it has just been found writable, and apart from the inputs.
        let state = unsafe { state.numbers_mut() };
        self.with(py, |raw| {
            raw.set_cells(cells)?;
            py.detach(|| raw.integrate(span, state, &inputs))
        })
    }

    fn failures(&self, py: Python<'_>) -> PyResult<Vec<(usize, String)>> {
        self.with(py, |raw| Ok((0..raw.records().len()).filter_map(|cell| Some((cell, raw.failure(cell)?))).collect()))
    }

    fn step_counts(&self, py: Python<'_>) -> PyResult<Numbers> {
        self.with(py, |raw| Ok(raw.records().map(|record| f64::from(record.attempts)).collect::<Vec<_>>().into()))
    }

    fn next_steps(&self, py: Python<'_>) -> PyResult<Numbers> {
        self.with(py, |raw| Ok(raw.records().map(|record| record.next_step).collect::<Vec<_>>().into()))
    }

    fn set_next_steps(&self, py: Python<'_>, steps: Copied) -> PyResult<()> {
        self.with(py, |raw| raw.set_cells(steps.0.len()).and_then(|()| raw.set_next_steps(&steps.0)))
    }
}
