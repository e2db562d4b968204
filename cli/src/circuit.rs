//! What the commands do with a circuit.

use crate::arguments::{Reading, Running, choice};
use crate::terminal::{self, Outcome};
use esmc::circuit::{BitRule, Circuit, GradientOptions, IndexRule};
use esmc::{BuildOptions, Error, Model};
use esmc_circuit::{csv, is_circuit};
use esmc_source::Diagnostic;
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

/// Loads a model or a circuit, as a library with these options would hold it.
pub fn load_either(file: &Path, reading: &Reading, options: &BuildOptions) -> Result<Model, Error> {
    if is_circuit(file) { load(file, reading)?.for_library(options) } else { reading.load(file) }
}

/// `esmc check`.
pub fn check(file: &Path, reading: &Reading) -> Outcome {
    let circuit = load(file, reading)?;
    circuit.for_library(&BuildOptions::default())?;
    let graph = circuit.graph();
    let counts =
        [(graph.input_count(), "input"), (graph.output_count(), "output"), (graph.operation_count(), "operation")];
    let counts = counts.map(|(count, what)| terminal::counted(count as u64, what)).join(", ");
    terminal::print(|out| writeln!(out, "{}: ok (circuit of version {}, {counts})", file.display(), graph.version()))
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
        let (batch, mut evaluator) = (circuit.read_csv(records)?, circuit.evaluator(running.backend));
        evaluator.set_threads(running.threads.into())?;
        if let Some(output) = self.gradient {
            let weights = self.weights.as_deref().map(|path| read_weights(path, records, batch.len())).transpose()?;
            let mut options = GradientOptions::default();
            options.weights = weights.as_deref();
            (options.bits, options.indices) = (self.bits.unwrap_or_default(), self.indices.unwrap_or_default());
            let gradient = evaluator.gradient(&batch, output, &options)?;
            return terminal::print(|out| writeln!(out, "{}", csv::row(&gradient)));
        }
        let (outputs, width) = (evaluator.run_batch(&batch)?, circuit.output_count());
        terminal::print(|out| {
            (0..batch.len()).try_for_each(|k| writeln!(out, "{}", csv::row(&outputs[k * width..][..width])))
        })
    }
}

/// Reads one weight for each of the `count` records in the file `records`.
fn read_weights(path: &Path, records: &Path, count: usize) -> Result<Vec<f32>, Error> {
    let name = path.display();
    let bytes = std::fs::read(path).map_err(|why| refusal(format!("cannot read `{name}`: {why}")))?;
    let rows = csv::read_weights(&bytes).map_err(|why| refusal(format!("{name}, {why}")))?;
    if rows.cells.len() != count {
        let given = terminal::counted(rows.cells.len() as u64, "weight");
        let needed = terminal::counted(count as u64, "record");
        return Err(refusal(format!("`{name}` has {given}, and `{}` has {needed}", records.display())));
    }
    if let Some((weight, line)) = rows.cells.iter().zip(&rows.lines).find(|(weight, _)| !weight.is_finite()) {
        return Err(refusal(format!("{name}, line {line}: the weight is {weight}, and must be finite")));
    }
    Ok(rows.cells)
}
