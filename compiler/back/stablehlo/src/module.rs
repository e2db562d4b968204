//! Chooses the functions of the module, and refuses what StableHLO cannot express.

use crate::attributes::attributes;
use crate::function::Function;
use crate::prepare::{clips, prepare};
use esmc_source::Diagnostic;
use esmc_tape::{Call, Entry, Tape};

const CODE: &str = "not_in_stablehlo";

/// The module of a model that has been through the fault pass.
///
/// It has `rhs` (also as `main`), `defaults`, `initial` if that can be expressed, and `jvp` and `vjp` if the tape has.
pub fn emit(tape: &Tape) -> Result<String, Vec<Diagnostic>> {
    let refuse = |message: String| Err(vec![Diagnostic::unsupported(CODE, message)]);
    if tape.entry(Call::Rhs).is_none() {
        return refuse("only a model's right-hand side can be emitted as StableHLO, and this has none".to_owned());
    }
    if let Some(size) = tape.interface.sizes.first() {
        return refuse(format!("StableHLO needs fixed shapes, and `{}` is given at run time", size.name));
    }
    let tape = &prepare(tape);
    let mut functions = String::new();
    for call in [Call::Rhs, Call::Jvp, Call::Vjp, Call::Initial] {
        let Some((signature, entry)) = tape.entry(call.clone()) else { continue };
        let refusals = refusals(tape, entry);
        if refusals.is_empty() {
            let function = Function::of_call(tape, signature, entry);
            if call == Call::Rhs {
                functions += &function.alias(call.name()).text("main");
            }
            functions += &function.text(call.name());
        } else if call == Call::Initial {
            functions += "  // There is no @initial, since the initial state needs geometry.\n";
        } else {
            return Err(refusals);
        }
    }
    functions += &Function::defaults(&tape.interface).text("defaults");
    Ok(format!("module attributes {{\n  {}\n}} {{\n{functions}}}\n", attributes(&tape.interface)))
}

fn refusals(tape: &Tape, entry: &Entry) -> Vec<Diagnostic> {
    let needed = tape.needed_by(entry.roots());
    let mut rules: Vec<_> = tape
        .values()
        .filter(|value| needed[value.index()])
        .filter(|&value| clips(tape, value))
        .map(|value| tape[value].rule)
        .collect();
    rules.sort_unstable();
    rules.dedup();
    let refusal = |rule: &esmc_tape::RuleDecl| {
        let place = if rule.place.is_empty() { String::new() } else { format!(" at {}", rule.place) };
        Diagnostic::unsupported(
            CODE,
            format!("the rule `{}`{place} clips polygons that depend on an input or the state", rule.name),
        )
        .advise("StableHLO cannot clip: make the vertices constants, or make the overlaps a parameter")
    };
    rules.iter().map(|rule| refusal(&tape.rules[rule.index()])).collect()
}
