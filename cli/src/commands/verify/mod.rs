//! `esmc verify`.

mod circuit;
mod model;

use crate::arguments::{BACKENDS, Reading, choice};
use crate::terminal::{self, Outcome};
use clap::value_parser;
use esmc::{Backend, Error};
use esmc_source::Diagnostic;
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
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=esmc_runtime::MAX_THREADS as i64))]
    threads: u16,
    /// Compile a model with fast math, to find where that changes a result
    #[arg(long)]
    fast_math: bool,
    #[command(flatten)]
    reading: Reading,
}

/// The end of a comparison.
enum Verdict {
    /// What was compared.
    Agreed(String),
    Differed(Mismatch),
}

struct Mismatch {
    backend: Backend,
    /// Where the results first differ, and how.
    account: String,
    /// The files that hold the inputs, by name.
    files: Vec<(String, String)>,
    /// The arguments of `esmc eval` that replay it. `{}` stands for the folder of the files.
    arguments: Vec<String>,
}

impl Verify {
    pub fn run(self) -> Outcome {
        let verdict = if esmc_circuit::is_circuit(&self.file) { self.circuit()? } else { self.model()? };
        let mismatch = match verdict {
            Verdict::Differed(mismatch) => mismatch,
            Verdict::Agreed(what) => {
                let backends = self.backends.iter().map(|&backend| name(backend)).collect::<Vec<_>>().join(" and ");
                let file = self.file.display();
                return terminal::print(|out| writeln!(out, "{file}: ok ({backends} match interp on {what})"));
            }
        };
        let (file, backend) = (self.file.display(), name(mismatch.backend));
        terminal::print(|out| {
            writeln!(out, "{file}: {backend} differs from interp, with seed {}\n{}", self.seed, mismatch.account)
        })?;
        let folder = save(&mismatch.files)?;
        terminal::print(|out| writeln!(out, "replay it with:\n{}", self.replay(&mismatch, &folder)))?;
        Ok(ExitCode::FAILURE)
    }

    /// One command for the interpreter, and one for the backend.
    fn replay(&self, mismatch: &Mismatch, folder: &Path) -> String {
        let in_folder = |argument: &String| argument.replace("{}", &folder.to_string_lossy());
        let words = [self.file.to_string_lossy().into_owned()].into_iter().chain(self.reading.words());
        let words: Vec<_> = words.chain(mismatch.arguments.iter().map(in_folder)).map(|word| quoted(&word)).collect();
        let (command, backend) = (format!("  esmc eval {} --backend", words.join(" ")), name(mismatch.backend));
        let fast_math = if self.fast_math { " --fast-math" } else { "" };
        format!("{command} interp\n{command} {backend} --threads {}{fast_math}", self.threads)
    }
}

fn name(backend: Backend) -> &'static str {
    BACKENDS.iter().find(|row| row.1 == backend).map_or("interp", |row| row.0)
}

/// Writes files into a new temporary folder, which is kept.
fn save(files: &[(String, String)]) -> Result<PathBuf, Error> {
    let write = || {
        let folder = tempfile::Builder::new().prefix("esmc-verify-").tempdir()?.keep();
        files.iter().try_for_each(|(name, text)| std::fs::write(folder.join(name), text)).map(|()| folder)
    };
    write().map_err(|why| Diagnostic::invalid("output", format!("cannot save the inputs: {why}")).into())
}

/// A word as a shell takes it.
fn quoted(word: &str) -> String {
    if word.chars().all(|c| c.is_alphanumeric() || "-_./=@,".contains(c)) {
        return word.to_owned();
    }
    format!("'{}'", terminal::printable(word).replace('\'', r"'\''"))
}
