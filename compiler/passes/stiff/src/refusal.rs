//! Why a model gets no integrator.

use esmc_tape::{Rule, Tape};

/// Something that a lane cannot hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// What, with the name of the rule if one is the cause.
    pub message: String,
    /// That rule's `file:line:column`, or nothing.
    pub place: String,
}

impl Refusal {
    pub(crate) fn of_model(message: String) -> Self {
        Refusal { message, place: String::new() }
    }

    pub(crate) fn of_rule(tape: &Tape, rule: Rule, what: &str) -> Self {
        let rule = &tape.rules[rule.index()];
        Refusal { message: format!("`{}` {what}", rule.name), place: rule.place.clone() }
    }
}
