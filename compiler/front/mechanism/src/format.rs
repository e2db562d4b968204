//! Tells a mechanism's format from its file.

use crate::files::Files;
use crate::musica;
use std::path::Path;

/// A format of mechanisms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// That of the Kinetic PreProcessor.
    Kpp,
    /// That of MUSICA and its solver MICM, in version 0 or 1.
    Musica,
}

impl Format {
    /// The format that a path implies: by its extension, in any case, or by being a folder.
    pub fn implied_by(path: &Path) -> Option<Format> {
        if path.is_dir() {
            return Some(Format::Musica);
        }
        match &*path.extension()?.to_str()?.to_lowercase() {
            "kpp" | "def" | "spc" | "eqn" => Some(Format::Kpp),
            "json" | "yaml" | "yml" => Some(Format::Musica),
            _ => None,
        }
    }

    /// The format of the mechanism at `path`, if there is one. It looks into JSON and YAML, which may be anything.
    pub fn found_at(path: &Path) -> Option<Format> {
        Format::implied_by(path).filter(|format| match format {
            Format::Kpp => path.is_file(),
            Format::Musica => musica::is_mechanism(path, &mut Files::default()),
        })
    }

    /// `KPP` or `MUSICA`.
    pub fn name(self) -> &'static str {
        match self {
            Format::Kpp => "KPP",
            Format::Musica => "MUSICA",
        }
    }
}
