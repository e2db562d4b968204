//! `--data`, `--download` and `--no-data`: where the data of a document's sources come from.

use crate::{progress, terminal};
use clap::Args;
use esmc::messages::printable;
use esmc::{Data, DataOptions, Download};
use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

/// A Zarr store may have thousands of chunks, so only the first downloads get a line each.
const MOST_ANNOUNCED: usize = 10;

/// Where data come from.
#[derive(Args)]
#[command(next_help_heading = "Data")]
pub struct Sourcing {
    /// Read this path or template, such as met_{date:%Y%m%d}.nc, in place of a data source's own
    #[arg(long = "data", value_name = "SOURCE=PATH", value_parser = source)]
    sources: Vec<(String, String)>,
    /// Download the remote files that are needed, into $XDG_CACHE_HOME/esmc
    #[arg(long)]
    download: bool,
    /// Read no source that --data does not name; parameters keep their defaults
    #[arg(long)]
    no_data: bool,
}

fn source(text: &str) -> Result<(String, String), String> {
    let parts = text.split_once('=').filter(|(_, path)| !path.is_empty());
    let (name, path) = parts.ok_or("expected SOURCE=PATH, such as Met=met.nc")?;
    // A shell leaves a `~` after `=` as it is.
    let at_home = path.strip_prefix("~/").zip(std::env::var("HOME").ok()).map(|(rest, home)| format!("{home}/{rest}"));
    Ok((name.trim().to_owned(), at_home.unwrap_or_else(|| path.to_owned())))
}

impl Sourcing {
    pub fn options(&self) -> DataOptions {
        let mut options = DataOptions::default();
        options.sources =
            self.sources.iter().map(|(name, path)| (name.clone(), Data::Location(path.clone()))).collect();
        options.download = self.download;
        options.defaults = self.no_data;
        let announced = Mutex::new(HashSet::new());
        options.progress = Some(Arc::new(move |download| show(download, &announced)));
        options
    }

    /// The same choices, as arguments.
    pub fn words(&self) -> impl Iterator<Item = String> {
        let flags = [(self.download, "--download"), (self.no_data, "--no-data")].into_iter().filter(|flag| flag.0);
        let sources = self.sources.iter().map(|(name, path)| format!("--data={name}={path}"));
        sources.chain(flags.map(|flag| flag.1.to_owned()))
    }
}

fn show(Download { url, received, total, .. }: Download, announced: &Mutex<HashSet<String>>) {
    let mut announced = announced.lock().unwrap_or_else(PoisonError::into_inner);
    if received > 0 && announced.len() <= MOST_ANNOUNCED && announced.insert(url.to_owned()) {
        let what = if announced.len() > MOST_ANNOUNCED { "more files" } else { url };
        terminal::note(&format!("downloading {}", printable(what)));
    }
    let megabytes = |bytes: u64| bytes as f64 / 1e6;
    let of_total = total.map(|total| format!(" of {:.1}", megabytes(total))).unwrap_or_default();
    let name = url.rsplit('/').next().unwrap_or(url);
    progress::interlude(&format!("downloading {:.1}{of_total} MB: {name}", megabytes(received)));
}

/// Prints what a command has to say about its data, each note once.
pub fn tell<'a>(notes: impl IntoIterator<Item = &'a String>) {
    let mut told = HashSet::new();
    for note in notes.into_iter().filter(|note| told.insert(*note)) {
        terminal::note(&format!("note: {}", printable(note)));
    }
}
