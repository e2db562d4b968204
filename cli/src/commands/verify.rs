//! `esmc verify`.

use crate::arguments::{BACKENDS, Reading, choice};
use crate::terminal::{self, Outcome};
use clap::value_parser;
use esmc::circuit::{csv_row, is_circuit};
use esmc::messages::{Diagnostic, printable};
use esmc::verify::{Case, Difference, Verification, VerifyOptions};
use esmc::{Backend, Error};
use serde_json::{Value, json};
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Compare each backend with the interpreter, bit for bit, on seeded inputs
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  esmc verify ocean.esm -D NX=32\n  esmc verify snowpack.hwc --cases 100000 --seed 7"
)]
pub struct Verify {
    /// The model or the circuit
    file: PathBuf,
    /// How many inputs to draw [default: 12 points for a model, 1003 records for a circuit]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    cases: Option<u32>,
    /// The same seed draws the same inputs
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// The backends to compare
    #[arg(long = "backend", value_name = "BACKEND", value_delimiter = ',', default_value = "jit,llvm", value_parser = choice(BACKENDS))]
    backends: Vec<Backend>,
    /// The most threads that those backends use
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=esmc::MAX_THREADS as i64))]
    threads: u16,
    /// Compile a model with fast math, to find where that changes a result
    #[arg(long)]
    fast_math: bool,
    #[command(flatten)]
    reading: Reading,
}

impl Verify {
    pub fn run(self) -> Outcome {
        let mut options = VerifyOptions::default();
        options.cases = self.cases;
        options.seed = self.seed;
        options.backends = self.backends.clone();
        options.threads = self.threads.into();
        options.fast_math = self.fast_math;
        if is_circuit(&self.file) {
            let circuit = crate::circuit::load(&self.file, &self.reading)?;
            self.report(circuit.verify(&options)?, "records", circuit.input_count())
        } else {
            self.report(self.reading.load(&self.file)?.verify(&options)?, "points", 0)
        }
    }

    /// `what` names the cases, and `width` is the number of cells in a circuit's record.
    fn report(&self, verification: Verification, what: &str, width: usize) -> Outcome {
        let file = self.file.display();
        match verification {
            Verification::Agreed { cases, faulted } => {
                let backends = self.backends.iter().map(|backend| backend.name()).collect::<Vec<_>>().join(" and ");
                let faults = if faulted > 0 { format!(", {faulted} of them with the same faults") } else { "".into() };
                terminal::print(|out| writeln!(out, "{file}: ok ({backends} match interp on {cases} {what}{faults})"))
            }
            Verification::Differed(Difference { backend, account, case, .. }) => {
                let heading = format!("{file}: {} differs from interp, with seed {}", backend.name(), self.seed);
                terminal::print(|out| writeln!(out, "{heading}\n{account}"))?;
                let commands = self.replay(backend, &case, width)?;
                terminal::print(|out| writeln!(out, "replay it with:\n{commands}"))?;
                Ok(ExitCode::FAILURE)
            }
        }
    }

    /// Saves a case in a new temporary folder, which is kept. Gives two commands that evaluate it: one for the
    /// interpreter, and one for the backend.
    fn replay(&self, backend: Backend, case: &Case, width: usize) -> Result<String, Error> {
        let folder = tempfile::Builder::new().prefix("esmc-verify-").tempdir();
        let arguments = folder
            .and_then(|folder| save(case, width, &folder.keep()))
            .map_err(|why| Diagnostic::invalid("output", format!("cannot save the inputs: {why}")))?;
        let words = [self.file.to_string_lossy().into_owned()].into_iter().chain(self.reading.words()).chain(arguments);
        let command =
            format!("  esmc eval {} --backend", words.map(|word| quoted(&word)).collect::<Vec<_>>().join(" "));
        let fast_math = if self.fast_math { " --fast-math" } else { "" };
        Ok(format!("{command} interp\n{command} {} --threads {}{fast_math}", backend.name(), self.threads))
    }
}

/// Writes a case into a folder, and gives the arguments with which `esmc eval` reads it.
fn save(case: &Case, width: usize, folder: &Path) -> io::Result<Vec<String>> {
    let write = |name: &str, text: String| {
        let path = folder.join(name);
        std::fs::write(&path, text).map(|()| path.display().to_string())
    };
    match case {
        Case::Records(cells) => {
            let rows = cells.chunks(width.max(1)).map(|record| csv_row(record) + "\n");
            Ok(vec!["--records".into(), write("records.csv", rows.collect())?])
        }
        Case::Point { point, settings, observed } => {
            let u: Value = point.states.iter().map(|(name, values)| (name, values.cells())).collect();
            let mut arguments = vec!["--at".into(), write("points.json", json!([{"t": point.t, "u": u}]).to_string())?];
            for (number, (name, values)) in settings.iter().enumerate() {
                let value = match values.cells() {
                    [only] => format!("{only:?}"),
                    cells => format!("@{}", write(&format!("input{number}.json"), Value::from(cells).to_string())?),
                };
                arguments.extend(["--set".into(), format!("{name}={value}")]);
            }
            arguments.extend(observed.iter().flat_map(|name| ["--observe".into(), name.clone()]));
            Ok(arguments)
        }
    }
}

/// A word as a shell takes it.
fn quoted(word: &str) -> String {
    if word.chars().all(|c| c.is_alphanumeric() || "-_./=@,".contains(c)) {
        return word.to_owned();
    }
    format!("'{}'", printable(word).replace('\'', r"'\''"))
}
