//! `esmc run`.

mod outputs;
mod progress;

use crate::arguments::integrating::{Integrating, finite, positive};
use crate::arguments::settings::Settings;
use crate::arguments::{Reading, Running};
use crate::terminal::{self, Outcome, counted};
use clap::value_parser;
use esmc_solve::{Request, Times, Work};
use esmc_source::Diagnostic;
use outputs::Outputs;
use progress::Progress;
use std::path::PathBuf;
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  esmc run ozone.esm --span 86400 --every 600 > ozone.csv
  esmc run ozone.esm --span 86400 --set T=280 --vars O3,NO2 --plot ozone.svg
  esmc run pattern.esm -D N=200 --method bdf -o pattern.nc";

/// Integrate a model, and write its trajectory
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Run {
    /// The document
    file: PathBuf,
    /// The time to run from and to; it starts at 0 if only the end is given [default: the document's]
    #[arg(long, value_name = "[START,]END", value_parser = span, allow_hyphen_values = true)]
    span: Option<[f64; 2]>,
    #[command(flatten)]
    settings: Settings,
    /// Record at this many evenly spaced times [default: 201]
    #[arg(long, value_name = "N", group = "when", value_parser = value_parser!(u64).range(2..))]
    points: Option<u64>,
    /// Record at this interval, and at the end
    #[arg(long, value_name = "DT", group = "when", value_parser = positive)]
    every: Option<f64>,
    /// Record at these times
    #[arg(long, value_name = "T,..", group = "when", value_parser = finite, value_delimiter = ',', allow_hyphen_values = true)]
    times: Vec<f64>,
    /// Record these states, observed values, parameters or cells, such as O3,flux,u[2,5] [default: the states]
    #[arg(long, value_name = "NAME,..")]
    vars: Vec<String>,
    /// Record every observed value as well
    #[arg(long)]
    observed: bool,
    #[command(flatten)]
    outputs: Outputs,
    #[command(flatten)]
    integrating: Integrating,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    running: Running,
}

fn span(text: &str) -> Result<[f64; 2], String> {
    let (start, end) = text.split_once(',').unwrap_or(("0", text));
    let (start, end) = (finite(start)?, finite(end)?);
    if start <= end { Ok([start, end]) } else { Err("the end is before the start".into()) }
}

/// Splits at the commas that are not among subscripts.
fn names(list: &str) -> impl Iterator<Item = String> {
    let mut inside = false;
    let separates = move |c: char| {
        inside = c == '[' || (inside && c != ']');
        c == ',' && !inside
    };
    list.split(separates).map(|name| name.trim().to_owned())
}

impl Run {
    pub fn run(self) -> Outcome {
        esmc::internal::refuse_circuit(&self.file)?;
        let model = esmc_esm::load(&self.file, &self.reading.options().for_loader())?;
        self.outputs.check(&model.files)?;
        let run = esmc_solve::Run::new(model, self.request(), &self.running.target())?;
        terminal::tell(&run.warnings());
        let prepare = |instance: &mut _| self.settings.apply(instance);
        let started = run.start(&prepare)?;
        let mut progress = Progress::new(run.span(), !self.outputs.fill_terminal());
        let mut open = self.outputs.open(&started.layout)?;
        let outcome = started.finish(&mut open, &mut |t| progress.reach(t));
        let signal = progress.finish();
        if open.is_unwanted() {
            return Ok(ExitCode::SUCCESS);
        }
        let stop = outcome.stop.map(|stop| stop.to_string());
        let closed = open.close(stop.as_deref());
        let Some(stop) = stop else {
            closed?;
            terminal::note(&summary(open.records(), outcome.work, outcome.firings));
            return Ok(ExitCode::SUCCESS);
        };
        let finding = Diagnostic::invalid("integration", format!("the run {stop}"));
        let finding = match closed {
            Ok(()) => finding.note(format!("the output holds {}", counted(open.records(), "record"))),
            Err(failure) if stop.ends_with(failure.message()) => finding,
            Err(failure) => finding.note(failure.message()),
        };
        terminal::tell(&finding.into());
        Ok(signal.map_or(ExitCode::FAILURE, |signal| ExitCode::from(128 + signal)))
    }

    fn request(&self) -> Request {
        let times = match (self.points, self.every) {
            (Some(count), _) => Times::Count(count),
            (_, Some(period)) => Times::Every(period),
            _ if self.times.is_empty() => Times::default(),
            _ => Times::Listed(self.times.clone()),
        };
        let variables = self.vars.iter().flat_map(|list| names(list)).collect();
        Request { span: self.span, times, variables, observed: self.observed, settings: self.integrating.settings() }
    }
}

fn summary(records: u64, work: Work, firings: u64) -> String {
    let counts = [
        (records, "record"),
        (work.explicit_steps, "explicit step"),
        (work.implicit_steps, "implicit step"),
        (work.rhs_calls, "right-hand side"),
        (work.jacobians, "Jacobian"),
        (firings, "event"),
    ];
    let parts: Vec<_> =
        counts.iter().filter(|(count, _)| *count > 0).map(|&(count, what)| counted(count, what)).collect();
    parts.join(", ")
}
