//! Builds a library for a C or Fortran host.

use crate::lowered::Source;
use crate::machines::{Route, machines, variants};
use crate::{
    Adapted, BuildOptions, Error, IntegratorTape, Keeping, LoadOptions, Log, Lowered, Request, passes, sizing,
};
use esmc_link::{Api, File, Library, Linkage, Name, Toolchain};
use esmc_plan::Interface;
use esmc_source::Diagnostic;
use serde_json::{Map, Value};
use std::path::{Path, PathBuf};

/// Writes a library and its companion files into `folder`, and gives their paths, the library's first. After a
/// failure, earlier output is as it was.
pub fn build(lowered: &Lowered, folder: &Path, options: &BuildOptions) -> Result<Vec<PathBuf>, Error> {
    let name = library_name(lowered, options)?;
    let machines = machines(options)?;
    refuse_events_that_no_host_can_fire(lowered)?;

    let log = &mut Log::default();
    let request = Request { stepper: Some(esmc_switches::Caller::Host), ..lowered.library_request(options)? };
    let integrator = options.integrator.then(|| crate::integrator(lowered, &request, |_| (), log)).transpose()?;
    let Adapted { tape, decomposition, .. } = passes::adapt(&lowered.tape, &request, log)?;
    let tape = passes::complete(tape, &request, log)?;
    let route = if options.mlir { Route::ThroughMlir } else { Route::Direct };
    let compiled = |IntegratorTape { tape, lanes, request }| {
        let variants = variants(&tape, &machines, &request, route, "esmc_stiff")?;
        Ok::<_, Error>(esmc_link::Integrator { interface: tape.interface, lanes, variants })
    };
    let mut library = Library {
        name,
        interface: &Keeping::undo(tape.interface.clone(), &lowered.tape.interface),
        variants: variants(&tape, &machines, &request, route, "esmc")?,
        integrator: integrator.map(compiled).transpose()?,
        api: api(lowered, &tape.interface),
        provenance: provenance(lowered, options),
    };
    request.sizing.add_functions(&mut library.api, &decomposition, &tape.interface);
    if options.integrator {
        library.api.integrator();
        if options.derivatives {
            library.api.integrator_adjoint();
        }
        library.provenance.insert("integrator".into(), true.into());
    }
    sizing::describe(&decomposition, &mut library.provenance);

    let toolchain = Toolchain {
        target: machines[0].triple().to_string(),
        linkage: if options.static_library { Linkage::Static } else { Linkage::Shared },
        cc: options.cc.clone(),
        runtime: options.runtime.clone(),
    };
    let mut files = library.files(&toolchain)?;
    if let Some(path) = &options.depfile {
        let sources: Vec<PathBuf> = lowered.files().iter().map(|file| absolute(file)).collect();
        files.push(esmc_link::depfile(absolute(path), &folder.join(&files[0].name), &sources)?);
    }
    protect_sources(lowered.files(), folder, &files)?;
    Ok(esmc_link::install(folder, &files)?)
}

/// What a host must know of the tiles or cells that some options ask for, a line at a time.
pub fn tile_notes(lowered: &Lowered, options: &BuildOptions) -> Result<Vec<String>, Error> {
    if options.tiles.is_none() && options.cells.is_none() {
        return Ok(Vec::new());
    }
    let request = Request { sizing: lowered.library_request(options)?.sizing, ..Request::default() };
    let adapted = passes::adapt(&lowered.tape, &request, &mut Log::default())?;
    Ok(sizing::notes(&adapted.decomposition))
}

fn library_name(lowered: &Lowered, options: &BuildOptions) -> Result<Name, Diagnostic> {
    if let Some(name) = &options.name {
        return Name::new(name);
    }
    let stem = lowered.path().and_then(Path::file_stem).map(|stem| stem.to_string_lossy());
    Ok(Name::suggested_by(stem.as_deref().unwrap_or(&lowered.tape.interface.name)))
}

/// A library that left events out would give wrong numbers in silence.
fn refuse_events_that_no_host_can_fire(lowered: &Lowered) -> Result<(), Error> {
    let Some(model) = lowered.model() else { return Ok(()) };
    let refusals = model.report(esmc_model::events::refusals_for_host(model));
    if refusals.has_errors() { Err(refusals.into()) } else { Ok(()) }
}

fn api(lowered: &Lowered, interface: &Interface) -> Api {
    match &lowered.source {
        Source::Document { .. } => Api::for_model(interface),
        Source::Circuit(circuit) => Api::for_circuit(interface, circuit.graph.domain(), circuit.graph.output_count()),
    }
}

/// The part of the manifest that says what the library was made from, and how.
fn provenance(lowered: &Lowered, options: &BuildOptions) -> Map<String, Value> {
    let mut hash = hmac_sha256::Hash::new();
    let reading = match &lowered.source {
        Source::Document { document, model } => {
            model.sources.files().for_each(|file| hash.update(model.sources.text(file)));
            document.options()
        }
        Source::Circuit(circuit) => {
            hash.update(&circuit.bytes);
            &LoadOptions::default()
        }
    };
    let digest: String = hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect();

    let mut fields = Map::new();
    fields.insert("source_sha256".into(), digest.into());
    fields.insert("metaparameters".into(), reading.metaparameters.iter().cloned().collect());
    if let Some(component) = &reading.model {
        fields.insert("component".into(), component.as_str().into());
    }
    fields.insert("only".into(), reading.only.clone().into());
    fields.insert("fast_math".into(), options.fast_math.into());
    fields.insert("derivatives".into(), options.derivatives.into());
    fields
}

fn protect_sources(sources: &[PathBuf], folder: &Path, files: &[File]) -> Result<(), Diagnostic> {
    let sources: Vec<PathBuf> = sources.iter().filter_map(|file| file.canonicalize().ok()).collect();
    let mut existing = files.iter().filter_map(|file| folder.join(&file.name).canonicalize().ok());
    match existing.find(|path| sources.contains(path)) {
        Some(path) => {
            Err(Diagnostic::invalid("output", format!("`{}` is an input, and would be overwritten", path.display())))
        }
        None => Ok(()),
    }
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}
