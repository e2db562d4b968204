//! Where a run's trajectory goes, as the command line names it.

use crate::appends::Appends;
use crate::arguments::plotting::Plotting;
use esmc::files::{identity, is_stream};
use esmc::messages::Diagnostic;
use esmc::output::{Format, Output, PlotOptions};
use std::io;
use std::path::{Path, PathBuf};

/// The arguments that name outputs.
#[derive(clap::Args)]
pub struct Destinations {
    /// Write to FILE.csv, FILE.nc or FILE.zarr, or CSV to standard output for `-` [default: `-`, unless there is a plot or a budget]
    #[arg(short, long = "output", value_name = "FILE", value_parser = table)]
    outputs: Vec<Destination>,
    /// Draw the recorded variables in FILE.svg or FILE.png
    #[arg(long = "plot", value_name = "FILE", value_parser = picture)]
    plots: Vec<(PathBuf, Format)>,
    #[command(flatten)]
    plotting: Plotting,
}

#[derive(Clone)]
pub enum Destination {
    StandardOutput,
    File(PathBuf, Format),
    Plot(PathBuf, Format, PlotOptions),
}

fn table(text: &str) -> Result<Destination, String> {
    let path = Path::new(text);
    match Format::of(path) {
        Some(format @ (Format::Csv | Format::NetCdf | Format::Zarr)) => Ok(Destination::File(path.into(), format)),
        _ if text == "-" => Ok(Destination::StandardOutput),
        _ if is_stream(path) => Ok(Destination::File(path.into(), Format::Csv)),
        _ => Err("the name must end in .csv, .nc or .zarr, or be `-`".into()),
    }
}

fn picture(text: &str) -> Result<(PathBuf, Format), String> {
    match Format::of(Path::new(text)) {
        Some(format @ (Format::Svg | Format::Png)) => Ok((text.into(), format)),
        _ => Err("the name must end in .svg or .png".into()),
    }
}

impl Destination {
    fn path(&self) -> Option<&Path> {
        match self {
            Destination::StandardOutput => None,
            Destination::File(path, _) | Destination::Plot(path, ..) => Some(path),
        }
    }

    pub fn is_standard_output(&self) -> bool {
        self.path().is_none_or(|path| identity(path) == identity(Path::new("/dev/stdout")))
    }

    pub fn name(&self) -> String {
        self.path().map_or("to standard output".into(), |path| format!("`{}`", path.display()))
    }

    pub fn cannot(&self, why: impl std::fmt::Display) -> String {
        format!("cannot write {}: {why}", self.name())
    }

    /// What writes there. CSV goes through [`Appends`], which keeps its rows whole whatever ends the process.
    pub fn output(&self) -> io::Result<Output> {
        Ok(match self {
            Destination::StandardOutput => Output::csv_stream(Appends::standard_output()?),
            Destination::File(path, Format::Csv) => {
                Output::csv_file_through(path, |file| Ok(Box::new(Appends::new(file)?)))
            }
            Destination::File(path, format) => Output::file(path, *format),
            Destination::Plot(path, format, options) => Output::file(path, *format).showing(options.clone()),
        })
    }
}

impl Destinations {
    /// The destinations. Before any work is done, it refuses what is bound to fail or would destroy one of `sources`.
    /// With none named, the trajectory goes to standard output if that `is_free`.
    pub fn checked(&self, sources: &[PathBuf], is_free: bool) -> Result<Vec<Destination>, Diagnostic> {
        let plot =
            |(path, format): &(PathBuf, Format)| Destination::Plot(path.clone(), *format, self.plotting.options());
        let mut all: Vec<_> = self.outputs.iter().cloned().chain(self.plots.iter().map(plot)).collect();
        if all.is_empty() && is_free {
            all.push(Destination::StandardOutput);
        }
        let mut taken: Vec<PathBuf> = sources.iter().map(|source| identity(source)).collect();
        for destination in &all {
            let refusal = |why: &dyn std::fmt::Display| Diagnostic::invalid("output", destination.cannot(why));
            let place = identity(destination.path().unwrap_or(Path::new("/dev/stdout")));
            if taken.contains(&place) && place != Path::new("/dev/null") {
                return Err(refusal(&"it is an input, or is named twice"));
            }
            taken.push(place);
            destination.path().map_or(Ok(()), Output::check).map_err(|why| refusal(&why))?;
        }
        Ok(all)
    }
}
