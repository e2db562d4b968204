//! `esmc emit`.

use crate::arguments::{Generating, Reading, choice};
use crate::terminal::{self, Outcome};
use esmc::circuit::is_circuit;
use esmc::{Document, Error, Form, Model};
use std::path::PathBuf;

const FORMS: &[(&str, Form)] = &[
    ("model", Form::Model),
    ("tape", Form::Tape),
    ("loops", Form::Loops),
    ("clif", Form::Clif),
    ("llvm", Form::Llvm),
    ("asm", Form::Asm),
    ("mlir", Form::Mlir),
    ("stablehlo", Form::Stablehlo),
];

/// Print a model as it is at one stage of its compilation
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  esmc emit model ocean.esm\n  esmc emit tape ocean.esm\n  esmc emit asm ocean.esm --cpu x86-64-v4"
)]
pub struct Emit {
    /// The stage
    #[arg(value_parser = choice(FORMS))]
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
        let mut sources = vec![self.file.clone()];
        let text = if is_circuit(&self.file) {
            let circuit = crate::circuit::load(&self.file, &self.reading)?;
            crate::progress::phase("compiling");
            circuit.emit(self.form, &self.generating.options())?
        } else {
            let document = Document::load(&self.file, &self.reading.options())?;
            sources.extend_from_slice(document.files());
            self.emit_document(document)?
        };
        let text = format!("{}\n", text.trim_end());
        terminal::deliver(&text, self.output.as_deref(), &sources)
    }

    fn emit_document(&self, document: Document) -> Result<String, Error> {
        // The equations are most wanted where they do not compile, so nothing is lowered for them.
        if self.form == Form::Model {
            terminal::tell(&document.warnings());
            return Ok(document.equations());
        }
        let model = Model::new(document)?;
        terminal::tell(&model.document().warnings());
        crate::progress::phase("compiling");
        let text = model.emit(self.form, &self.generating.options())?;
        if self.form == Form::Stablehlo && model.event_count() > 0 {
            terminal::note("warning: the program has the right-hand side, but not the model's events and updates");
        }
        Ok(text)
    }
}
