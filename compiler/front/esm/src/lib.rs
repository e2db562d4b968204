//! Reads `.esm` documents and composes them into one flat [`Model`].
//!
//! A file is parsed into `json` values that know their place and their file's `version`. `compose` follows its
//! mounts and imports and gathers the templates of each component. `flatten` then reads each expression as a `term`,
//! rewrites it, resolves its names, applies the couplings and checks the `units`. Nothing here knows how a model is
//! evaluated.

mod compose;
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

use compose::Session;
use esmc_model::{Array, Model};
use esmc_source::{Diagnostic, Report};
use json::Json;
use std::path::Path;

/// Loads the document at `path` with everything that it mounts and imports.
pub fn load(path: &Path, options: &Options) -> Result<Model, Report> {
    let mut session = Session::new(options);
    let document = session.files.document(path, None, "io");
    compose(session, document)
}

/// Loads a document from memory. Messages call it `name`, and its references are relative to `folder`.
pub fn load_str(name: &str, text: &str, folder: &Path, options: &Options) -> Result<Model, Report> {
    let mut session = Session::new(options);
    let document = session.files.document_in(name, text, Some(folder), None);
    compose(session, document)
}

/// Reads a JSON file that holds one nested array of numbers.
pub fn read_array(path: &Path) -> Result<Array, Report> {
    let options = Options::default();
    let mut session = Session::new(&options);
    let array = session.files.json(path, None, "io").and_then(|json| json.array());
    array.ok_or_else(|| Report::new(&session.files.sources, session.findings.take()))
}

fn compose(mut session: Session, document: Option<Json>) -> Result<Model, Report> {
    let assembly = document.and_then(|document| session.assemble(&document));
    let model = assembly.and_then(|assembly| flatten::flatten(&mut session, &assembly));
    let mut report = Report::new(&session.files.sources, session.findings.take());
    match model {
        Some(model) if !report.has_errors() => {
            Ok(Model { sources: report.sources, files: session.files.read, warnings: report.diagnostics, ..model })
        }
        _ if report.has_errors() => Err(report),
        _ => {
            report.diagnostics.push(Diagnostic::bug("loading failed without a reason"));
            Err(report)
        }
    }
}
