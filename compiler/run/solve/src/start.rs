//! The state at the start of a run.

use esmc_model::Model;
use esmc_plan::{Input, Origin};
use esmc_runtime::{Error, Instance};
use esmc_source::Diagnostic;

/// All cells of some states, each with its position in the interface.
pub type Blocks = Vec<(usize, Vec<f64>)>;

/// The state at time `t`, with `given` in place of the document's values. Initial conditions that read a given state
/// follow it.
pub fn initial_state(
    model: &Model,
    instance: &mut Instance,
    t: f64,
    given: &Blocks,
) -> Result<Vec<f64>, esmc_driver::Error> {
    require_initial(model, instance, given, |name| format!("pass `--set {name}=VALUE`"))?;
    Ok(partial_initial_state(instance, t, given)?)
}

/// Points at each state that has no initial value. `remedy` says how this caller's user could give one to a state.
pub(crate) fn require_initial(
    model: &Model,
    instance: &Instance,
    given: &Blocks,
    remedy: impl Fn(&str) -> String,
) -> Result<(), esmc_driver::Error> {
    let states = instance.interface().states.iter().zip(are_given(instance, given));
    let lacking = states.filter(|(state, is_given)| !state.has_initial && !is_given);
    let finding = |name: &str| {
        let finding =
            Diagnostic::invalid("missing_initial_value", format!("the model gives no initial value for `{name}`"));
        let declaration = model.variable_named(name).map(|state| model.variables[state].span);
        declaration
            .into_iter()
            .fold(finding, Diagnostic::at)
            .advise(format!("give it a `default`, or {}", remedy(name)))
    };
    let report = model.report(lacking.map(|(state, _)| finding(&state.variable.name)));
    if report.diagnostics.is_empty() { Ok(()) } else { Err(report.into()) }
}

/// As [`initial_state`], with NaN for a state that has no value.
pub(crate) fn partial_initial_state(instance: &mut Instance, t: f64, given: &Blocks) -> Result<Vec<f64>, Error> {
    let mut u = esmc_runtime::zeros(instance.state_count())?;
    if are_given(instance, given).contains(&false) {
        set_start_inputs(instance, t, given)?;
        instance.partial_initial_state(&mut u)?;
    }
    given.iter().for_each(|(state, values)| u[instance.state_range(*state)].copy_from_slice(values));
    Ok(u)
}

/// Tells the initial conditions that read the time, or other initial values, what those are.
fn set_start_inputs(instance: &mut Instance, t: f64, given: &Blocks) -> Result<(), Error> {
    let interface = instance.interface().clone();
    for (position, declared) in interface.inputs.iter().enumerate() {
        let input = Input::new(position);
        match &declared.variable.origin {
            Origin::StartTime => instance.fill_input(input, t)?,
            Origin::StartValue(name) => {
                let state = instance.find_state(name)?;
                match given.iter().rfind(|block| block.0 == state) {
                    Some((_, values)) => instance.set_input_at(input, values)?,
                    // What an earlier start was given must not reach this one.
                    None => instance.fill_input(input, f64::NAN)?,
                }
            }
            Origin::Declared | Origin::Added => {}
        }
    }
    Ok(())
}

fn are_given(instance: &Instance, given: &Blocks) -> Vec<bool> {
    let mut is_given = vec![false; instance.interface().states.len()];
    given.iter().for_each(|&(state, _)| is_given[state] = true);
    is_given
}
