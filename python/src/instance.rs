//! A model's rates and their Jacobian, for an integrator in Python. These are called in its inner loop.

use crate::errors::{caught, raised, refused};
use crate::numbers::{Copied, Lent, Numbers, filled};
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use std::sync::{Mutex, PoisonError};

/// A call on a smaller state is over sooner than the GIL would come back from another thread.
const WORTH_DETACHING: usize = 200;

/// What instances are made from.
#[pyclass(frozen, module = "esmc._native")]
pub struct Code {
    pub compiled: esmc::Compiled,
    pub threads: usize,
}

#[pyclass(frozen, subclass, module = "esmc._native")]
pub struct Instance {
    raw: Mutex<esmc::Instance>,
    /// The length of the state.
    #[pyo3(get)]
    state_count: usize,
}

impl Instance {
    fn with<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut esmc::Instance) -> Result<T, esmc::Error> + Send,
    ) -> PyResult<T> {
        let mut guard = self.raw.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner);
        let raw = &mut *guard;
        let work = || caught(|| work(raw));
        if self.state_count < WORTH_DETACHING { work() } else { py.detach(work) }.map_err(raised)
    }

    /// Makes an array of what a call writes for a state.
    fn evaluate<'py>(
        &self,
        u: &Bound<'py, PyAny>,
        len: usize,
        call: impl FnOnce(&mut esmc::Instance, &[f64], &mut [f64]) -> Result<(), esmc::Error> + Send,
    ) -> PyResult<Bound<'py, PyAny>> {
        let state = Lent::of(u)?;
        if state.shape() != [self.state_count] {
            return Err(refused(format!("the state has the shape [{}], not {:?}", self.state_count, state.shape())));
        }
        let numbers = state.numbers();
        filled(u.py(), len, |result| self.with(u.py(), |raw| call(raw, numbers, result)))
    }
}

#[pymethods]
impl Instance {
    #[new]
    fn new(code: &Code) -> PyResult<Self> {
        let start = || {
            let mut raw = code.compiled.instance()?;
            raw.set_threads(code.threads)?;
            Ok(Instance { state_count: raw.state_count(), raw: Mutex::new(raw) })
        };
        caught(start).map_err(raised)
    }

    /// The rate of change of the flat state `u` at the time `t`, as a new array.
    fn rhs<'py>(&self, t: f64, u: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        self.evaluate(u, self.state_count, |raw, u, du| raw.rhs(t, u, du))
    }

    /// Where a state's block starts in the flat state.
    fn state_offset(&self, py: Python<'_>, name: &str) -> PyResult<usize> {
        self.with(py, |raw| Ok(raw.state_range(name)?.start))
    }

    fn _set_input(&self, py: Python<'_>, name: &str, cells: Copied) -> PyResult<()> {
        self.with(py, |raw| raw.set_input(name, &cells.0))
    }

    fn _initial_state(&self, py: Python<'_>, t: f64, given: Vec<(String, Copied)>) -> PyResult<Numbers> {
        let given: Vec<_> = given.iter().map(|(name, cells)| (&**name, &*cells.0)).collect();
        self.with(py, |raw| raw.initial_state_from(t, &given)).map(Numbers::from)
    }

    fn _observe<'py>(&self, t: f64, u: &Bound<'py, PyAny>, name: &str, len: usize) -> PyResult<Bound<'py, PyAny>> {
        self.evaluate(u, len, |raw, u, cells| raw.observe(t, u, name, cells))
    }

    /// Where each row starts among the entries, and the column of each entry.
    fn _pattern(&self, py: Python<'_>) -> PyResult<(Vec<usize>, Vec<usize>)> {
        self.with(py, |raw| raw.jacobian_pattern()).map(|pattern| (pattern.row_start, pattern.columns))
    }

    fn _entries<'py>(&self, t: f64, u: &Bound<'py, PyAny>, len: usize) -> PyResult<Bound<'py, PyAny>> {
        self.evaluate(u, len, |raw, u, entries| raw.jacobian(t, u, entries))
    }
}
