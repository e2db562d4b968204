//! Reads `.esm` documents and composes them into one flat [`Model`].

pub mod limits;
pub mod model;
mod options;

pub use model::Model;
pub use options::Options;

use esmc_source::{Diagnostic, Report};
use std::path::Path;

fn unfinished() -> Report {
    Diagnostic::unsupported("unsupported", "documents are not read yet").into()
}

/// Loads the document at `path` with everything that it mounts and imports.
pub fn load(_path: &Path, _options: &Options) -> Result<Model, Report> {
    Err(unfinished())
}

/// Loads a document from memory. Messages call it `name`, and its references are relative to `folder`.
pub fn load_str(_name: &str, _text: &str, _folder: &Path, _options: &Options) -> Result<Model, Report> {
    Err(unfinished())
}

/// Reads a JSON file that holds one nested array of numbers.
pub fn read_array(_path: &Path) -> Result<model::Array, Report> {
    Err(unfinished())
}
