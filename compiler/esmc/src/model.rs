//! A model that has been read, checked and lowered.

use crate::pipeline::{self, Timings};
use crate::{Error, LoadOptions};
use esmc_source::Report;
use esmc_tape::Tape;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A checked model, ready for any backend.
#[derive(Clone)]
pub struct Model {
    /// As the frontend left it.
    pub(crate) tape: Tape,
    pub(crate) origin: Origin,
    pub(crate) timings: Timings,
}

/// Where a tape came from.
#[derive(Clone, Default)]
pub(crate) struct Origin {
    pub flat: Option<Arc<esmc_model::Model>>,
    pub circuit: Option<crate::circuit::Circuit>,
    /// The files on disk, the root first.
    pub files: Vec<PathBuf>,
    /// The root's file name without its extension, if it is on disk.
    pub stem: Option<String>,
    pub options: LoadOptions,
}

/// A state, an input or an observed value of a [`Model`].
#[derive(Clone, Copy, Debug)]
pub struct Variable<'a>(&'a esmc_plan::Variable);

/// Keeps a circuit from being read as a document, which would only complain of its bytes.
pub fn refuse_circuit(path: &Path) -> Result<(), Error> {
    if esmc_circuit::is_circuit(path) {
        let why = format!("`{}` is a circuit, and a model is needed here", path.display());
        return Err(esmc_source::Diagnostic::invalid("request", why).into());
    }
    Ok(())
}

impl Model {
    /// Reads the document at `path`, with everything that it mounts and imports.
    pub fn load(path: impl AsRef<Path>, options: &LoadOptions) -> Result<Model, Error> {
        let path = path.as_ref();
        refuse_circuit(path)?;
        let mut model = Model::read(options, |loader| esmc_esm::load(path, loader))?;
        model.origin.stem = path.file_stem().map(|stem| stem.to_string_lossy().into_owned());
        Ok(model)
    }

    /// Reads a document from memory. Files that it names are relative to the working directory.
    pub fn parse(text: &str, options: &LoadOptions) -> Result<Model, Error> {
        Model::read(options, |loader| esmc_esm::load_str("document", text, Path::new("."), loader))
    }

    fn read(
        options: &LoadOptions,
        load: impl FnOnce(&esmc_esm::Options) -> Result<esmc_model::Model, Report>,
    ) -> Result<Model, Error> {
        let mut timings = Timings::default();
        let flat = timings.time("read", || load(&options.for_loader()))?;
        let mut model = Model::lower(flat, timings)?;
        model.origin.options = options.clone();
        Ok(model)
    }

    fn lower(mut flat: esmc_model::Model, mut timings: Timings) -> Result<Model, Error> {
        let tape = pipeline::lower(&mut flat, &mut timings)?;
        let origin = Origin { files: flat.files.clone(), flat: Some(Arc::new(flat)), ..Origin::default() };
        Ok(Model { tape, origin, timings })
    }

    /// The name that the document gives itself.
    pub fn name(&self) -> &str {
        &self.tape.interface.name
    }

    /// What deserves a look although the document loaded, ready to print.
    pub fn warnings(&self) -> Vec<String> {
        let Report { sources, diagnostics } = self.warning_report();
        diagnostics.into_iter().map(|warning| Report::new(&sources, [warning]).to_string()).collect()
    }

    /// The blocks of the flat state, in order.
    pub fn states(&self) -> impl ExactSizeIterator<Item = Variable<'_>> {
        self.tape.interface.states.iter().map(|state| Variable(&state.variable))
    }

    /// The parameters and the forcing.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = Variable<'_>> {
        self.tape.interface.inputs.iter().map(|input| Variable(&input.variable))
    }

    /// The values that an instance can observe.
    pub fn observed(&self) -> impl Iterator<Item = Variable<'_>> {
        self.tape.interface.observed.iter().filter(|variable| !variable.is_internal()).map(Variable)
    }
}

#[doc(hidden)]
impl Model {
    /// A tape from any frontend, before or after the fault pass.
    pub fn from_tape(tape: Tape) -> Model {
        Model { tape, origin: Origin::default(), timings: Timings::default() }
    }

    /// Lowers a flat model, after exposing its events.
    pub fn from_flat(flat: esmc_model::Model) -> Result<Model, Error> {
        Model::lower(flat, Timings::default())
    }

    /// The document, flattened.
    pub fn flat(&self) -> Option<&Arc<esmc_model::Model>> {
        self.origin.flat.as_ref()
    }

    pub fn tape(&self) -> &Tape {
        &self.tape
    }

    pub fn tape_mut(&mut self) -> &mut Tape {
        &mut self.tape
    }

    pub fn warning_report(&self) -> Report {
        self.flat().map_or_else(Report::default, |flat| flat.report(flat.warnings.iter().cloned()))
    }

    /// Drops the entries, by name, that a caller does not need. Observed values need `rhs`.
    pub fn retain_entries(&mut self, keep: impl Fn(&esmc_plan::Call) -> bool) {
        let Tape { interface, entries, .. } = &mut self.tape;
        retain_pairs(&mut interface.entries, entries, |signature| keep(&signature.call));
    }

    /// Drops the observed values, by full name, that a caller does not need. Those of events stay.
    pub fn retain_observed(&mut self, keep: impl Fn(&str) -> bool) {
        let Tape { interface, observed, .. } = &mut self.tape;
        retain_pairs(&mut interface.observed, observed, |variable| variable.is_internal() || keep(&variable.name));
    }
}

fn retain_pairs<K, V>(keys: &mut Vec<K>, values: &mut Vec<V>, keep: impl Fn(&K) -> bool) {
    (*keys, *values) = keys.drain(..).zip(values.drain(..)).filter(|(key, _)| keep(key)).unzip();
}

impl std::fmt::Debug for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Model").field("name", &self.name()).finish_non_exhaustive()
    }
}

impl<'a> Variable<'a> {
    /// The full name, such as `Chemistry.O3`.
    pub fn name(self) -> &'a str {
        &self.0.name
    }

    /// The units; empty if none are declared.
    pub fn units(self) -> &'a str {
        &self.0.units
    }

    /// The extents, first index fastest; none for a scalar.
    pub fn shape(self) -> Vec<usize> {
        self.0.shape.iter().map(|extent| extent.max as usize).collect()
    }
}
