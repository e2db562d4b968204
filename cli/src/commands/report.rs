//! `esmc report`.

use crate::arguments::{Generating, Reading};
use crate::terminal::{self, Outcome};
use esmc::circuit::is_circuit;
use esmc::messages::printable;
use std::path::PathBuf;

/// Show how often each rule runs, what was fused and vectorised, the memory, and the time of each pass
#[derive(clap::Args)]
#[command(after_help = "Example:\n  esmc report ocean.esm -D NX=256")]
pub struct Report {
    /// The model or the circuit
    file: PathBuf,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    generating: Generating,
}

impl Report {
    pub fn run(self) -> Outcome {
        let options = self.generating.options();
        let text = if is_circuit(&self.file) {
            crate::circuit::load(&self.file, &self.reading)?.report(&options)?
        } else {
            let model = self.reading.load(&self.file)?;
            let notes: String = model.tile_notes(&options)?.iter().map(|note| printable(note) + "\n").collect();
            notes + &model.report(&options)?
        };
        terminal::print(|out| out.write_all(text.as_bytes()))
    }
}
