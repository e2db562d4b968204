//! `esmc emit`.

use crate::arguments::{Generating, Reading, choice};
use crate::terminal::{self, Outcome};
use esmc::internal::{Form, emit};
use std::path::PathBuf;

/// Print a model as it is at one stage of its compilation
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  esmc emit tape ocean.esm\n  esmc emit asm ocean.esm --cpu x86-64-v4")]
pub struct Emit {
    /// The stage
    #[arg(value_parser = choice(Form::ALL))]
    form: Form,
    /// The model or the circuit
    file: PathBuf,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    generating: Generating,
}

impl Emit {
    pub fn run(self) -> Outcome {
        let options = self.generating.options();
        let model = crate::circuit::load_either(&self.file, &self.reading, &options)?;
        let text = emit(&model, self.form, &options)?;
        if self.form == Form::Stablehlo && !model.tape().interface.events.is_empty() {
            terminal::note("warning: the program has the right-hand side, but not the model's events and updates");
        }
        terminal::print(|out| writeln!(out, "{}", text.trim_end()))
    }
}
