//! The state at the start of a run.

use esmc_runtime::{Error, Instance};

/// All cells of some states, each with its position in the interface.
pub type Blocks = Vec<(usize, Vec<f64>)>;

/// The state at time `t`, with `given` in place of the document's values. Initial conditions that read a given state
/// follow it.
pub fn initial_state(instance: &mut Instance, t: f64, given: &Blocks) -> Result<Vec<f64>, Error> {
    require_initial(instance, given)?;
    partial_initial_state(instance, t, given)
}

pub(crate) fn require_initial(instance: &Instance, given: &Blocks) -> Result<(), Error> {
    let is_given = are_given(instance, given);
    instance.require_initial(|state| !is_given[state])
}

/// As [`initial_state`], with NaN for a state that has no value.
pub(crate) fn partial_initial_state(instance: &mut Instance, t: f64, given: &Blocks) -> Result<Vec<f64>, Error> {
    let (interface, mut u) = (instance.interface().clone(), esmc_runtime::zeros(instance.state_count())?);
    if are_given(instance, given).contains(&false) {
        let name = |state: usize| esmc_lower::start_input(&interface.states[state].variable.name);
        // What an earlier start was given must not reach this one.
        for state in 0..interface.states.len() {
            if let Ok(input) = instance.find_input(&name(state)) {
                instance.fill_input(input, f64::NAN)?;
            }
        }
        let starts = given.iter().map(|(state, values)| (name(*state), &values[..]));
        for (name, values) in starts.chain([(esmc_lower::START_TIME.to_owned(), &[t][..])]) {
            if let Ok(input) = instance.find_input(&name) {
                instance.set_input_at(input, values)?;
            }
        }
        instance.partial_initial_state(&mut u)?;
    }
    given.iter().for_each(|(state, values)| u[instance.state_range(*state)].copy_from_slice(values));
    Ok(u)
}

fn are_given(instance: &Instance, given: &Blocks) -> Vec<bool> {
    let mut is_given = vec![false; instance.interface().states.len()];
    given.iter().for_each(|&(state, _)| is_given[state] = true);
    is_given
}
