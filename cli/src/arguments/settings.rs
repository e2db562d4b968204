//! `--set`: values for inputs, and initial values for states.

use clap::Args;
use esmc::Error;
use esmc_runtime::{Instance, Names};
pub use esmc_solve::{Blocks, initial_state};
use esmc_source::Diagnostic;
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
    /// Sets the inputs, and gives the initial values for [`initial_state`].
    pub fn apply(&self, instance: &mut Instance) -> Result<Blocks, Error> {
        let interface = instance.interface().clone();
        let states = interface.states.iter().map(|state| &state.variable);
        let variables: Vec<_> = states.chain(interface.inputs.iter().map(|input| &input.variable)).collect();
        let names = Names::new(variables.iter().map(|variable| &*variable.name));
        let mut blocks = Blocks::new();
        for (name, given) in &self.settings {
            let index = find(&names, "parameter, forcing or state", name)?;
            let shape: Vec<usize> =
                variables[index].shape.iter().map(|axis| axis.len(instance.sizes()) as usize).collect();
            let values = given.cells(&variables[index].name, &shape)?;
            if index < interface.states.len() {
                blocks.push((index, values));
            } else {
                instance.set_input(&variables[index].name, &values)?;
            }
        }
        Ok(blocks)
    }
}

impl Given {
    fn cells(&self, name: &str, shape: &[usize]) -> Result<Vec<f64>, Error> {
        let (given_shape, values) = match self {
            Given::Numbers(values) => (vec![values.len()], values.clone()),
            Given::File(path) => esmc_esm::read_array(path)
                .map(|array| (array.shape.clone(), esmc_lower::first_index_fastest(&array)))?,
        };
        let count = shape.iter().product();
        if let [value] = values[..] {
            let mut all = esmc_runtime::zeros(count)?;
            all.fill(value);
            return Ok(all);
        }
        if given_shape == shape || given_shape == [count] {
            return Ok(values);
        }
        Err(Diagnostic::invalid("request", format!("`{name}` has the shape {shape:?}, not {given_shape:?}")).into())
    }
}

/// Looks a name up, and suggests a near one if it is not there.
pub fn find(names: &Names, kind: &str, name: &str) -> Result<usize, Diagnostic> {
    let known = || names.spellings().map(|(spelling, _)| spelling);
    names.find(kind, name).map_err(|why| Diagnostic::invalid("request", why.to_string()).suggest(name, known()))
}
