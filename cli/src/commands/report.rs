//! `esmc report`.

use crate::arguments::{Generating, Reading};
use crate::terminal::{self, Outcome};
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
        let model = crate::circuit::load_either(&self.file, &self.reading, &options)?;
        let notes: String =
            esmc::internal::tile_notes(&model, &options)?.iter().map(|note| terminal::printable(note) + "\n").collect();
        let text = notes + &esmc::internal::report(&model, &options)?;
        terminal::print(|out| out.write_all(text.as_bytes()))
    }
}
