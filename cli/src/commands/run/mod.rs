//! `esmc run`.

mod open;
mod outputs;

use crate::arguments::integrating::{Integrating, finite, positive};
use crate::arguments::settings::Settings;
use crate::arguments::{Reading, Running};
use crate::terminal::{self, Outcome, counted};
use crate::{progress, signals};
use clap::value_parser;
use esmc_solve::{Request, Times, Work};
use esmc_source::Diagnostic;
use open::{Closed, Open};
use outputs::Outputs;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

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
        progress::phase("compiling");
        let run = esmc_solve::Run::new(model, self.request(), &self.running.target())?;
        terminal::tell(&run.warnings());
        let prepare = |instance: &mut _| self.settings.apply(instance);
        let started = run.start(&prepare)?;

        progress::phase("opening the outputs");
        let open = self.outputs.open(&started.layout, run.span()[0])?;
        progress::integrating(run.span());
        close_on_signal(open.clone());
        let outcome = started.finish(&mut &*open, &mut |t| {
            signals::give_way();
            progress::reach(t);
            Ok(())
        });
        if open.is_unwanted() {
            return Ok(ExitCode::SUCCESS);
        }

        progress::phase("closing the outputs");
        let closed = open.close(outcome.stop.map(|stop| stop.to_string()));
        signals::give_way();
        if let Some(staircase) = outcome.staircase.filter(|_| closed.stop.is_none()) {
            terminal::note(&format!("note: {staircase}"));
        }
        if report_trouble(&closed) {
            return Ok(ExitCode::FAILURE);
        }
        terminal::note(&summary(closed.records, outcome.work, outcome.firings));
        Ok(ExitCode::SUCCESS)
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

fn close_on_signal(open: Arc<Open>) {
    signals::before_ending(move |deadline| {
        let stop = format!("stopped at t = {:?}: it was interrupted", progress::reached());
        report_trouble(&open.interrupt(stop, deadline));
    });
}

/// Says why the run ended early, and what could not be written. Gives whether there was anything to say.
fn report_trouble(closed: &Closed) -> bool {
    let Some(stop) = &closed.stop else {
        closed.failures.iter().for_each(|failure| terminal::tell(&Diagnostic::invalid("output", failure).into()));
        return !closed.failures.is_empty();
    };
    let mut finding = Diagnostic::invalid("integration", format!("the run {stop}"));
    if closed.failures.is_empty() && closed.spared.is_empty() {
        finding = finding.note(format!("the output holds {}", counted(closed.records, "record")));
    }
    for output in &closed.spared {
        finding = finding.note(format!("{} is as it was, since it got no record beyond the start", output.name()));
    }
    for failure in closed.failures.iter().filter(|failure| !stop.ends_with(*failure)) {
        finding = finding.note(failure);
    }
    terminal::tell(&finding.into());
    true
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
