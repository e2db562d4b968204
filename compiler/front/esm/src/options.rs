//! The choices that a caller makes when it loads a document.

use esmc_model::Precision;
use std::path::PathBuf;

/// How to load a document. The default takes all of it, as it is written.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Values for metaparameters, which replace their defaults.
    pub metaparameters: Vec<(String, i64)>,
    /// Keeps only this component's top-level one, and each that it reads or that a coupling feeds it from, directly or
    /// through others. A component is named in full, or by an end of its name that no other has.
    pub model: Option<String>,
    /// Keeps only the terms that these components, or their subsystems, contribute to each tendency. Every state
    /// remains, so that the parts of a split model share one layout.
    pub only: Vec<String>,
    /// A folder that replaces the built-in standard library.
    pub std_dir: Option<PathBuf>,
    /// The precision of a document that leaves it open, as one of format 2.4.0 or later may.
    pub precision: Option<Precision>,
    /// Flattens for the test at this position in [`Model::tests`](esmc_model::Model::tests), with the templates that it
    /// brings. The result lists the same tests in the same order.
    pub test: Option<usize>,
    /// What an error about units does.
    pub units: UnitErrors,
    /// Also warns where a bare number stands for one with units, which a later version of the format will refuse.
    pub literal_warnings: bool,
}

/// What an error about units does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum UnitErrors {
    /// It stops the load.
    #[default]
    Refuse,
    /// It becomes a warning, and the numbers are used as they stand.
    Warn,
}
