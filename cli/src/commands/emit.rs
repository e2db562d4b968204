//! `esmc emit`.

use crate::arguments::{Generating, Reading, choice};
use crate::terminal::{self, Outcome};
use esmc::internal::{Form, emit};
use esmc_files::{Contents, Replacement, identity};
use esmc_source::Diagnostic;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Print a model as it is at one stage of its compilation
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  esmc emit tape ocean.esm\n  esmc emit asm ocean.esm --cpu x86-64-v4")]
pub struct Emit {
    /// The stage
    #[arg(value_parser = choice(Form::ALL))]
    form: Form,
    /// The model or the circuit
    file: PathBuf,
    /// Write to this file, which is replaced only by a whole new one [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    generating: Generating,
}

impl Emit {
    pub fn run(self) -> Outcome {
        let options = self.generating.options();
        let model = crate::circuit::load_either(&self.file, &self.reading, &options)?;
        crate::progress::phase("compiling");
        let text = format!("{}\n", emit(&model, self.form, &options)?.trim_end());
        if self.form == Form::Stablehlo && !model.tape().interface.events.is_empty() {
            terminal::note("warning: the program has the right-hand side, but not the model's events and updates");
        }
        let Some(path) = self.output.as_deref().filter(|path| *path != Path::new("-")) else {
            return terminal::print(|out| out.write_all(text.as_bytes()));
        };
        let mut sources = model.flat().map_or(Vec::new(), |flat| flat.files.clone());
        sources.push(self.file);
        save(path, &text, &sources)
            .map_err(|why| Diagnostic::invalid("output", format!("cannot write `{}`: {why}", path.display())))?;
        Ok(ExitCode::SUCCESS)
    }
}

fn save(path: &Path, text: &str, sources: &[PathBuf]) -> io::Result<()> {
    if sources.iter().any(|source| identity(source) == identity(path)) {
        return Err(io::Error::other("it is an input"));
    }
    let new = Replacement::new(path, Contents::Data)?;
    new.file().write_all(text.as_bytes())?;
    new.finish()
}
