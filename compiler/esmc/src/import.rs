//! Converts a chemical mechanism of KPP or MUSICA to an `.esm` document.
//!
//! ```no_run
//! use esmc::import::{self, ImportOptions};
//!
//! let imported = import::kpp("small_strato.def", &ImportOptions::default())?;
//! let model = esmc::Model::parse(&imported.text, &Default::default())?;
//! # Ok::<(), esmc::Error>(())
//! ```

use crate::Error;
use esmc_mechanism::Format;
use esmc_source::Diagnostic;
use std::path::Path;

pub use esmc_mechanism::{ImportOptions, Imported};

/// Converts a mechanism in the format that its name implies.
pub fn mechanism(path: impl AsRef<Path>, options: &ImportOptions) -> Result<Imported, Error> {
    let path = path.as_ref();
    let format = Format::implied_by(path).ok_or_else(|| {
        Diagnostic::invalid("request", format!("the name of `{}` is not that of a mechanism", path.display()))
            .note("KPP's end in .kpp, .def, .spc or .eqn, and MUSICA's in .json, .yaml or .yml")
    })?;
    Ok(esmc_mechanism::import(path, format, options)?)
}

/// Converts a mechanism of KPP, with the files that it includes.
pub fn kpp(path: impl AsRef<Path>, options: &ImportOptions) -> Result<Imported, Error> {
    Ok(esmc_mechanism::import(path.as_ref(), Format::Kpp, options)?)
}

/// Converts a mechanism of MUSICA, in version 0 or 1.
pub fn musica(path: impl AsRef<Path>, options: &ImportOptions) -> Result<Imported, Error> {
    Ok(esmc_mechanism::import(path.as_ref(), Format::Musica, options)?)
}

/// What to say of a file that did not load as a document, if it is a mechanism.
pub(crate) fn needed_for(path: &Path) -> Option<Error> {
    let format = Format::found_at(path)?.name();
    let file = path.display();
    let finding =
        Diagnostic::invalid("not_imported", format!("`{file}` is a {format} mechanism, and a model is needed here"));
    Some(finding.advise(format!("`esmc import {file} -o mechanism.esm` makes one of it")).into())
}
