//! Takes the weights on the initial state back through the initial conditions.

use super::Code;
use super::slopes::{Slopes, add, pull};
use crate::start::Blocks;
use esmc_plan::{Input, Origin};
use esmc_runtime::{Error, Instance};

/// Adds to the slopes, and gives the gradient by each state's initial value, as if that were set.
///
/// `given` are the states that were set. The instance has been through the initial conditions with those.
pub fn retreat(
    code: &Code,
    instance: &mut Instance,
    (t, u): (f64, &[f64]),
    given: &Blocks,
    weights: &[f64],
    slopes: &mut Slopes,
) -> Result<Vec<f64>, Error> {
    let mut by_state = weights.to_vec();
    let interface = instance.interface().clone();
    if given.len() == interface.states.len() {
        return Ok(by_state);
    }
    let pullback = &code.calls.initial;
    let mut seeds = weights.to_vec();
    given.iter().for_each(|(state, _)| seeds[instance.state_range(*state)].fill(0.0));
    let mut gradient = Vec::new();
    pull(instance, pullback, t, u, &seeds, &mut gradient)?;
    slopes.add(pullback, &gradient, &mut []);

    // Other initial conditions follow a state that is set, so each such state is set in turn to the value that it has.
    for (position, declared) in interface.inputs.iter().enumerate() {
        let Origin::StartValue(name) = &declared.variable.origin else { continue };
        let input = Input::new(position);
        let Some((_, place)) = pullback.inputs.iter().find(|(read, _)| *read == input) else { continue };
        let cells = instance.state_range(instance.find_state(name)?);
        let before = instance.input(input).map_or(vec![f64::NAN], <[f64]>::to_vec);
        let mut of_others = seeds.clone();
        of_others[cells.clone()].fill(0.0);
        instance.set_input_at(input, &u[cells.clone()])?;
        pull(instance, pullback, t, u, &of_others, &mut gradient)?;
        instance.set_input_at(input, &before)?;
        add(&mut by_state[cells], &gradient[place.clone()]);
    }
    Ok(by_state)
}
