//! `--set`: values for inputs, and initial values for states.

use clap::Args;
use esmc::{Error, Values};
use std::path::PathBuf;

/// Values that replace the document's.
#[derive(Args)]
pub struct Settings {
    /// Set a parameter, a forcing or an initial value: to one number, to a list of all cells (first index fastest), or to
    /// the nested array in @FILE.json
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = setting)]
    settings: Vec<(String, Given)>,
}

#[derive(Clone)]
enum Given {
    Numbers(Vec<f64>),
    File(PathBuf),
}

fn setting(text: &str) -> Result<(String, Given), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE, such as M.k=0.5")?;
    let number = |text: &str| text.trim().parse().map_err(|_| format!("`{text}` is not a number"));
    let given = match value.strip_prefix('@') {
        Some(path) => Given::File(path.into()),
        None => Given::Numbers(value.trim_matches(['[', ']']).split(',').map(number).collect::<Result<_, _>>()?),
    };
    Ok((name.trim().to_owned(), given))
}

impl Settings {
    pub fn names(&self) -> Vec<String> {
        self.settings.iter().map(|(name, _)| name.clone()).collect()
    }

    /// Each name with its values, for which files are read.
    pub fn read(&self) -> Result<Vec<(String, Values)>, Error> {
        let values = |given: &Given| match given {
            Given::Numbers(numbers) => Ok(numbers.clone().into()),
            Given::File(path) => Values::read(path),
        };
        self.settings.iter().map(|(name, given)| Ok((name.clone(), values(given)?))).collect()
    }
}
