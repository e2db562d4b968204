//! The arguments that say which run is meant, for `run` and for `gradient`.

use super::integrating::{Integrating, finite, positive};
use super::settings::Settings;
use super::splitting::Splitting;
use super::{Reading, Running};
use clap::value_parser;
use esmc::{SolveOptions, Times};
use std::path::PathBuf;

/// The span of a run, and the values that it starts with.
#[derive(clap::Args)]
pub struct Starting {
    /// The document
    pub file: PathBuf,
    /// The time to run from and to; it starts at 0 if only the end is given [default: the document's]
    #[arg(long, value_name = "[START,]END", value_parser = span, allow_hyphen_values = true)]
    span: Option<[f64; 2]>,
    /// Go on from the last record of this earlier output, or from that for the START of --span
    #[arg(long, value_name = "FILE")]
    restart: Option<PathBuf>,
    #[command(flatten)]
    pub settings: Settings,
    /// Record at this many evenly spaced times [default: 201, and 2 for a gradient]
    #[arg(long, value_name = "N", group = "when", value_parser = value_parser!(u64).range(2..))]
    points: Option<u64>,
    /// Record at this interval, and at the end
    #[arg(long, value_name = "DT", group = "when", value_parser = positive)]
    every: Option<f64>,
    /// Record at these times
    #[arg(long, value_name = "T,..", group = "when", value_parser = finite, value_delimiter = ',', allow_hyphen_values = true)]
    times: Vec<f64>,
}

/// How a run is read, compiled and integrated.
#[derive(clap::Args)]
pub struct Solving {
    #[command(flatten)]
    integrating: Integrating,
    #[command(flatten)]
    splitting: Splitting,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    running: Running,
}

fn span(text: &str) -> Result<[f64; 2], String> {
    let (start, end) = text.split_once(',').unwrap_or(("0", text));
    let start = finite(start)?;
    let end = finite(end)?;
    if start <= end { Ok([start, end]) } else { Err("the end is before the start".into()) }
}

/// The names in some lists, which are parted at the commas that are not among subscripts.
pub fn names(lists: &[String]) -> Vec<String> {
    let mut inside = false;
    let separates = move |c: char| {
        inside = c == '[' || (inside && c != ']');
        c == ',' && !inside
    };
    lists.iter().flat_map(|list| list.split(separates)).map(|name| name.trim().to_owned()).collect()
}

impl Starting {
    /// The files that these arguments name, beside the document.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.settings.files().chain(self.restart.clone())
    }

    /// `usual` are the times to record at if none are named.
    pub fn options(&self, solving: &Solving, usual: Times) -> SolveOptions {
        let mut options = SolveOptions::default();
        options.span = self.span;
        options.restart = self.restart.clone();
        options.times = match (self.points, self.every) {
            (Some(count), _) => Times::Count(count),
            (_, Some(period)) => Times::Every(period),
            _ if self.times.is_empty() => usual,
            _ => Times::Listed(self.times.clone()),
        };
        options.inputs = self.settings.names();
        options.integration = solving.integrating.options();
        options.split = solving.splitting.options();
        options.execution = solving.running.options();
        options
    }
}
