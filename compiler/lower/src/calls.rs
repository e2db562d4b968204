//! Asks for all that a host sees: the inputs, the state, the observed values, and the calls `initial` and `rhs`.
//!
//! Every rule is lowered even after one is refused, so that all refusals are reported at once. The [`Lowerer`] reports
//! each as it arises, and whatever reads a refused variable fails without another.

use crate::analysis::System;
use crate::analysis::equations::Role;
use crate::build::interface::{declaration, in_binary64};
use crate::demand::Lowerer;
use crate::place::Moment;
use crate::refusal::{Lowered, every};
use crate::shape::lift_states;
use esmc_model::VarId;
use esmc_tape::{Tape, Value};

pub fn lower_calls(system: &System, lowerer: &mut Lowerer) -> Lowered<()> {
    let states = system.equations.with_role(Role::State);
    lift_states(&mut lowerer.shapes());
    declare_parameters(system, lowerer);
    let ports = lowerer.lay_out_states(&states)?;
    lower_equations(system, lowerer);

    let observed = offer_observed(system, lowerer);
    let rates = every(states.iter().map(|&state| lowerer.rate(state, Moment::Now)));
    let rates = rates.map(|rates| all_in_binary64(lowerer.tape(), rates));
    let initial = every(states.iter().map(|&state| lowerer.initial(state)));
    let initial = initial.map(|initial| all_in_binary64(lowerer.tape(), initial));

    observed?;
    ports.add_initial(lowerer.tape(), &initial?);
    ports.add_rhs(lowerer.tape(), &rates?);
    Ok(())
}

/// Every parameter is an input, whether or not anything reads it.
fn declare_parameters(system: &System, lowerer: &mut Lowerer) {
    for parameter in system.equations.with_role(Role::Parameter) {
        let _ = lowerer.value(parameter, Moment::Now);
    }
}

/// The statements follow the order of the equations, as far as their reads of one another allow.
fn lower_equations(system: &System, lowerer: &mut Lowerer) {
    for variable in system.equations.defined_in_order() {
        let _ = match system.equations[variable].role {
            Role::State => lowerer.rate(variable, Moment::Now),
            _ if system.keys.variable_width(variable) > 1 => lowerer.key_part(variable, 0),
            _ => lowerer.value(variable, Moment::Now),
        };
    }
}

/// A host may ask for any observed variable that holds numbers, and not keys of several parts.
fn offer_observed(system: &System, lowerer: &mut Lowerer) -> Lowered<()> {
    let is_offered = |&variable: &VarId| {
        matches!(system.equations[variable].role, Role::Observed | Role::Members { .. })
            && system.keys.variable_width(variable) == 1
    };
    let offer = |variable: VarId| {
        let value = lowerer.value(variable, Moment::Now)?;
        let declared = declaration(system.model, variable, &lowerer.shapes().of_variable(variable));
        let value = in_binary64(lowerer.tape(), value);
        lowerer.tape().add_observed(declared, value);
        Ok(())
    };
    every(system.model.variables.ids().filter(is_offered).map(offer)).map(drop)
}

fn all_in_binary64(tape: &mut Tape, values: Vec<Value>) -> Vec<Value> {
    values.into_iter().map(|value| in_binary64(tape, value)).collect()
}
