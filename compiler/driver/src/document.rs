//! A document that has been read and flattened.

use crate::log::Log;
use crate::{Error, LoadOptions, Precision, UnitErrors};
use esmc_model::Model;
use esmc_source::{Diagnostic, Report};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A flat model, and the means to read another part of the same document. A clone shares it.
#[derive(Clone)]
pub struct Document {
    source: Source,
    options: LoadOptions,
    /// The test whose templates apply.
    test: Option<usize>,
    model: Arc<Model>,
    pub(crate) log: Log,
}

#[derive(Clone)]
enum Source {
    File(PathBuf),
    Text(Arc<str>),
}

impl Document {
    /// Reads the document at `path`, with everything that it mounts and imports.
    pub fn load(path: &Path, options: &LoadOptions) -> Result<Document, Error> {
        // Read as a document, a circuit would only draw complaints about its bytes.
        if esmc_circuit::is_circuit(path) {
            let why = format!("`{}` is a circuit, and a model is needed here", path.display());
            return Err(Diagnostic::invalid("request", why).into());
        }
        Document::read(Source::File(path.to_owned()), options.clone(), None)
    }

    /// Reads a document from memory. Files that it names are relative to the working directory.
    pub fn parse(text: &str, options: &LoadOptions) -> Result<Document, Error> {
        Document::read(Source::Text(text.into()), options.clone(), None)
    }

    /// Reads the document again, with another choice of [`LoadOptions::model`]. `test` is the position, among the tests
    /// of the whole document, of one whose templates apply.
    pub fn reread(&self, model: Option<String>, test: Option<usize>) -> Result<Document, Error> {
        Document::read(self.source.clone(), LoadOptions { model, ..self.options.clone() }, test)
    }

    /// Reads the document again, with values for more of its metaparameters.
    pub fn with_metaparameters(&self, values: &[(String, i64)]) -> Result<Document, Error> {
        let mut options = self.options.clone();
        options.metaparameters.extend_from_slice(values);
        Document::read(self.source.clone(), options, self.test)
    }

    /// The same document with another model, which the caller has made from its own.
    pub fn with_model(&self, model: Model) -> Document {
        Document { model: Arc::new(model), ..self.clone() }
    }

    fn read(source: Source, options: LoadOptions, test: Option<usize>) -> Result<Document, Error> {
        let mut log = Log::default();
        let reading = for_frontend(&options, test);
        let model = log.time("read", || match &source {
            Source::File(path) => esmc_esm::load(path, &reading),
            Source::Text(text) => esmc_esm::load_str("document", text, Path::new("."), &reading),
        })?;
        log.verify_model("read", &model)?;
        Ok(Document { source, options, test, model: Arc::new(model), log })
    }

    /// The flat model, as the frontend left it.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The flat model as equations that a modeller can read.
    pub fn equations(&self) -> String {
        self.model.to_string()
    }

    /// The root file, if the document is on disk.
    pub fn path(&self) -> Option<&Path> {
        match &self.source {
            Source::File(path) => Some(path),
            Source::Text(_) => None,
        }
    }

    /// How it was read.
    pub fn options(&self) -> &LoadOptions {
        &self.options
    }

    /// What deserves a look although the document loaded.
    pub fn warnings(&self) -> Report {
        self.model.report(self.model.warnings.iter().cloned())
    }
}

fn for_frontend(options: &LoadOptions, test: Option<usize>) -> esmc_esm::Options {
    esmc_esm::Options {
        metaparameters: options.metaparameters.clone(),
        model: options.model.clone(),
        only: options.only.clone(),
        std_dir: options.std_dir.clone(),
        precision: options.precision.map(|precision| match precision {
            Precision::Float32 => esmc_model::Precision::Float32,
            Precision::Float64 => esmc_model::Precision::Float64,
        }),
        test,
        units: match options.units {
            UnitErrors::Refuse => esmc_esm::UnitErrors::Refuse,
            UnitErrors::Warn => esmc_esm::UnitErrors::Warn,
        },
        literal_warnings: options.literal_warnings,
    }
}
