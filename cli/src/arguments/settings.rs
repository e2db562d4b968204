//! `--set`: values for inputs, and initial values for states.

use clap::Args;
use esmc::output::Format;
use esmc::{Error, Values};
use std::path::{Path, PathBuf};

/// Values that replace the document's.
#[derive(Args)]
pub struct Settings {
    /// Set a parameter, a forcing or an initial value: to one number, to a list of all cells (first index fastest), to the
    /// nested array in @FILE.json, or to @FILE.nc:VARIABLE
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = setting)]
    settings: Vec<(String, Given)>,
}

#[derive(Clone)]
enum Given {
    Numbers(Vec<f64>),
    File(PathBuf),
    Variable(PathBuf, String),
}

fn setting(text: &str) -> Result<(String, Given), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE, such as M.k=0.5")?;
    let number = |text: &str| text.trim().parse().map_err(|_| format!("`{text}` is not a number"));
    let given = match value.strip_prefix('@') {
        Some(text) => in_file(text)?,
        None => Given::Numbers(value.trim_matches(['[', ']']).split(',').map(number).collect::<Result<_, _>>()?),
    };
    Ok((name.trim().to_owned(), given))
}

/// Both a path and a variable may have a colon, so the files that exist decide where one ends.
fn in_file(text: &str) -> Result<Given, String> {
    let mut splits = text.match_indices(':').map(|(at, _)| (&text[..at], &text[at + 1..]));
    let is_whole = Path::new(text).exists();
    match splits.clone().find(|(path, _)| Path::new(path).exists()).or(splits.next_back()).filter(|_| !is_whole) {
        Some((path, variable)) => Ok(Given::Variable(path.into(), variable.to_owned())),
        None if matches!(Format::of(Path::new(text)), Some(Format::NetCdf | Format::Zarr | Format::Csv)) => {
            Err(format!("name a variable of the file, as in @{text}:T"))
        }
        None => Ok(Given::File(text.into())),
    }
}

impl Settings {
    /// The files that values are read from.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.settings.iter().filter_map(|(_, given)| match given {
            Given::File(path) | Given::Variable(path, _) => Some(path.clone()),
            Given::Numbers(_) => None,
        })
    }

    pub fn names(&self) -> Vec<String> {
        self.settings.iter().map(|(name, _)| name.clone()).collect()
    }

    /// Each name with its values, for which files are read.
    pub fn read(&self) -> Result<Vec<(String, Values)>, Error> {
        let values = |given: &Given| match given {
            Given::Numbers(numbers) => Ok(numbers.clone().into()),
            Given::File(path) => Values::read(path),
            Given::Variable(path, variable) => Values::read_variable(path, variable),
        };
        self.settings.iter().map(|(name, given)| Ok((name.clone(), values(given)?))).collect()
    }
}
