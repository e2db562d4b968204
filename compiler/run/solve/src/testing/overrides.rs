//! Applies a test's `parameter_overrides` and `initial_conditions`.

use super::assertion::holds;
use crate::probe::extents;
use crate::probe::{Probe, offset, read};
use crate::start::Blocks;
use crate::start::partial_initial_state;
use esmc_driver::Error;
use esmc_model::{Array, Model, Override, Test, Tolerance};
use esmc_plan::Variable;
use esmc_runtime::Instance;
use esmc_source::Diagnostic;

/// The format's default tolerance.
const AGREEMENT: Tolerance = Tolerance { abs: 0.0, rel: 1e-6 };

fn refusal(model: &Model, one: &Override, why: impl ToString) -> Error {
    model.report([Diagnostic::invalid("override", why.to_string()).at(one.span)]).into()
}

pub fn set_parameters(model: &Model, test: &Test, instance: &mut Instance) -> Result<(), Error> {
    let interface = instance.interface().clone();
    let mut inputs = Blocks::new();
    for one in whole_first(&test.parameters) {
        let name = &model.variables[one.variable].name;
        let Some(input) = interface.inputs.iter().position(|input| input.variable.name == *name) else {
            return Err(refusal(model, one, format!("`{name}` is no parameter: an equation or a coupling defines it")));
        };
        let declared = &interface.inputs[input];
        let default = || Ok(declared.default.clone().unwrap_or_else(|| vec![f64::NAN]));
        merge(&mut inputs, input, &declared.variable, one, default).map_err(|why| refusal(model, one, why))?;
    }
    inputs.iter().try_for_each(|(input, values)| instance.set_input_at(esmc_plan::Input::new(*input), values))?;
    Ok(())
}

/// The initial values of states, for an instance that has its parameters.
pub fn initial_values(model: &Model, test: &Test, instance: &mut Instance) -> Result<Blocks, Error> {
    let interface = instance.interface().clone();
    let mut states = Blocks::new();
    for one in whole_first(&test.initial_conditions) {
        let name = &model.variables[one.variable].name;
        let Some(state) = interface.states.iter().position(|state| state.variable.name == *name) else { continue };
        let wholes = states.clone();
        let default =
            || Ok(partial_initial_state(instance, test.time_span[0], &wholes)?[instance.state_range(state)].to_vec());
        merge(&mut states, state, &interface.states[state].variable, one, default)
            .map_err(|why| refusal(model, one, why))?;
    }
    Ok(states)
}

/// An initial value for an observed value sets nothing, so it must agree with what the equations give for the state `u`.
pub fn check_observed(model: &Model, test: &Test, instance: &mut Instance, u: &[f64]) -> Result<(), Error> {
    let interface = instance.interface().clone();
    for one in &test.initial_conditions {
        let name = &model.variables[one.variable].name;
        let at = |why: String| refusal(model, one, why);
        let probe = Probe::find(&interface, name).map_err(|why| at(why.to_string()))?;
        if let Probe::Observed(_) = probe {
            let actual = read(instance, test.time_span[0], u, &[probe])?.remove(0)?;
            let mut given = Blocks::new();
            merge(&mut given, 0, probe.variable(&interface), one, || Ok(actual.clone()))
                .map_err(|why| at(why.to_string()))?;
            if let Some((actual, given)) = actual.iter().zip(&given[0].1).find(|(a, b)| !holds(AGREEMENT, **a, **b)) {
                return Err(at(format!("`{name}` cannot start at {given:?}, since its equation gives {actual:?}")));
            }
        }
    }
    Ok(())
}

/// An override of one cell wins over one of the whole variable, in whatever order they are written.
fn whole_first(overrides: &[Override]) -> impl Iterator<Item = &Override> {
    overrides.iter().filter(|one| one.cell.is_empty()).chain(overrides.iter().filter(|one| !one.cell.is_empty()))
}

/// Adds an override to the block of its variable. Cells that no override names come from `default`.
fn merge(
    blocks: &mut Blocks,
    key: usize,
    variable: &Variable,
    one: &Override,
    default: impl FnOnce() -> Result<Vec<f64>, esmc_runtime::Error>,
) -> Result<(), esmc_runtime::Error> {
    if one.cell.is_empty() {
        blocks.push((key, cells(variable, &one.value)?));
        return Ok(());
    }
    let cell = offset(&variable.name, variable, &one.cell)?;
    let count = extents(variable).iter().product();
    let [value] = one.value.values[..] else {
        return Err(esmc_runtime::Error::Invalid(format!("one cell of `{}` takes one number", variable.name)));
    };
    if !blocks.iter().any(|block| block.0 == key) {
        blocks.push((key, default()?.into_iter().cycle().take(count).collect()));
    }
    blocks.iter_mut().filter(|block| block.0 == key).for_each(|block| block.1[cell] = value);
    Ok(())
}

/// A number or a nested array as all cells of a variable, first index fastest.
pub fn cells(variable: &Variable, array: &Array) -> Result<Vec<f64>, esmc_runtime::Error> {
    let shape = extents(variable);
    if array.shape.is_empty() {
        return Ok(array.values.repeat(shape.iter().product()));
    }
    if array.shape != shape {
        let why = format!("`{}` has the shape {shape:?}, not {:?}", variable.name, array.shape);
        return Err(esmc_runtime::Error::Invalid(why));
    }
    Ok(array.first_index_fastest())
}
