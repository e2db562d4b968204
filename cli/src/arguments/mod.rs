//! Groups of arguments that several commands share.

pub mod data;
pub mod destination;
pub mod integrating;
pub mod plotting;
pub mod settings;
pub mod simulating;
mod splitting;
mod tiles;

use crate::terminal;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, value_parser};
use esmc::{Backend, BuildOptions, DataOptions, Document, Error, Execution, LoadOptions, Model, Precision, UnitErrors};
use std::path::{Path, PathBuf};

pub const BACKENDS: &[(&str, Backend)] = &[
    ("auto", Backend::Auto),
    ("interp", Backend::Interp),
    ("jit", Backend::Jit),
    ("llvm", Backend::Llvm),
    ("mlir", Backend::Mlir),
];
const PRECISIONS: &[(&str, Precision)] = &[("float32", Precision::Float32), ("float64", Precision::Float64)];
const UNIT_ERRORS: &[(&str, UnitErrors)] = &[("error", UnitErrors::Refuse), ("warn", UnitErrors::Warn)];

/// A parser for one of a table's names, in any case.
pub fn choice<T: Copy + Send + Sync>(table: &'static [(&str, T)]) -> impl TypedValueParser<Value = T> {
    let find = |name: String| table.iter().find(|row| row.0.eq_ignore_ascii_case(&name)).expect("clap checked it").1;
    PossibleValuesParser::new(table.iter().map(|row| row.0)).map(find)
}

/// How to read a document.
#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct Reading {
    /// Set a metaparameter, such as a grid size
    #[arg(short = 'D', value_name = "NAME=INTEGER", value_parser = metaparameter)]
    metaparameters: Vec<(String, i64)>,
    /// Keep only this top-level component, and those that it reads or is coupled to
    #[arg(long, value_name = "COMPONENT")]
    model: Option<String>,
    /// Keep only the terms that these components add to each rate
    #[arg(long, value_name = "COMPONENT", value_delimiter = ',')]
    only: Vec<String>,
    /// The precision of a document that declares none
    #[arg(long, value_parser = choice(PRECISIONS), ignore_case = true)]
    precision: Option<Precision>,
    /// Take the standard library from this folder
    #[arg(long, value_name = "DIR")]
    std_dir: Option<PathBuf>,
    /// What a mistake in units is; with warn, the numbers are used as they stand
    #[arg(long, env = "ESMC_UNITS", default_value = "error", value_parser = choice(UNIT_ERRORS))]
    units: UnitErrors,
    #[command(flatten)]
    sourcing: data::Sourcing,
}

impl Reading {
    pub fn options(&self) -> LoadOptions {
        let mut options = LoadOptions::default();
        options.metaparameters = self.metaparameters.clone();
        options.only = self.only.clone();
        options.precision = self.precision;
        options.std_dir = self.std_dir.clone();
        options.model = self.model.clone();
        options.units = self.units;
        options
    }

    pub fn data(&self) -> DataOptions {
        self.sourcing.options()
    }

    /// Whether any choice would change a model. `--units` does not, and the environment may set it for every file.
    pub fn changes_model(&self) -> bool {
        let takes_a_part = self.model.is_some() || !self.only.is_empty();
        takes_a_part || !self.metaparameters.is_empty() || self.precision.is_some() || self.std_dir.is_some()
    }

    /// The same choices, as arguments.
    pub fn words(&self) -> Vec<String> {
        let precision = PRECISIONS.iter().filter(|row| Some(row.1) == self.precision);
        let words = self.metaparameters.iter().map(|(name, value)| format!("-D{name}={value}"));
        words
            .chain(self.model.iter().map(|component| format!("--model={component}")))
            .chain(self.only.iter().map(|component| format!("--only={component}")))
            .chain(precision.map(|row| format!("--precision={}", row.0)))
            .chain(self.std_dir.iter().map(|folder| format!("--std-dir={}", folder.display())))
            .chain((self.units == UnitErrors::Warn).then(|| "--units=warn".to_owned()))
            .chain(self.sourcing.words())
            .collect()
    }

    /// Loads a file and prints its warnings.
    pub fn load(&self, file: &Path) -> Result<Model, Error> {
        self.load_with(file, &self.options())
    }

    /// The same, with the warnings that only the document's author can act on.
    pub fn load_to_check(&self, file: &Path) -> Result<Model, Error> {
        let mut options = self.options();
        options.literal_warnings = true;
        self.load_with(file, &options)
    }

    fn load_with(&self, file: &Path, options: &LoadOptions) -> Result<Model, Error> {
        let model = Model::with_data(Document::load(file, options)?, &self.data())?;
        terminal::tell(&model.document().warnings());
        Ok(model)
    }
}

fn metaparameter(text: &str) -> Result<(String, i64), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=INTEGER, such as NX=128")?;
    Ok((name.trim().to_owned(), value.trim().parse().map_err(|_| format!("`{value}` is not an integer"))?))
}

/// How to run a model in this process.
#[derive(Args)]
#[command(next_help_heading = "Running")]
pub struct Running {
    /// What runs the model; all give the same bits, and auto goes from jit to llvm when that pays
    #[arg(long, default_value = "auto", value_parser = choice(BACKENDS))]
    pub backend: Backend,
    /// The most threads that one evaluation uses
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=esmc::MAX_THREADS as i64))]
    pub threads: u16,
    /// Allow contraction, reciprocals and reordered sums, which change the last bits
    #[arg(long)]
    pub fast_math: bool,
}

impl Running {
    pub fn options(&self) -> Execution {
        let mut options = Execution::default();
        options.backend = self.backend;
        options.threads = self.threads.into();
        options.fast_math = self.fast_math;
        options
    }
}

/// What code to generate.
#[derive(Args)]
#[command(next_help_heading = "Code")]
pub struct Generating {
    /// CPUs or levels, such as x86-64-v2,x86-64-v4; the library uses the best that it can [default: this CPU]
    #[arg(long = "cpu", value_name = "CPU", value_delimiter = ',')]
    cpus: Vec<String>,
    /// The target, such as aarch64-unknown-linux-gnu [default: this machine]
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
    /// Add the exact derivatives
    #[arg(long)]
    derivatives: bool,
    /// Add a stiff integrator; emit and report then show that
    #[arg(long)]
    integrator: bool,
    /// Allow contraction, reciprocals and reordered sums, which change the last bits
    #[arg(long)]
    fast_math: bool,
    #[command(flatten)]
    sizing: tiles::Sizing,
}

impl Generating {
    pub fn options(&self) -> BuildOptions {
        let mut options = BuildOptions::default();
        options.cpus = self.cpus.clone();
        options.target = self.target.clone();
        options.derivatives = self.derivatives;
        options.fast_math = self.fast_math;
        options.integrator = self.integrator;
        self.sizing.apply(&mut options);
        options
    }
}
