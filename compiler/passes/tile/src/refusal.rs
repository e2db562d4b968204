//! The diagnostics of these passes.

use esmc_source::Diagnostic;
use esmc_tape::{Rule, Tape};

const CODE: &str = "tile";

/// The host asks for something that makes no sense.
pub fn invalid(message: String) -> Diagnostic {
    Diagnostic::invalid(CODE, message)
}

/// The model cannot be resized as the host asks.
pub fn unsupported(message: String) -> Diagnostic {
    Diagnostic::unsupported(CODE, message)
}

/// The same because of one rule, which does `what`.
pub fn of_rule(tape: &Tape, rule: Rule, what: &str) -> Diagnostic {
    let rule = &tape.rules[rule.index()];
    let finding = unsupported(format!("`{}` {what}", rule.name));
    if rule.place.is_empty() { finding } else { finding.note(format!("the rule is at {}", rule.place)) }
}
