//! `esmc run`.

mod budget;
mod destination;
mod ensemble;
mod open;
mod recording;
mod splitting;

use crate::arguments::integrating::{Integrating, finite, positive};
use crate::arguments::settings::Settings;
use crate::arguments::{Reading, Running};
use crate::progress;
use crate::terminal::{self, Outcome};
use budget::Budgets;
use clap::value_parser;
use destination::{Destination, Destinations};
use esmc::{Document, Model, SolveOptions, Times};
use recording::Recording;
use splitting::Splitting;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  esmc run ozone.esm --span 86400 --every 600 > ozone.csv
  esmc run ozone.esm --span 86400 --set T=280 --vars O3,NO2 --plot ozone.svg
  esmc run ozone.esm --span 86400 --set 'scale(R6)=1.1' --budget O3
  esmc run region.esm --data Met=met.nc --restart monday.nc --span 172800 -o tuesday.nc
  esmc run ozone.esm --span 86400 --ensemble members.csv --threads 4 -o members.nc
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
    /// Go on from the last record of this earlier output, or from that for the START of --span
    #[arg(long, value_name = "FILE")]
    restart: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
    /// Run one member for each row of this table, whose header names parameters and initial values
    #[arg(long, value_name = "MEMBERS.csv", conflicts_with = "states")]
    ensemble: Option<PathBuf>,
    /// Record at this many evenly spaced times [default: 201]
    #[arg(long, value_name = "N", group = "when", value_parser = value_parser!(u64).range(2..))]
    points: Option<u64>,
    /// Record at this interval, and at the end
    #[arg(long, value_name = "DT", group = "when", value_parser = positive)]
    every: Option<f64>,
    /// Record at these times
    #[arg(long, value_name = "T,..", group = "when", value_parser = finite, value_delimiter = ',', allow_hyphen_values = true)]
    times: Vec<f64>,
    /// Record these states, observed values, parameters, cells or rates of reactions, such as O3,u[2,5],rate(R6) [default: the states]
    #[arg(long, value_name = "NAME,..")]
    vars: Vec<String>,
    /// Record every observed value as well
    #[arg(long)]
    observed: bool,
    #[command(flatten)]
    budgets: Budgets,
    #[command(flatten)]
    destinations: Destinations,
    #[command(flatten)]
    integrating: Integrating,
    #[command(flatten)]
    splitting: Splitting,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    running: Running,
}

fn span(text: &str) -> Result<[f64; 2], String> {
    let (start, end) = text.split_once(',').unwrap_or(("0", text));
    let start = finite(start)?;
    let end = finite(end)?;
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
        let document = Document::load(&self.file, &self.reading.options())?;
        self.destinations(document.files())?;
        progress::phase("compiling");
        let model = Model::with_data(document, &self.reading.data())?;
        let members = self.ensemble.as_ref().map(|table| model.read_members(table)).transpose()?;
        let mut options = self.options();
        let threads = options.execution.threads;
        if let Some(members) = &members {
            options.inputs.extend(members.varied().map(str::to_owned));
            // The threads share the members, and not one evaluation.
            options.execution.threads = 1;
        }
        let mut solver = model.solver(&options)?;
        terminal::tell(&model.document().warnings());
        for (name, values) in self.settings.read()? {
            solver.set(&name, values)?;
        }
        // Only now is it known which data files are read.
        let destinations = self.destinations(&[model.document().files(), &solver.data_files()].concat())?;
        if let Some(members) = members {
            return ensemble::run(&solver, &members, threads, &destinations);
        }
        let is_output_free = !destinations.iter().any(Destination::is_standard_output);
        let mut recording = Recording::new(destinations);
        let result = solver.run(&mut recording);
        if let Ok(summary) = &result {
            self.budgets.deliver(&summary.budgets, is_output_free)?;
        }
        recording.conclude(result)
    }

    /// Where to write, which is to none of `inputs` and to no other file that the arguments name.
    fn destinations(&self, inputs: &[PathBuf]) -> Result<Vec<Destination>, esmc::Error> {
        let named = self.settings.files().chain(self.restart.clone()).chain(self.ensemble.clone());
        let mut taken: Vec<_> = inputs.iter().cloned().chain(named).collect();
        self.budgets.reserve(&mut taken)?;
        Ok(self.destinations.checked(&taken, self.budgets.states.is_empty())?)
    }

    fn options(&self) -> SolveOptions {
        let mut options = SolveOptions::default();
        options.span = self.span;
        options.restart = self.restart.clone();
        options.times = match (self.points, self.every) {
            (Some(count), _) => Times::Count(count),
            (_, Some(period)) => Times::Every(period),
            _ if self.times.is_empty() => Times::default(),
            _ => Times::Listed(self.times.clone()),
        };
        options.variables = self.vars.iter().flat_map(|list| names(list)).collect();
        options.observed = self.observed;
        options.inputs = self.settings.names();
        options.budgets = self.budgets.states.iter().flat_map(|list| names(list)).collect();
        options.integration = self.integrating.options();
        options.split = self.splitting.options();
        options.execution = self.running.options();
        options
    }
}
