//! What the commands do with a circuit.

use crate::arguments::{Reading, Running, choice};
use crate::terminal::{self, Outcome};
use esmc::Error;
use esmc::circuit::{BitRule, Circuit, GradientOptions, IndexRule, csv_row, is_circuit};
use esmc::messages::Diagnostic;
use std::path::{Path, PathBuf};

const BIT_RULES: &[(&str, BitRule)] = &[("refuse", BitRule::Refuse), ("straight-through", BitRule::StraightThrough)];
const INDEX_RULES: &[(&str, IndexRule)] =
    &[("refuse", IndexRule::Refuse), ("zero", IndexRule::Zero), ("backward-difference", IndexRule::BackwardDifference)];

fn refusal(message: impl Into<String>) -> Error {
    Diagnostic::invalid("request", message).into()
}

/// Loads a circuit, to which no option for reading a model applies.
pub fn load(file: &Path, reading: &Reading) -> Result<Circuit, Error> {
    if reading.changes_model() {
        return Err(refusal(format!("`{}` is a circuit, and the options for reading apply to models", file.display())));
    }
    Circuit::load(file)
}

/// `esmc check`.
pub fn check(file: &Path, reading: &Reading) -> Outcome {
    let circuit = load(file, reading)?;
    circuit.check()?;
    let counts = [
        (circuit.input_count(), "input"),
        (circuit.output_count(), "output"),
        (circuit.operation_count(), "operation"),
    ];
    let counts = counts.map(|(count, what)| terminal::counted(count as u64, what)).join(", ");
    terminal::print(|out| writeln!(out, "{}: ok (circuit of version {}, {counts})", file.display(), circuit.version()))
}

/// The arguments of `esmc eval` for a circuit.
#[derive(clap::Args)]
#[command(next_help_heading = "Circuits")]
pub struct Records {
    /// Print one row of outputs for each row of inputs in this file
    #[arg(long, value_name = "IN.csv", conflicts_with_all = ["at", "observe", "json", "settings", "fast_math"])]
    records: Option<PathBuf>,
    /// Print instead the gradient of this output, counted from 0, summed over the records
    #[arg(long, value_name = "OUTPUT", requires = "records")]
    gradient: Option<usize>,
    /// Multiply each record's gradient by its row of this file
    #[arg(long, value_name = "WEIGHTS.csv", requires = "gradient")]
    weights: Option<PathBuf>,
    /// What a gradient does at a bit [default: refuse]
    #[arg(long, value_name = "RULE", requires = "gradient", value_parser = choice(BIT_RULES))]
    bits: Option<BitRule>,
    /// What a gradient does at a table read [default: refuse]
    #[arg(long, value_name = "RULE", requires = "gradient", value_parser = choice(INDEX_RULES))]
    indices: Option<IndexRule>,
}

impl Records {
    /// Whether the file or the arguments call for a circuit.
    pub fn applies_to(&self, file: &Path) -> bool {
        self.records.is_some() || is_circuit(file)
    }

    pub fn eval(&self, file: &Path, reading: &Reading, running: &Running) -> Outcome {
        let circuit = load(file, reading)?;
        let records =
            self.records.as_ref().ok_or_else(|| refusal("a circuit needs its inputs: add `--records IN.csv`"))?;
        let batch = circuit.read_csv(records)?;
        let mut evaluator = circuit.evaluator(running.backend);
        evaluator.set_threads(running.threads.into())?;
        if let Some(output) = self.gradient {
            let weights = self.weights.as_deref().map(|path| read_weights(path, records, batch.len())).transpose()?;
            let mut options = GradientOptions::default();
            options.weights = weights.as_deref();
            options.bits = self.bits.unwrap_or_default();
            options.indices = self.indices.unwrap_or_default();
            let gradient = evaluator.gradient(&batch, output, &options)?;
            return terminal::print(|out| writeln!(out, "{}", csv_row(&gradient)));
        }
        let outputs = evaluator.run_batch(&batch)?;
        let width = circuit.output_count();
        terminal::print(|out| {
            (0..batch.len()).try_for_each(|k| writeln!(out, "{}", csv_row(&outputs[k * width..][..width])))
        })
    }
}

/// Reads one weight for each of the `count` records in the file `records`.
fn read_weights(path: &Path, records: &Path, count: usize) -> Result<Vec<f32>, Error> {
    let weights = esmc::circuit::read_weights(path)?;
    if weights.len() != count {
        let given = terminal::counted(weights.len() as u64, "weight");
        let needed = terminal::counted(count as u64, "record");
        return Err(refusal(format!("`{}` has {given}, and `{}` has {needed}", path.display(), records.display())));
    }
    Ok(weights)
}
