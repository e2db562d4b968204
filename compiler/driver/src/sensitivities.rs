//! Gives a model's tape its forward sensitivities, unless they would miss a jump.

use crate::{Error, Log, Lowered, passes};
use esmc_plan::Input;
use esmc_source::Diagnostic;

impl Lowered {
    /// Adds the derivative of each state and observed value by each of some scalar parameters.
    pub fn add_sensitivities(&mut self, inputs: &[Input]) -> Result<(), Error> {
        let tape = &mut self.tape;
        if let Some(event) = tape.interface.events.first() {
            return Err(no_sensitivities(format!("through the event or update `{}`", event.name)).into());
        }
        let mut in_order = inputs.to_vec();
        in_order.sort_unstable();
        let causes = esmc_derive::jump_causes(tape, &in_order);
        if let Some(rule) = causes.of_state {
            let name = &tape.rules[rule.index()].name;
            return Err(
                no_sensitivities(format!("through `{name}`, which jumps at a time that the state decides")).into()
            );
        }
        if let Some(input) = causes.inputs.first() {
            let name = &tape.interface.inputs[input.index()].variable.name;
            return Err(no_sensitivities(format!("by `{name}`, which decides when a rate jumps")).into());
        }
        passes::pullbacks(tape, &mut Log::default(), |tape| esmc_derive::add_sensitivities(tape, inputs))
    }
}

/// The refusal of forward sensitivities. `which` goes on from those words.
pub fn no_sensitivities(which: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::unsupported("gradient", format!("there are no forward sensitivities {which}"))
        .advise("`esmc gradient` can take these derivatives, for one result at a time")
}
