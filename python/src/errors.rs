//! Makes an `esmc.Error` of every failure, a panic included.

use esmc::messages::Diagnostic;
use pyo3::PyErr;
use std::panic::{self, AssertUnwindSafe};

pyo3::import_exception!(esmc._errors, Error);

pub fn raised(error: esmc::Error) -> PyErr {
    let first = error.report().diagnostics.iter().find(|finding| finding.is_error());
    Error::new_err((error.to_string(), first.map_or("request", Diagnostic::code)))
}

/// An argument does not fit.
pub fn refused(message: impl Into<String>) -> PyErr {
    raised(Diagnostic::invalid("request", message).into())
}

/// Does some work, and takes a panic for the bug that it is.
pub fn caught<T>(work: impl FnOnce() -> Result<T, esmc::Error>) -> Result<T, esmc::Error> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref::<&str>().copied());
        Err(Diagnostic::bug(text.unwrap_or("a panic")).into())
    })
}
