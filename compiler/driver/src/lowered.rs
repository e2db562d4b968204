//! A frontend's tape, with what it was made from.

use crate::{BuildOptions, CircuitFile, Document, Error, Keeping, Log, Request, Sizing, passes};
use esmc_circuit::Calls;
use esmc_derive::Wanted;
use esmc_model::Model;
use esmc_plan::{Call, Variable};
use esmc_source::Diagnostic;
use esmc_tape::Tape;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A verified tape, ready for any backend.
#[derive(Clone)]
pub struct Lowered {
    /// The tape, as the frontend left it.
    pub tape: Tape,
    pub(crate) source: Source,
    /// The steps that led here.
    pub(crate) log: Log,
}

#[derive(Clone)]
pub(crate) enum Source {
    Document {
        document: Document,
        /// The document's model, with the variables that were added to it before it was lowered.
        model: Arc<Model>,
    },
    Circuit(CircuitFile),
}

impl Lowered {
    /// Lowers a document's model.
    pub fn document(document: &Document) -> Result<Lowered, Error> {
        Lowered::extended(document, document.model().clone())
    }

    /// Lowers a copy of a document's model, to which the caller has added what it wants to observe.
    pub fn extended(document: &Document, mut model: Model) -> Result<Lowered, Error> {
        let mut log = document.log.clone();
        let tape = passes::lower(&mut model, &mut log)?;
        Ok(Lowered { tape, source: Source::Document { document: document.clone(), model: Arc::new(model) }, log })
    }

    /// Lowers some calls of a circuit.
    pub fn circuit(circuit: &CircuitFile, calls: Calls) -> Result<Lowered, Error> {
        let mut log = Log::default();
        let tape = log.time("lower", || esmc_circuit::lower(&circuit.graph, circuit.name(), calls));
        Ok(Lowered { tape: log.verified("lower", tape)?, source: Source::Circuit(circuit.clone()), log })
    }

    /// Lowers the calls that a circuit's library has with these options.
    pub fn circuit_library(circuit: &CircuitFile, options: &BuildOptions) -> Result<Lowered, Error> {
        if options.fast_math {
            let why = "a circuit depends on every rounding, so it cannot use fast math";
            return Err(Diagnostic::invalid("request", why).into());
        }
        Lowered::circuit(circuit, Calls { run: true, gradient: options.derivatives, check: true })
    }

    /// The flat model that was lowered, with every added variable. A circuit has none.
    pub fn model(&self) -> Option<&Arc<Model>> {
        match &self.source {
            Source::Document { model, .. } => Some(model),
            Source::Circuit(_) => None,
        }
    }

    /// Drops the calls that a caller does not need. Observed values need [`Call::Rhs`].
    pub fn retain_calls(&mut self, keep: impl Fn(&Call) -> bool) {
        let Tape { interface, entries, .. } = &mut self.tape;
        retain_pairs(&mut interface.entries, entries, |signature| keep(&signature.call));
    }

    /// Drops the declared observed values, by full name, that a caller does not need. Added ones stay.
    pub fn retain_observed(&mut self, keep: impl Fn(&str) -> bool) {
        let Tape { interface, observed, .. } = &mut self.tape;
        let is_kept = |variable: &Variable| variable.is_internal() || keep(&variable.name);
        retain_pairs(&mut interface.observed, observed, is_kept);
    }

    /// What a library with these options asks of the passes.
    pub(crate) fn library_request(&self, options: &BuildOptions) -> Result<Request, Error> {
        // A circuit has its gradient from its frontend.
        let derives = options.derivatives && matches!(self.source, Source::Document { .. });
        Ok(Request {
            sizing: Sizing::new(options, &self.tape.interface)?,
            keeping: if options.integrator { Keeping::Shared } else { Keeping::All },
            derivatives: if derives { Wanted::ALL } else { Wanted::default() },
            fast_math: options.fast_math,
            ..Request::default()
        })
    }

    /// The root file, if it is on disk.
    pub(crate) fn path(&self) -> Option<&Path> {
        match &self.source {
            Source::Document { document, .. } => document.path(),
            Source::Circuit(circuit) => circuit.path.as_deref(),
        }
    }

    /// Every file on disk that it depends on, the root first.
    pub(crate) fn files(&self) -> &[PathBuf] {
        match &self.source {
            Source::Document { model, .. } => &model.files,
            Source::Circuit(circuit) => circuit.path.as_slice(),
        }
    }
}

fn retain_pairs<K, V>(keys: &mut Vec<K>, values: &mut Vec<V>, keep: impl Fn(&K) -> bool) {
    (*keys, *values) = keys.drain(..).zip(values.drain(..)).filter(|(key, _)| keep(key)).unzip();
}
