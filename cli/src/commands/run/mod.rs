//! `esmc run`.

mod budget;
mod ensemble;
mod open;
mod recording;
mod splitting;

use crate::arguments::destination::{Destination, Destinations};
use crate::arguments::simulating::{Solving, Starting, names};
use crate::progress;
use crate::terminal::{self, Outcome};
use budget::Budgets;
use esmc::{Document, Model, SolveOptions, Times};
use recording::Recording;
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
    #[command(flatten)]
    starting: Starting,
    /// Run one member for each row of this table, whose header names parameters and initial values
    #[arg(long, value_name = "MEMBERS.csv", conflicts_with = "states")]
    ensemble: Option<PathBuf>,
    /// Record these states, observed values, parameters, cells or rates of reactions, such as O3,u[2,5],rate(R6) [default: the states]
    #[arg(long, value_name = "NAME,..")]
    vars: Vec<String>,
    /// Record every observed value as well
    #[arg(long)]
    observed: bool,
    /// Also record the derivative of all that is recorded by each of these scalar parameters
    #[arg(long, value_name = "NAME,..")]
    sensitivity: Vec<String>,
    #[command(flatten)]
    budgets: Budgets,
    #[command(flatten)]
    destinations: Destinations,
    #[command(flatten)]
    solving: Solving,
}

impl Run {
    pub fn run(self) -> Outcome {
        let document = Document::load(&self.starting.file, &self.solving.reading.options())?;
        self.destinations(document.files())?;
        progress::phase("compiling");
        let model = Model::with_data(document, &self.solving.reading.data())?;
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
        for (name, values) in self.starting.settings.read()? {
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
        let named = self.starting.files().chain(self.ensemble.clone());
        let mut taken: Vec<_> = inputs.iter().cloned().chain(named).collect();
        self.budgets.reserve(&mut taken)?;
        Ok(self.destinations.checked(&taken, self.budgets.states.is_empty())?)
    }

    fn options(&self) -> SolveOptions {
        let mut options = self.starting.options(&self.solving, Times::default());
        options.variables = names(&self.vars);
        options.observed = self.observed;
        options.sensitivities = names(&self.sensitivity);
        options.budgets = names(&self.budgets.states);
        options
    }
}
