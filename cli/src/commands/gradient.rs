//! `esmc gradient`.

use crate::arguments::destination::{Destination, Destinations};
use crate::arguments::simulating::{Solving, Starting, names};
use crate::terminal::{self, Outcome};
use crate::{progress, signals};
use esmc::messages::{Diagnostic, printable};
use esmc::output::{Dates, Layout};
use esmc::{Document, Error, Model, Sink, Slope, SlopeKind, Times};
use serde_json::json;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  esmc gradient ozone.esm --span 86400 --of O3
  esmc gradient ozone.esm --span 86400 --of O3 --wrt 'T,NO2,scale(R6)' --json
  esmc gradient region.esm --of 'O3[20,15,1]' --wrt emissions -o slopes.nc --plot slopes.png";

/// Differentiate a result of a run by its parameters, data and initial values
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("outputs", |arg| arg.help("Write the derivatives to FILE.csv, FILE.nc or FILE.zarr")))]
#[command(mut_arg("plots", |arg| arg.help("Draw the derivatives by fields, or else the ranking, in FILE.svg or FILE.png")))]
pub struct Gradient {
    /// The scalar or the cell, such as O3 or u[2,5], whose value at the end is differentiated
    #[arg(long, value_name = "NAME")]
    of: String,
    /// Differentiate by these parameters, initial values, or factors such as scale(R6) [default: all parameters and initial values]
    #[arg(long, value_name = "NAME,..")]
    wrt: Vec<String>,
    /// Print the value and every derivative as JSON, in place of the ranking
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    starting: Starting,
    #[command(flatten)]
    destinations: Destinations,
    #[command(flatten)]
    solving: Solving,
}

impl Gradient {
    pub fn run(self) -> Outcome {
        let document = Document::load(&self.starting.file, &self.solving.reading.options())?;
        progress::phase("compiling");
        let model = Model::with_data(document, &self.solving.reading.data())?;
        let mut options = self.starting.options(&self.solving, Times::Count(2));
        options.variables = vec![self.of.clone()];
        options.wrt = Some(names(&self.wrt));
        let mut solver = model.solver(&options)?;
        terminal::tell(&model.document().warnings());
        for (name, values) in self.starting.settings.read()? {
            solver.set(&name, values)?;
        }
        let sources = [model.document().files(), &solver.data_files(), &Vec::from_iter(self.starting.files())].concat();
        let destinations = self.destinations.checked(&sources, false)?;

        let objective = solver.objective(None)?;
        let run = solver.linearise(&mut Progress)?;
        crate::arguments::data::tell(&run.summary.notes);
        progress::phase("going back");
        let gradient = run.gradient(&run.last_value(objective), &|done| {
            signals::give_way();
            progress::interlude(&format!("going back, {:.0}% done", 100.0 * done));
            ControlFlow::Continue(())
        })?;

        destinations.iter().try_for_each(|destination| write(&gradient, destination))?;
        if destinations.iter().any(Destination::is_standard_output) {
            return Ok(ExitCode::SUCCESS);
        }
        let of = &run.trajectory.layout().variables[objective];
        terminal::print(|out| if self.json { print_json(&gradient, out) } else { print_ranking(&gradient, of, out) })
    }
}

/// Shows how far the run is.
struct Progress;

impl Sink for Progress {
    fn start(&mut self, layout: &Layout, span: [f64; 2]) -> io::Result<()> {
        progress::integrating(span, Dates::of(layout, span));
        Ok(())
    }

    fn record(&mut self, _: f64, _: &[Vec<f64>]) -> io::Result<()> {
        Ok(())
    }

    fn progress(&mut self, t: f64) -> io::Result<()> {
        signals::give_way();
        progress::reach(t);
        Ok(())
    }
}

fn write(gradient: &esmc::Gradient, destination: &Destination) -> Result<(), Error> {
    let written = match destination {
        Destination::Plot(path, format, options) => esmc::draw_gradient(gradient, path, *format, options.clone()),
        _ => destination.output().and_then(|mut output| gradient.write(&mut output, |_| true)),
    };
    written.map_err(|why| Diagnostic::invalid("output", destination.cannot(why)).into())
}

fn print_json(gradient: &esmc::Gradient, out: &mut dyn Write) -> io::Result<()> {
    let slopes: serde_json::Map<_, _> =
        gradient.slopes.iter().map(|one| (one.name.clone(), json!(one.cells))).collect();
    writeln!(out, "{}", json!({"value": gradient.value, "gradient": slopes}))
}

fn print_ranking(gradient: &esmc::Gradient, of: &esmc::output::Variable, out: &mut dyn Write) -> io::Result<()> {
    let value = format!("{:.6e} {}", gradient.value, printable(&of.units));
    writeln!(out, "{} = {} at t = {}\n", printable(&of.name), value.trim_end(), gradient.time)?;
    // No change is a part of 0.
    let (heading, scale) = if gradient.value == 0.0 { ("response", 1.0) } else { ("relative", gradient.value) };
    writeln!(out, "{heading:>11}  {:>11}  by", "derivative")?;
    for Slope { name, kind, cells, response, .. } in gradient.ranked() {
        let what = match kind {
            SlopeKind::Factor => "a factor on ",
            SlopeKind::Initial => "the initial ",
            _ => "",
        };
        let extent = if cells.len() == 1 { String::new() } else { format!(", summed over {} cells", cells.len()) };
        let [relative, derivative] =
            [response / scale, cells.iter().sum()].map(|number| format!("{:+.3e}", number + 0.0));
        writeln!(out, "{relative:>11}  {derivative:>11}  {what}{}{extent}", printable(name))?;
    }
    Ok(())
}
