//! Arrays of binary64 that cross the boundary without a copy.

use crate::errors::refused;
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyDict;
use std::ptr::NonNull;

/// The memory of a Python array, for as long as this lives. The array can be neither freed nor resized meanwhile.
pub struct Lent(PyBuffer<f64>);

impl Lent {
    /// Borrows an array, if it is of aligned binary64 in C's order.
    pub fn exactly(array: &Bound<'_, PyAny>) -> Option<Lent> {
        // PyO3 itself would take big-endian numbers for this machine's.
        let fits = |buffer: &PyBuffer<f64>| buffer.is_c_contiguous() && buffer.format() == c"d";
        PyBuffer::get(array).ok().filter(fits).map(Lent)
    }

    /// Borrows an array, or else the copy that NumPy makes of it.
    pub fn of(array: &Bound<'_, PyAny>) -> PyResult<Lent> {
        static CONVERT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        if let Some(lent) = Lent::exactly(array) {
            return Ok(lent);
        }
        let copy = CONVERT.import(array.py(), "esmc._inputs", "contiguous")?.call1((array,))?;
        Lent::exactly(&copy).ok_or_else(|| refused("an array of numbers is needed"))
    }

    pub fn shape(&self) -> &[usize] {
        self.0.shape()
    }

    pub fn is_writable(&self) -> bool {
        !self.0.readonly()
    }

    pub fn overlaps(&self, other: &Lent) -> bool {
        let [a, b] = [self, other].map(|lent| lent.numbers().as_ptr_range());
        a.start < b.end && b.start < a.end
    }

    pub fn numbers(&self) -> &[f64] {
        // SAFETY: the buffer is alive, aligned and in one piece. As with NumPy's own functions, a caller must not
        // write to an array from another thread while it is in use.
        unsafe { self.place().as_ref() }
    }

    /// # Safety
    /// The array is writable, and no other that is borrowed overlaps it.
    pub unsafe fn numbers_mut(&mut self) -> &mut [f64] {
        // SAFETY: as in `numbers`, and the caller's promise.
        unsafe { self.place().as_mut() }
    }

    /// An empty array may have no address.
    fn place(&self) -> NonNull<[f64]> {
        let start = NonNull::new(self.0.buf_ptr().cast()).unwrap_or(NonNull::dangling());
        NonNull::slice_from_raw_parts(start, self.0.item_count())
    }
}

/// A copy of an array's numbers, in C's order.
pub struct Copied(pub Vec<f64>);

impl<'a, 'py> FromPyObject<'a, 'py> for Copied {
    type Error = PyErr;

    fn extract(array: Borrowed<'a, 'py, PyAny>) -> PyResult<Self> {
        Ok(Copied(Lent::of(&array)?.numbers().to_vec()))
    }
}

/// A new flat array of NumPy's, with the numbers that `fill` writes.
pub fn filled<'py>(
    py: Python<'py>,
    len: usize,
    fill: impl FnOnce(&mut [f64]) -> PyResult<()>,
) -> PyResult<Bound<'py, PyAny>> {
    static EMPTY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let array = EMPTY.import(py, "numpy", "empty")?.call1((len,))?;
    let mut lent = Lent(PyBuffer::get(&array)?);
    // SAFETY: the array is new, so nobody else has it.
    fill(unsafe { lent.numbers_mut() })?;
    Ok(array)
}

/// Numbers that `numpy.asarray` takes as they lie. The array that it makes keeps them alive.
#[pyclass(frozen, module = "esmc._native")]
pub struct Numbers {
    /// Only NumPy reads or writes them from here on.
    owned: Vec<f64>,
    address: usize,
}

impl From<Vec<f64>> for Numbers {
    fn from(mut owned: Vec<f64>) -> Self {
        Numbers { address: owned.as_mut_ptr().expose_provenance(), owned }
    }
}

#[pymethods]
impl Numbers {
    #[getter]
    fn __array_interface__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let is_read_only = false;
        let interface = PyDict::new(py);
        interface.set_item("version", 3)?;
        interface.set_item("shape", (self.owned.len(),))?;
        interface.set_item("typestr", if cfg!(target_endian = "little") { "<f8" } else { ">f8" })?;
        interface.set_item("data", (self.address, is_read_only))?;
        Ok(interface)
    }
}
