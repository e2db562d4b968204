//! `esmc check`.

use crate::arguments::{Reading, data};
use crate::terminal::{self, Outcome};
use std::path::PathBuf;

/// Read, lower and verify a model with its data, and generate no code
#[derive(clap::Args)]
#[command(after_help = "Example:\n  esmc check ocean.esm -D NX=256")]
pub struct Check {
    /// The model or the circuit
    file: PathBuf,
    #[command(flatten)]
    reading: Reading,
}

impl Check {
    pub fn run(self) -> Outcome {
        if esmc::circuit::is_circuit(&self.file) {
            return crate::circuit::check(&self.file, &self.reading);
        }
        let model = self.reading.load_to_check(&self.file)?;
        data::tell(&model.check_data()?);
        let counts = [
            (model.states().len(), "state"),
            (model.inputs().len(), "input"),
            (model.observed().count(), "observed value"),
        ];
        let counts = counts.map(|(count, what)| terminal::counted(count as u64, what));
        terminal::print(|out| writeln!(out, "{}: ok ({})", self.file.display(), counts.join(", ")))
    }
}
