//! `esmc eval`.

mod answer;

use crate::arguments::settings::Settings;
use crate::arguments::{Reading, Running, data};
use crate::terminal::{self, Outcome};
use esmc::{EvalOptions, Point};
use std::path::PathBuf;

const EXAMPLES: &str = r#"Examples:
  esmc eval ocean.esm --set Ocean.depth=50 --observe flux
  esmc eval ocean.esm --at points.json --json
  esmc eval snowpack.hwc --records days.csv

where points.json is [{"t": 0, "u": {"Ocean.h": [1, 2, 3]}}]. Arrays are flat, first index fastest.
A state that a point leaves out takes its initial value."#;

/// Evaluate the right-hand side, by default at the initial state
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Eval {
    /// The model or the circuit
    file: PathBuf,
    /// Evaluate at each of the times and states in this file
    #[arg(long, value_name = "POINTS.json")]
    at: Option<PathBuf>,
    /// Print these observed values too
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    observe: Vec<String>,
    /// Print the Jacobian too: each entry of its pattern, or with --json its compressed rows
    #[arg(long)]
    jacobian: bool,
    /// Print JSON, with numbers that read back exactly
    #[arg(long)]
    json: bool,
    /// Print the least, the greatest and the mean of each variable, and not every cell
    #[arg(long, conflicts_with = "json")]
    summary: bool,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    records: crate::circuit::Records,
}

impl Eval {
    pub fn run(self) -> Outcome {
        if self.records.applies_to(&self.file) {
            return self.records.eval(&self.file, &self.reading, &self.running);
        }
        let model = self.reading.load(&self.file)?;
        let points = match &self.at {
            Some(path) => model.read_points(path)?,
            None => vec![Point::default()],
        };
        let mut options = EvalOptions::default();
        options.settings = self.settings.read()?;
        options.observed = self.observe;
        options.jacobian = self.jacobian;
        options.execution = self.running.options();
        let evaluations = model.evaluate(&points, &options)?;
        data::tell(evaluations.iter().flat_map(|evaluation| &evaluation.notes));
        terminal::print(|out| {
            if self.json { answer::json(out, &evaluations) } else { answer::table(out, &evaluations, self.summary) }
        })
    }
}
