//! `--budget`: its arguments, its table for the terminal, and its files.

use crate::terminal::{self, Outcome, counted};
use esmc::files::identity;
use esmc::messages::{Diagnostic, printable};
use esmc::output::{Format, Output};
use esmc::{Budget, write_budgets};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// The most terms that the terminal's table lists one by one.
const LISTED: usize = 25;

/// The arguments that ask for budgets.
#[derive(clap::Args)]
pub struct Budgets {
    /// Print what each reaction and component adds to these states or cells over the run, in place of the trajectory
    #[arg(long = "budget", value_name = "NAME,..")]
    pub states: Vec<String>,
    /// Also write the budgets to FILE.csv, or draw them in FILE.svg or FILE.png
    #[arg(long = "budget-output", value_name = "FILE", requires = "states", value_parser = file)]
    files: Vec<(PathBuf, Format)>,
}

fn file(text: &str) -> Result<(PathBuf, Format), String> {
    match Format::of(Path::new(text)) {
        Some(format @ (Format::Csv | Format::Svg | Format::Png)) => Ok((text.into(), format)),
        _ => Err("the name must end in .csv, .svg or .png".into()),
    }
}

fn cannot(path: &Path, why: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::invalid("output", format!("cannot write `{}`: {why}", path.display()))
}

impl Budgets {
    /// Refuses a file that cannot be written or is one of `taken`, and adds the others to those.
    pub fn reserve(&self, taken: &mut Vec<PathBuf>) -> Result<(), Diagnostic> {
        for (path, _) in &self.files {
            if taken.iter().any(|other| identity(other) == identity(path)) {
                return Err(cannot(path, "it is an input, or is named twice"));
            }
            Output::check(path).map_err(|why| cannot(path, why))?;
            taken.push(path.clone());
        }
        Ok(())
    }

    /// Writes the files and prints the tables, on standard error if the trajectory has standard output.
    pub fn deliver(&self, budgets: &[Budget], has_standard_output: bool) -> Outcome {
        if budgets.is_empty() {
            return Ok(ExitCode::SUCCESS);
        }
        let tables = budgets.iter().map(table).collect::<Vec<_>>().join("\n\n");
        if has_standard_output {
            terminal::print(|out| writeln!(out, "{tables}"))?;
        } else {
            terminal::note(&tables);
        }
        for (path, format) in &self.files {
            write_budgets(budgets, path, *format).map_err(|why| cannot(path, why))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn table(budget: &Budget) -> String {
    let units = if budget.variable.units.is_empty() { String::new() } else { format!(" in {}", budget.variable.units) };
    let cells = budget.start.len() as u64;
    let over = if cells == 1 { String::new() } else { format!(", as the mean of {}", counted(cells, "cell")) };
    let [start, end] = budget.span;
    let mut lines = vec![format!("{}{units}, from t = {start} to {end}{over}", budget.variable.name)];

    let (listed, rest) = budget.terms.split_at(budget.terms.len().min(LISTED));
    let names: Vec<String> = listed.iter().map(|term| budget.label(term)).collect();
    let width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
    let row =
        |amount: f64, share: &str, what: &str| format!("{amount:>+14.6e} {share:>7}  {what}").trim_end().to_owned();
    let [gains, losses] = [budget.gains(), budget.losses()];
    for (term, name) in listed.iter().zip(&names) {
        let amount = term.amount();
        let share = if amount == 0.0 { 0.0 } else { 100.0 * amount / if amount > 0.0 { gains } else { losses } };
        lines.push(row(amount, &format!("{share:.1}%"), &format!("{name:width$}  {}", term.description)));
    }
    if !rest.is_empty() {
        lines.push(row(rest.iter().map(|term| term.amount()).sum(), "", &counted(rest.len() as u64, "other term")));
    }
    let [first, last] = budget.ends();
    lines.push(row(gains, "", "all gains"));
    lines.push(row(losses, "", "all losses"));
    lines.push(row(budget.remainder(), "", "remainder: events and rounding"));
    lines.push(row(budget.change(), "", &format!("change, from {first:.6e} to {last:.6e}")));
    lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n")
}
