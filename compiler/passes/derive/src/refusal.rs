//! Why a model cannot be differentiated.

use esmc_tape::{Rule, Tape};
use std::fmt;

/// A rule that has no derivative.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The rule's name.
    pub rule: String,
    /// `file:line:column`, or nothing.
    pub place: String,
    /// Why.
    pub reason: String,
}

impl Refusal {
    pub(crate) fn new(tape: &Tape, rule: Rule, reason: &str) -> Self {
        let rule = &tape.rules[rule.index()];
        Refusal { rule: rule.name.clone(), place: rule.place.clone(), reason: reason.to_owned() }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot differentiate `{}`: {}", self.rule, self.reason)
    }
}

impl std::error::Error for Refusal {}
