//! Finds the parameters that a run is to have forward sensitivities by.

use crate::names::find;
use esmc_driver::no_sensitivities;
use esmc_plan::{Input, Interface, Origin};
use esmc_runtime::Names;
use esmc_source::Diagnostic;

/// Each adds a copy of the state. With more, an adjoint is nearly always what is wanted.
const MOST_PARAMETERS: usize = 64;

/// The inputs of these names, in their order and each once.
pub fn parameters(interface: &Interface, names: &[String]) -> Result<Vec<Input>, Diagnostic> {
    if names.len() > MOST_PARAMETERS {
        return Err(no_sensitivities(format!("by {} parameters, since the limit is {MOST_PARAMETERS}", names.len())));
    }
    let inputs = interface.inputs.iter().map(|input| &input.variable);
    let all: Vec<_> = inputs.chain(interface.states.iter().map(|state| &state.variable)).collect();
    let known = Names::new(all.iter().map(|variable| &*variable.name));
    let mut found = Vec::new();
    for name in names {
        let position = find(&known, "parameter", name)?;
        let (variable, input) = (all[position], Input::new(position));
        let obstacle = if position >= interface.inputs.len() || variable.origin != Origin::Declared {
            "is not a parameter"
        } else if interface.feeds.iter().any(|feed| feed.input == input) {
            "comes from data"
        } else if !variable.shape.is_empty() {
            "is an array"
        } else {
            found.extend((!found.contains(&input)).then_some(input));
            continue;
        };
        return Err(no_sensitivities(format!("by `{}`, which {obstacle}", variable.name)));
    }
    Ok(found)
}
