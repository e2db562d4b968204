//! `esmc build`.

use crate::arguments::{Generating, Reading, choice};
use crate::terminal::{self, Outcome, counted};
use esmc::circuit::is_circuit;
use esmc::messages::{Diagnostic, printable};
use esmc::{Backend, BuildOptions};
use std::path::PathBuf;
use std::process::ExitCode;

const BACKENDS: &[(&str, Backend)] = &[("llvm", Backend::Llvm), ("mlir", Backend::Mlir)];

const EXAMPLES: &str = "\
Examples:
  esmc build ocean.esm -o out && cc host.c -Iout -Lout -locean
  esmc build ocean.esm -o out -D NX=256 --cpu x86-64-v2,x86-64-v3,x86-64-v4
  esmc build air.esm -o out --only Chemistry --name chemistry --static";

/// Compile a model into a library, with a C header and a Fortran module
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Build {
    /// The model or the circuit
    file: PathBuf,
    /// The folder for libNAME.so, NAME.h and the rest
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The prefix of the library's files and functions [default: from the document's file name]
    #[arg(long)]
    name: Option<String>,
    /// Write libNAME.a in place of libNAME.so
    #[arg(long = "static")]
    static_library: bool,
    /// Write a Make rule that lists the documents that the library depends on
    #[arg(long, value_name = "FILE")]
    depfile: Option<PathBuf>,
    /// The C compiler that links [default: cc, or the target's GNU cross compiler]
    #[arg(long, value_name = "PROGRAM")]
    cc: Option<PathBuf>,
    /// The way from loops to machine code; both give the same bits
    #[arg(long, default_value = "llvm", value_parser = choice(BACKENDS))]
    backend: Backend,
    /// The runtime for another target; without it, such a target gets NAME.o in place of a library
    #[arg(long, value_name = "ARCHIVE")]
    runtime: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    generating: Generating,
}

impl Build {
    pub fn run(self) -> Outcome {
        let options = self.options();
        let mut events = 0;
        let files = if is_circuit(&self.file) {
            let circuit = crate::circuit::load(&self.file, &self.reading)?;
            crate::progress::phase("compiling and linking");
            circuit.build(&self.output, &options)?
        } else {
            let model = self.reading.load(&self.file)?;
            crate::progress::phase("compiling and linking");
            let files = model.build(&self.output, &options)?;
            model.tile_notes(&options)?.iter().for_each(|note| terminal::note(&printable(note)));
            events = model.event_count();
            files
        };

        terminal::note(&format!("wrote {} and {}", files[0].display(), files[1].display()));
        if options.name.is_none() && files[1].file_stem() != self.file.file_stem() {
            terminal::note("the file's own name cannot name a library; `--name` chooses another");
        }
        if events > 0 {
            let message = format!("the model has {}, which the host must fire", counted(events as u64, "event"));
            terminal::tell(&Diagnostic::warning("events", message).advise("see `event_count` in the header").into());
        }
        if files[0].extension().is_some_and(|extension| extension == "o") {
            terminal::note("for a whole library, give the target's runtime with --runtime: see docs/hosts.md");
        }
        Ok(ExitCode::SUCCESS)
    }

    fn options(&self) -> BuildOptions {
        let mut options = self.generating.options();
        options.name = self.name.clone();
        options.static_library = self.static_library;
        options.depfile = self.depfile.clone();
        options.cc = self.cc.clone();
        options.mlir = self.backend == Backend::Mlir;
        options.runtime = self.runtime.clone();
        options
    }
}
