//! `esmc eval`.

mod answer;
mod jacobian;
mod points;

use crate::arguments::settings::{self, Settings};
use crate::arguments::{Reading, Running};
use crate::terminal::{self, Outcome};
use answer::Answer;
use esmc::{Error, Model};
use esmc_runtime::{Instance, Names, Wanted, zeros};
use jacobian::Jacobian;
use points::Point;
use std::path::PathBuf;

const EXAMPLES: &str = r#"Examples:
  esmc eval ocean.esm --set Ocean.depth=50 --observe flux
  esmc eval ocean.esm --at points.json --json
  esmc eval snowpack.hwc --records days.csv

where points.json is [{"t": 0, "u": {"Ocean.h": [1, 2, 3]}}]. Arrays are flat, first index fastest.
A state that a point leaves out takes its initial value."#;

/// Evaluate the right-hand side, by default at the initial state
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Eval {
    /// The model or the circuit
    file: PathBuf,
    /// Evaluate at each of the times and states in this file
    #[arg(long, value_name = "POINTS.json")]
    at: Option<PathBuf>,
    /// Print these observed values too
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    observe: Vec<String>,
    /// Print the Jacobian too: each entry of its pattern, or with --json its compressed rows
    #[arg(long)]
    jacobian: bool,
    /// Print JSON, with numbers that read back exactly
    #[arg(long)]
    json: bool,
    /// Print the least, the greatest and the mean of each variable, and not every cell
    #[arg(long, conflicts_with = "json")]
    summary: bool,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    records: crate::circuit::Records,
}

impl Eval {
    pub fn run(self) -> Outcome {
        if self.records.applies_to(&self.file) {
            return self.records.eval(&self.file, &self.reading, &self.running);
        }
        let mut model = self.reading.load(&self.file)?;
        let points =
            self.at.as_deref().map_or_else(|| Ok(vec![Point::default()]), |path| points::read(path, &model))?;
        self.trim(&mut model, &points)?;
        let mut options = self.running.options();
        options.jacobian = self.jacobian;
        let mut instance = self.running.start(&model, &options)?.into_raw();
        let given = self.settings.apply(&mut instance)?;
        let flat = model.flat().expect("the model was read from a document");
        let answer = |point: Point| {
            let u = settings::initial_state(flat, &mut instance, point.t, &[given.clone(), point.u].concat())?;
            evaluate(&mut instance, point.t, &u, self.jacobian)
        };
        let answers = points.into_iter().map(answer).collect::<Result<Vec<_>, Error>>()?;
        terminal::print(|out| {
            if self.json {
                answer::json(out, &instance, &answers)
            } else {
                answer::table(out, &instance, &answers, self.summary)
            }
        })
    }

    /// Drops what need not be compiled.
    fn trim(&self, model: &mut Model, points: &[Point]) -> Result<(), Error> {
        let all: Vec<String> = model.observed().map(|variable| variable.name().to_owned()).collect();
        let names = Names::new(all.iter().map(String::as_str));
        let find = |name: &String| settings::find(&names, "observed value", name).map(|index| all[index].as_str());
        let observed = self.observe.iter().map(find).collect::<Result<Vec<_>, _>>()?;
        let needs_initial = points.iter().any(|point| point.u.len() < model.states().len());
        model.retain_observed(|name| observed.contains(&name));
        model
            .retain_entries(|call| *call == esmc_plan::Call::Rhs || *call == esmc_plan::Call::Initial && needs_initial);
        Ok(())
    }
}

fn evaluate(instance: &mut Instance, t: f64, u: &[f64], jacobian: bool) -> Result<Answer, Error> {
    let mut du = zeros(u.len())?;
    instance.rhs(t, u, &mut du)?;
    let room = instance.interface().observed.iter().map(|variable| zeros(instance.count(variable)));
    let mut observed = room.collect::<Result<Vec<_>, _>>()?;
    let mut wanted: Vec<Wanted> =
        observed.iter_mut().enumerate().map(|(index, cells)| Wanted::new(index, cells)).collect();
    instance.observe_many(t, u, &mut wanted)?;
    wanted.iter().try_for_each(|one| instance.check_status(one.status))?;
    let jacobian = jacobian.then(|| Jacobian::at(instance, t, u)).transpose()?;
    Ok(Answer { t, du, jacobian, observed })
}
