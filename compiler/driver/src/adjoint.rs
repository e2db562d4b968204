//! Gives a model's tape the calls that the adjoint of a run needs.

use crate::{Error, Log, Lowered, passes};
use esmc_derive::{Jumps, Pullback, Watched, Wrt, add_jumps, add_pullback, in_a_row};
use esmc_plan::{Call, Input, Trigger};
use esmc_tape::{Tape, Value, View};
use std::collections::HashMap;

/// The calls that take weights back through the rates.
#[derive(Clone, Debug)]
pub struct RatesAdjoint {
    /// By the state.
    pub states: Pullback,
    /// By the inputs.
    pub inputs: Pullback,
    /// For the jumps whose times those decide.
    pub jumps: Option<Jumps>,
}

/// The calls that take weights back through all else in a run.
#[derive(Clone, Debug)]
pub struct RunAdjoint {
    /// Of the initial state, by the inputs.
    pub initial: Pullback,
    /// Of the observed values that are recorded, one after another.
    pub recorded: Pullback,
    /// Of each observed value that an event assigns, by its name.
    pub assigned: HashMap<String, Pullback>,
    /// For the times of the events.
    pub triggers: Option<Jumps>,
}

impl Lowered {
    /// Adds the calls for the rates. `inputs` are those whose gradient is wanted, in order.
    pub fn add_rates_adjoint(&mut self, inputs: &[Input]) -> Result<RatesAdjoint, Error> {
        passes::pullbacks(&mut self.tape, &mut Log::default(), |tape| {
            let rates = weighted_outputs(tape, &Call::Rhs);
            Ok(RatesAdjoint {
                states: add_pullback(tape, Call::Vjp, &rates, Wrt { states: true, inputs: &[], time: false })?,
                inputs: add_pullback(tape, Call::InputVjp, &rates, Wrt { states: false, inputs, time: false })?,
                jumps: add_jumps(tape, Watched::Rates, inputs)?,
            })
        })
    }

    /// Adds the others. `recorded` are positions among the observed values.
    pub fn add_run_adjoint(&mut self, inputs: &[Input], recorded: &[usize]) -> Result<RunAdjoint, Error> {
        passes::pullbacks(&mut self.tape, &mut Log::default(), |tape| {
            let named = |name: &str| Call::Other(format!("pullback_of_{name}"));
            let all = Wrt { states: true, inputs, time: true };
            let initial = weighted_outputs(tape, &Call::Initial);
            let recorded = in_a_row(tape, recorded.iter().map(|&position| tape.observed[position].value));

            let names = tape.interface.observed.iter().map(|variable| variable.name.clone());
            let values: HashMap<String, Value> = names.zip(tape.observed.iter().map(|one| one.value)).collect();
            let mut assigned = HashMap::new();
            let [mut conditions, mut roots] = [Vec::new(), Vec::new()];
            for event in tape.interface.events.clone() {
                for assignment in event.saves.into_iter().chain(event.assignments) {
                    if !assigned.contains_key(&assignment.value) {
                        let value = in_a_row(tape, [values[&assignment.value]]);
                        let pullback = add_pullback(tape, named(&assigned.len().to_string()), &value, all)?;
                        assigned.insert(assignment.value, pullback);
                    }
                }
                match &event.trigger {
                    Trigger::Condition { value, .. } => conditions.push(values[value]),
                    Trigger::Crossing { values: names, .. } => roots.extend(names.iter().map(|name| values[name])),
                    Trigger::Schedule(_) => {}
                }
            }
            Ok(RunAdjoint {
                initial: add_pullback(tape, named("initial"), &initial, Wrt { states: false, time: false, inputs })?,
                recorded: add_pullback(tape, named("recorded"), &recorded, Wrt { time: false, ..all })?,
                triggers: add_jumps(tape, Watched::Triggers { conditions: &conditions, roots: &roots }, inputs)?,
                assigned,
            })
        })
    }
}

/// What a call with one result writes, each with its place there.
pub(crate) fn weighted_outputs(tape: &Tape, call: &Call) -> Vec<(Value, View)> {
    let (_, entry) = tape.entry(call.clone()).expect("the tape has the call");
    entry.outputs.iter().map(|output| (output.value, output.view.clone())).collect()
}

/// Adds the gradient of the rates by some inputs, only so that its signals are watched. Steps then end at a pulse whose
/// height is 0, which changes no rate but does change the gradient.
pub(crate) fn add_slopes_to_watch(tape: &mut Tape, inputs: &[Input]) -> Result<(), Vec<esmc_derive::Refusal>> {
    let rates = weighted_outputs(tape, &Call::Rhs);
    add_pullback(tape, Call::InputVjp, &rates, Wrt { states: false, inputs, time: false }).map(drop)
}
