//! Builds a library for a C or Fortran host.

use crate::options::Passes;
use crate::pipeline::{self, Timings};
use crate::{BuildOptions, Error, Model, mlir};
use esmc_link::{Api, File, Library, Linkage, Name, Toolchain, Variant};
use esmc_llvm::Machine;
use esmc_plan::Interface;
use esmc_source::Diagnostic;
use esmc_tape::Tape;
use serde_json::{Map, Value};
use std::path::{Path, PathBuf};

impl Model {
    /// Writes `libNAME.so`, `NAME.h` and the files for Fortran, pkg-config and CMake into `folder`, and gives their
    /// paths, the library's first. After a failure, earlier output is as it was.
    pub fn build(&self, folder: impl AsRef<Path>, options: &BuildOptions) -> Result<Vec<PathBuf>, Error> {
        let (folder, name, machines) = (folder.as_ref(), self.library_name(options)?, machines(options)?);
        let linkage = if options.static_library { Linkage::Static } else { Linkage::Shared };
        let toolchain = Toolchain {
            target: machines[0].triple().to_string(),
            linkage,
            cc: options.cc.clone(),
            runtime: options.runtime.clone(),
        };
        self.refuse_events()?;
        let passes = options.passes();
        let mut shaped = self.shaped(options)?;
        esmc_switches::add_calls(&mut shaped.model.to_mut().tape, esmc_switches::Driver::Host);
        let tape = pipeline::prepare(&shaped.model, &passes, &mut Timings::default())?;
        let library = Library {
            name,
            interface: &tape.interface,
            variants: variants(&tape, &machines, &passes)?,
            api: shaped.api(self.api(&tape.interface), &tape.interface),
            provenance: shaped.describe(self.provenance(options)),
        };
        let mut files = library.files(&toolchain)?;
        if let Some(path) = &options.depfile {
            let sources: Vec<PathBuf> = self.origin.files.iter().map(|file| absolute(file)).collect();
            files.push(esmc_link::depfile(absolute(path), &folder.join(&files[0].name), &sources)?);
        }
        self.protect_sources(folder, &files)?;
        Ok(esmc_link::install(folder, &files)?)
    }

    fn api(&self, interface: &Interface) -> Api {
        match &self.origin.circuit {
            Some(circuit) => Api::for_circuit(interface, circuit.graph.domain(), circuit.output_count()),
            None => Api::for_model(interface),
        }
    }

    fn library_name(&self, options: &BuildOptions) -> Result<Name, Diagnostic> {
        let fallback = || Ok(Name::suggested_by(self.origin.stem.as_deref().unwrap_or(self.name())));
        options.name.as_deref().map_or_else(fallback, Name::new)
    }

    /// A library that left events out would give wrong numbers in silence.
    fn refuse_events(&self) -> Result<(), Error> {
        match self.flat().map(|flat| flat.report(esmc_model::events::refusals_for_host(flat))) {
            Some(report) if report.has_errors() => Err(report.into()),
            _ => Ok(()),
        }
    }

    fn protect_sources(&self, folder: &Path, files: &[File]) -> Result<(), Diagnostic> {
        let sources: Vec<PathBuf> = self.origin.files.iter().filter_map(|file| file.canonicalize().ok()).collect();
        let mut existing = files.iter().filter_map(|file| folder.join(&file.name).canonicalize().ok());
        existing.find(|path| sources.contains(path)).map_or(Ok(()), |path| {
            Err(Diagnostic::invalid("output", format!("`{}` is an input, and would be overwritten", path.display())))
        })
    }

    fn provenance(&self, options: &BuildOptions) -> Map<String, Value> {
        let mut hash = hmac_sha256::Hash::new();
        if let Some(flat) = self.flat() {
            flat.sources.files().for_each(|file| hash.update(flat.sources.text(file)));
        }
        self.origin.circuit.iter().for_each(|circuit| hash.update(&circuit.bytes));
        let digest: String = hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
        let loaded = &self.origin.options;
        let pairs: [(&str, Value); 5] = [
            ("source_sha256", digest.into()),
            ("metaparameters", loaded.metaparameters.iter().cloned().collect()),
            ("only", loaded.only.clone().into()),
            ("fast_math", options.fast_math.into()),
            ("derivatives", options.derivatives.into()),
        ];
        pairs.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
    }
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

/// One machine for each CPU that was asked for, the most demanding first.
pub(crate) fn machines(options: &BuildOptions) -> Result<Vec<Machine>, Error> {
    let cpus = options.cpus.iter().map(|cpu| Some(cpu.as_str())).chain(options.cpus.is_empty().then_some(None));
    let mut machines = cpus.map(|cpu| Machine::new(options.target.as_deref(), cpu)).collect::<Result<Vec<_>, _>>()?;
    machines.sort_by_key(|machine| std::cmp::Reverse(machine.features().len()));
    // Of two with the same instructions, the second could never be chosen.
    machines.dedup_by_key(|machine| machine.features());
    Ok(machines)
}

/// Schedules and compiles the tape for each machine.
pub(crate) fn variants(tape: &Tape, machines: &[Machine], passes: &Passes) -> Result<Vec<Variant>, Error> {
    let variant = |(number, machine): (usize, &Machine)| {
        let program = pipeline::schedule(tape, machine.target(), passes, &mut Timings::default())?.program;
        let prefix = format!("esmc_cpu{number}_");
        Ok(Variant {
            cpu: machine.cpu().to_owned(),
            features: machine.features().to_vec(),
            objects: if passes.mlir {
                mlir::objects(machine, &program, &prefix)?
            } else {
                machine.objects(&program, &prefix)?
            },
            table: esmc_llvm::table_symbol(&prefix),
            functions: program.functions.len(),
            plan: program.plan,
        })
    };
    machines.iter().enumerate().map(variant).collect()
}
