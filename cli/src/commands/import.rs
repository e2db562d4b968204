//! `esmc import`.

use crate::terminal::{self, Outcome, counted};
use esmc::import::{self, ImportOptions, Imported};
use esmc::messages::printable;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  esmc import small_strato.def -o strato.esm
  esmc import mcm.kpp --fortran constants_mcm.f90 -o mcm.esm
  esmc import ts1.json --conditions initial_conditions.csv -o ts1.esm";

/// The most inputs that the summary names.
const LISTED: usize = 8;

/// Convert a chemical mechanism of KPP or MUSICA to a document
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Import {
    /// KPP's .kpp, .def, .spc or .eqn, or MUSICA's .json or .yaml
    file: PathBuf,
    /// Write to this file, which is replaced only by a whole new one [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Take initial values and inputs from rows such as `CONC.O3,8.1e-6`
    #[arg(long, value_name = "CSV")]
    conditions: Option<PathBuf>,
    /// Take the functions and coefficients that KPP's rates use from this Fortran file
    #[arg(long, value_name = "FILE")]
    fortran: Vec<PathBuf>,
}

impl Import {
    pub fn run(self) -> Outcome {
        let mut options = ImportOptions::default();
        options.conditions = self.conditions;
        options.fortran = self.fortran;
        let imported = import::mechanism(&self.file, &options)?;
        terminal::tell(&imported.warnings);
        let status = terminal::deliver(&imported.text, self.output.as_deref(), &imported.files)?;
        terminal::note(&summary(&imported));
        Ok(status)
    }
}

fn summary(Imported { species, reactions, inputs, .. }: &Imported) -> String {
    let counts = format!("{species} species, {}", counted(*reactions as u64, "reaction"));
    if inputs.is_empty() {
        return counts;
    }
    let listed = printable(&inputs[..inputs.len().min(LISTED)].join(", "));
    let more = if inputs.len() > LISTED { ", ..." } else { "" };
    format!("{counts}, and {} without a default: {listed}{more}", counted(inputs.len() as u64, "input"))
}
