//! Converts chemical mechanisms of KPP and MUSICA to the text of an `.esm` document.
//!
//! `kpp` and `musica` each read their files into one `mechanism`, whose rate laws are the formulas of `expr`. `names`
//! decides what the document calls everything, `conditions` fills in values, and `write` spells the result.

mod conditions;
mod expr;
mod files;
mod format;
mod fortran;
mod kpp;
mod laws;
mod limits;
mod mechanism;
mod musica;
mod names;
#[cfg(test)]
mod tests;
mod usage;
mod write;

pub use format::Format;

use esmc_source::{Diagnostic, Report};
use files::Files;
use names::Names;
use std::path::{Path, PathBuf};
use usage::Usage;

/// What to read beside a mechanism. Start from `default()` and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ImportOptions {
    /// A CSV file of initial values and inputs, with a name and a value in each row.
    pub conditions: Option<PathBuf>,
    /// Fortran files that define what the rates of a KPP mechanism use.
    pub fortran: Vec<PathBuf>,
}

/// A mechanism as an `.esm` document.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Imported {
    /// The document.
    pub text: String,
    /// What deserves a look.
    pub warnings: Report,
    /// The files that were read, the mechanism's own first.
    pub files: Vec<PathBuf>,
    /// How many species it has, fixed ones included.
    pub species: usize,
    /// How many reactions it has.
    pub reactions: usize,
    /// The inputs that have no default, which a run or a host must set.
    pub inputs: Vec<String>,
}

/// Converts the mechanism at `path`, with everything that it includes.
pub fn import(path: &Path, format: Format, options: &ImportOptions) -> Result<Imported, Report> {
    let mut files = Files::default();
    convert(path, format, options, &mut files).map_err(|finding| Report::new(&files.sources, [finding]))
}

fn convert(path: &Path, format: Format, options: &ImportOptions, files: &mut Files) -> Result<Imported, Diagnostic> {
    let mut mechanism = match format {
        Format::Kpp => kpp::read(path, &options.fortran, files)?,
        Format::Musica if options.fortran.is_empty() => musica::read(path, files)?,
        Format::Musica => return Err(Diagnostic::invalid("request", "a MUSICA mechanism has no use for Fortran")),
    };
    mechanism.check()?;
    write::settle_units(&mut mechanism);
    let names = Names::choose(&mechanism, &Usage::of(&mechanism));
    if let Some(conditions) = &options.conditions {
        conditions::apply(conditions, &names, &mut mechanism, files)?;
    }
    mechanism.warn_of_idle_third_body();

    let written = write::document(&mechanism, &names);
    Ok(Imported {
        text: written.text,
        species: written.species,
        inputs: written.inputs,
        reactions: mechanism.reactions.len(),
        warnings: Report::new(&files.sources, mechanism.warnings),
        files: files.paths.clone(),
    })
}
