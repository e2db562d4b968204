//! A document that has been read, and may not compile yet.

use crate::messages::Report;
use crate::{Error, LoadOptions, TestOptions, Verdict};
use std::path::{Path, PathBuf};

/// A document, with everything that it mounts and imports, flattened into one system of equations.
///
/// Most programs want a [`Model`](crate::Model). A document serves where there is none: its tests may bring the rules
/// that it lacks, and its equations may show why it does not compile.
#[derive(Clone)]
pub struct Document(pub(crate) esmc_driver::Document);

impl Document {
    /// Reads the document at `path`.
    pub fn load(path: impl AsRef<Path>, options: &LoadOptions) -> Result<Document, Error> {
        let path = path.as_ref();
        esmc_driver::Document::load(path, options)
            .map(Document)
            .map_err(|error| crate::import::needed_for(path).unwrap_or(error))
    }

    /// Reads a document from memory. Files that it names are relative to the working directory.
    pub fn parse(text: &str, options: &LoadOptions) -> Result<Document, Error> {
        esmc_driver::Document::parse(text, options).map(Document)
    }

    /// The name that it gives itself.
    pub fn name(&self) -> &str {
        &self.0.model().name
    }

    /// The files on disk that it was read from, the root first.
    pub fn files(&self) -> &[PathBuf] {
        &self.0.model().files
    }

    /// What deserves a look although it loaded.
    pub fn warnings(&self) -> Report {
        self.0.warnings()
    }

    /// Its equations as a modeller reads them, with the terms that the couplings added.
    pub fn equations(&self) -> String {
        self.0.equations()
    }

    /// Runs its own tests, and gives their verdicts in order. A test that fails is a verdict, and no error.
    pub fn test(&self, options: &TestOptions) -> Result<Vec<Verdict>, Error> {
        esmc_solve::test(&self.0, options)
    }
}

impl std::fmt::Debug for Document {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Document").field("name", &self.name()).finish_non_exhaustive()
    }
}
