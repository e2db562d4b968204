//! Converts a chemical mechanism to a document.

use crate::keywords::{Keywords, Several};
use crate::outputs::cannot;
use crate::waiting::wait;
use esmc::files::{identity, replace};
use esmc::import::{self, ImportOptions};
use esmc::messages::Report;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use std::path::PathBuf;

/// The document's text, and the warnings.
#[pyfunction]
pub fn import_mechanism(
    path: PathBuf,
    keywords: &Bound<'_, PyDict>,
    show: &Bound<'_, PyAny>,
) -> PyResult<(String, Vec<String>)> {
    let mut options = ImportOptions::default();
    let output: Option<PathBuf> = Keywords::read(keywords, |keywords| {
        options.conditions = keywords.get("conditions", "a path")?;
        options.fortran = keywords.get("fortran", "a path or a list of paths")?.map_or_else(Vec::new, Several::list);
        keywords.get("output", "a path")
    })?;
    wait(show, move |_| {
        let imported = import::mechanism(path, &options)?;
        if let Some(output) = output {
            if imported.files.iter().any(|source| identity(source) == identity(&output)) {
                return Err(cannot(&output, "it is an input").into());
            }
            replace(&output, imported.text.as_bytes()).map_err(|why| cannot(&output, why))?;
        }
        let Report { sources, diagnostics } = imported.warnings;
        let warnings = diagnostics.into_iter().map(|warning| Report::new(&sources, [warning]).to_string());
        Ok((imported.text, warnings.collect()))
    })
}
