//! The files that a run writes. None is touched until the model has compiled and has an initial state.

use crate::terminal;
use esmc_output::{Csv, Image, Layout, Plot, Writer};
use esmc_source::Diagnostic;
use std::fs::File;
use std::io::{self, BufWriter, IsTerminal};
use std::path::{Path, PathBuf};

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
enum Output {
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

    fn cannot(&self, why: impl std::fmt::Display) -> String {
        let name = self.path().map_or("to standard output".into(), |path| format!("`{}`", path.display()));
        format!("cannot write {name}: {why}")
    }

    fn open(&self, layout: &Layout) -> io::Result<Box<dyn Writer>> {
        Ok(match self {
            Output::Standard => Box::new(Csv::new(io::stdout(), layout)?),
            Output::Csv(path) => Box::new(Csv::new(File::create(path)?, layout)?),
            Output::NetCdf(path) => esmc_output::create_netcdf(path, layout)?,
            Output::Plot(path, image) => {
                let plot = Plot::new(BufWriter::new(File::create(path)?), *image, layout);
                if plot.left_out() > 0 {
                    let message = format!("the plot has no room for {} of the variables", plot.left_out());
                    terminal::tell(&Diagnostic::warning("plot", message).advise("choose some with `--vars`").into());
                }
                Box::new(plot)
            }
        })
    }
}

impl Outputs {
    fn all(&self) -> Vec<Output> {
        let given = [&self.outputs[..], &self.plots].concat();
        if given.is_empty() { vec![Output::Standard] } else { given }
    }

    /// Whether rows are printed on a terminal, where a progress bar would be in their way.
    pub fn fill_terminal(&self) -> bool {
        self.all().iter().any(|output| output.path().is_none()) && io::stdout().is_terminal()
    }

    /// Refuses, before any work is done, what is bound to fail or would destroy one of `sources`.
    pub fn check(&self, sources: &[PathBuf]) -> Result<(), Diagnostic> {
        let identity = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
        let mut taken: Vec<_> = sources.iter().map(|source| identity(source)).collect();
        for output in self.all() {
            let (path, refuse) = (output.path(), |why| Err(Diagnostic::invalid("output", output.cannot(why))));
            let folder = path.and_then(Path::parent).filter(|folder| !folder.as_os_str().is_empty());
            if matches!(output, Output::NetCdf(_)) && !esmc_output::HAS_NETCDF {
                return refuse(esmc_output::NO_NETCDF);
            } else if folder.is_some_and(|folder| !folder.is_dir()) {
                return refuse("there is no such folder");
            } else if taken.contains(&path.and_then(identity)) {
                return refuse("it is an input, or is named twice");
            }
            taken.push(path.and_then(identity));
        }
        Ok(())
    }

    pub fn open(&self, layout: &Layout) -> Result<Open, Diagnostic> {
        let open = |output: Output| match output.open(layout) {
            Ok(writer) => Ok((output, Some(writer))),
            Err(why) if why.kind() == io::ErrorKind::BrokenPipe => Ok((output, None)),
            Err(why) => Err(Diagnostic::invalid("output", output.cannot(why))),
        };
        Ok(Open { writers: self.all().into_iter().map(open).collect::<Result<_, _>>()?, records: 0 })
    }
}

/// The outputs of a run in progress. One whose reader has seen enough, as `head` does, has no writer any more.
pub struct Open {
    writers: Vec<(Output, Option<Box<dyn Writer>>)>,
    records: u64,
}

impl Open {
    pub fn records(&self) -> u64 {
        self.records
    }

    /// Whether every reader has gone.
    pub fn is_unwanted(&self) -> bool {
        self.writers.iter().all(|(_, writer)| writer.is_none())
    }

    pub fn close(&mut self, failure: Option<&str>) -> Result<(), Diagnostic> {
        self.finish(failure).map_err(|why| Diagnostic::invalid("output", why.to_string()))
    }

    /// Acts on every writer, even after one fails, and gives the first failure.
    fn each(&mut self, mut act: impl FnMut(&mut dyn Writer) -> io::Result<()>) -> io::Result<()> {
        let mut result = Ok(());
        for (output, writer) in &mut self.writers {
            match writer.as_mut().map(|writer| act(writer.as_mut())) {
                Some(Err(why)) if why.kind() == io::ErrorKind::BrokenPipe => *writer = None,
                Some(Err(why)) => result = result.and(Err(io::Error::other(output.cannot(why)))),
                Some(Ok(())) | None => {}
            }
        }
        result
    }
}

impl Writer for Open {
    fn record(&mut self, t: f64, values: &[Vec<f64>]) -> io::Result<()> {
        self.each(|writer| writer.record(t, values))?;
        self.records += 1;
        if self.is_unwanted() { Err(io::ErrorKind::BrokenPipe.into()) } else { Ok(()) }
    }

    fn finish(&mut self, failure: Option<&str>) -> io::Result<()> {
        self.each(|writer| writer.finish(failure))
    }
}
