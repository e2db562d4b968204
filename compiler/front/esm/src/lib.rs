//! Reads `.esm` documents and composes them into one flat [`Model`].
//!
//! A file is parsed into `json` values that know their place and their file's `version`, and is held to that version's
//! `dialect`. `compose` follows its mounts and imports and gathers the templates of each component. `flatten` then
//! reads each expression as a `term`, rewrites it, resolves its names, applies the couplings and checks the units.
//! Nothing here knows how a model is evaluated.

mod compose;
mod dialect;
mod findings;
mod flatten;
mod json;
pub mod limits;
mod options;
mod schema;
mod stdlib;
mod term;
mod time;
mod version;

pub use options::{Options, UnitErrors};

use compose::Files;
use esmc_model::{Array, Model};
use esmc_source::{Diagnostic, Report};
use json::Json;
use std::path::Path;
use term::Terms;

/// Loads the document at `path` with everything that it mounts and imports.
pub fn load(path: &Path, options: &Options) -> Result<Model, Report> {
    let mut files = Files::new(options.std_dir.clone());
    let document = files.document(path, None, "io");
    model_of(document, files, options)
}

/// Loads a document from memory. Messages call it `name`, and its references are relative to `folder`.
pub fn load_str(name: &str, text: &str, folder: &Path, options: &Options) -> Result<Model, Report> {
    let mut files = Files::new(options.std_dir.clone());
    let document = files.document_in(name, text, Some(folder), None);
    model_of(document, files, options)
}

/// Reads a JSON file that holds one nested array of numbers.
pub fn read_array(path: &Path) -> Result<Array, Report> {
    let mut files = Files::new(None);
    let array = files.json(path, None, "io").and_then(|json| json.array());
    array.ok_or_else(|| files.report())
}

/// `document` is `None` if it could not be read, and `files` then knows why.
fn model_of(document: Option<Json>, mut files: Files, options: &Options) -> Result<Model, Report> {
    let mut terms = Terms::new(&files.findings);
    let assembly = document.and_then(|document| compose::assemble(&document, options, &mut files, &mut terms));
    let model = assembly.and_then(|assembly| flatten::flatten(&assembly, options, &mut files, &mut terms));
    let mut report = files.report();
    if report.has_errors() {
        return Err(report);
    }
    let Some(model) = model else {
        report.diagnostics.push(Diagnostic::bug("loading failed without a reason"));
        return Err(report);
    };
    Ok(Model { sources: report.sources, files: files.read, warnings: report.diagnostics, ..model })
}
