//! The files that a run writes. None is touched until the model has compiled and has an initial state.

use super::open::{Open, Sink};
use crate::appends::Appends;
use crate::terminal;
use esmc_data::{Csv, Image, Layout, NetCdf, Plot, Writer};
use esmc_files::{Contents, Replacement, identity, is_stream};
use esmc_source::Diagnostic;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Where the trajectory goes.
#[derive(clap::Args)]
pub struct Outputs {
    /// Write to FILE.csv or FILE.nc, or CSV to standard output for `-` [default: `-`, unless there is a plot]
    #[arg(short, long = "output", value_name = "FILE", value_parser = table)]
    outputs: Vec<Output>,
    /// Draw the recorded variables in FILE.svg or FILE.png
    #[arg(long = "plot", value_name = "FILE", value_parser = picture)]
    plots: Vec<Output>,
}

#[derive(Clone)]
pub enum Output {
    Standard,
    Csv(PathBuf),
    NetCdf(PathBuf),
    Plot(PathBuf, Image),
}

fn extension(text: &str) -> String {
    Path::new(text).extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn table(text: &str) -> Result<Output, String> {
    match &*extension(text) {
        "" if text == "-" => Ok(Output::Standard),
        "csv" => Ok(Output::Csv(text.into())),
        "nc" => Ok(Output::NetCdf(text.into())),
        _ if is_stream(Path::new(text)) => Ok(Output::Csv(text.into())),
        _ => Err("the name must end in .csv or .nc, or be `-`".into()),
    }
}

fn picture(text: &str) -> Result<Output, String> {
    match &*extension(text) {
        "svg" => Ok(Output::Plot(text.into(), Image::Svg)),
        "png" => Ok(Output::Plot(text.into(), Image::Png)),
        _ => Err("the name must end in .svg or .png".into()),
    }
}

impl Output {
    fn path(&self) -> Option<&Path> {
        match self {
            Output::Standard => None,
            Output::Csv(path) | Output::NetCdf(path) | Output::Plot(path, _) => Some(path),
        }
    }

    /// Whether it is written record by record, and not all at the end.
    pub fn grows(&self) -> bool {
        !matches!(self, Output::Plot(..))
    }

    pub fn name(&self) -> String {
        self.path().map_or("to standard output".into(), |path| format!("`{}`", path.display()))
    }

    pub fn cannot(&self, why: impl std::fmt::Display) -> String {
        format!("cannot write {}: {why}", self.name())
    }

    /// Tries what opening will need, and leaves no trace. A FIFO is not tried, since its reader would notice.
    fn check(&self) -> io::Result<()> {
        let Some(path) = self.path().filter(|path| !is_stream(path)) else { return Ok(()) };
        match Replacement::new(path, Contents::Data) {
            Err(why) if why.kind() == io::ErrorKind::NotFound => Err(io::Error::other("there is no such folder")),
            tried => tried.map(drop),
        }
    }

    fn open(&self, layout: &Layout) -> io::Result<Sink> {
        let Some(path) = self.path() else {
            return Ok(Sink::new(Box::new(Csv::new(Appends::standard_output()?, layout)?), None));
        };
        let contents = if matches!(self, Output::NetCdf(_)) { Contents::Revised } else { Contents::Data };
        let new = Replacement::new(path, contents)?;
        let file = new.file().try_clone()?;
        let writer: Box<dyn Writer + Send> = match self {
            Output::Standard | Output::Csv(_) => Box::new(Csv::new(Appends::new(file)?, layout)?),
            Output::NetCdf(_) => Box::new(NetCdf::new(file, layout)?),
            Output::Plot(_, image) => {
                let plot = Plot::new(BufWriter::new(file), *image, layout);
                if plot.left_out() > 0 {
                    let message = format!("the plot has no room for {} of the variables", plot.left_out());
                    terminal::tell(&Diagnostic::warning("plot", message).advise("choose some with `--vars`").into());
                }
                Box::new(plot)
            }
        };
        Ok(Sink::new(writer, Some(new)))
    }
}

impl Outputs {
    fn all(&self) -> Vec<Output> {
        let given = [&self.outputs[..], &self.plots].concat();
        if given.is_empty() { vec![Output::Standard] } else { given }
    }

    /// Refuses, before any work is done, what is bound to fail or would destroy one of `sources`.
    pub fn check(&self, sources: &[PathBuf]) -> Result<(), Diagnostic> {
        let mut taken: Vec<PathBuf> = sources.iter().map(|source| identity(source)).collect();
        for output in self.all() {
            let place = identity(output.path().unwrap_or(Path::new("/dev/stdout")));
            if taken.contains(&place) && place != Path::new("/dev/null") {
                return Err(Diagnostic::invalid("output", output.cannot("it is an input, or is named twice")));
            }
            taken.push(place);
            output.check().map_err(|why| Diagnostic::invalid("output", output.cannot(why)))?;
        }
        Ok(())
    }

    /// Opens the outputs of a run from the time `start`.
    pub fn open(&self, layout: &Layout, start: f64) -> Result<Arc<Open>, Diagnostic> {
        let open = |output: Output| match output.open(layout) {
            Ok(sink) => Ok((output, Some(sink))),
            Err(why) if why.kind() == io::ErrorKind::BrokenPipe => Ok((output, None)),
            Err(why) => Err(Diagnostic::invalid("output", output.cannot(why))),
        };
        let sinks = self.all().into_iter().map(open).collect::<Result<_, _>>()?;
        Open::new(start, sinks).map_err(|why| Diagnostic::invalid("output", why.to_string()))
    }
}
