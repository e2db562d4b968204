//! The call that is differentiated.

use crate::refusal::Refusal;
use esmc_tape::{Call, Def, Entry, Output, Port, Rule, Signature, Tape, Value};

/// The call `rhs(t, u) -> du`.
pub(crate) struct Rhs {
    pub t: Port,
    pub u: Port,
    pub du: Port,
    pub entry: Entry,
    /// The rule of statements that belong to no equation.
    pub rule: Rule,
}

impl Rhs {
    pub fn find(tape: &mut Tape) -> Result<Rhs, Refusal> {
        let rule = tape.rule("derivatives", "");
        if let Some((signature, entry)) = tape.entry(Call::Rhs)
            && let [t, u] = signature.arguments[..]
            && let [du] = signature.results[..]
        {
            return Ok(Rhs { t, u, du, entry: entry.clone(), rule });
        }
        let reason = "it is not `rhs(t, u) -> du`".to_owned();
        Err(Refusal { rule: Call::Rhs.to_string(), place: String::new(), reason })
    }

    /// The values that make up `du`.
    pub fn outputs(&self) -> Vec<Value> {
        self.entry.outputs.iter().map(|output| output.value).collect()
    }

    /// The values that `du` needs and whose definitions `chosen` accepts.
    pub fn given(&self, tape: &Tape, chosen: impl Fn(&Def) -> bool) -> Vec<Value> {
        let needed = tape.needed_by(self.outputs());
        tape.values().filter(|&value| needed[value.index()] && chosen(&tape[value].def)).collect()
    }

    /// The views of a port that `du` needs.
    pub fn arguments(&self, tape: &Tape, port: Port) -> Vec<Value> {
        self.given(tape, |def| matches!(def, Def::Argument(of, _) if *of == port))
    }

    /// Adds `call(t, u, argument) -> result`, which has the status of `rhs` and so faults where that does.
    pub fn add_call(&self, tape: &mut Tape, call: Call, argument: Port, result: Port, outputs: Vec<Output>) {
        let signature = Signature { call, arguments: vec![self.t, self.u, argument], results: vec![result] };
        tape.add_entry(signature, Entry { outputs, ..self.entry.clone() });
    }
}
