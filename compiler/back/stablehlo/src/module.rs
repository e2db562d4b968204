//! Chooses the functions of the module, and refuses what StableHLO cannot express.

use crate::attributes::attributes;
use crate::function::Function;
use crate::prepare::{clips, prepare};
use crate::tables::Tables;
use esmc_source::Diagnostic;
use esmc_tape::{Call, Entry, Tape};

const CODE: &str = "not_in_stablehlo";

/// The module of a model that has been through the fault pass.
///
/// It has `rhs` (also as `main`), `defaults`, `initial` if that can be expressed, and `jvp` and `vjp` if the tape has.
/// What follows from the inputs alone comes from `tables`, which a host may call once for `rhs_with_tables` and its like.
/// Only whole statements become tables, so the tape should have had its constant parts hoisted.
pub fn emit(tape: &Tape) -> Result<String, Vec<Diagnostic>> {
    let refuse = |message: String| Err(vec![Diagnostic::unsupported(CODE, message)]);
    if tape.entry(Call::Rhs).is_none() {
        return refuse("only a model's right-hand side can be emitted as StableHLO, and this has none".to_owned());
    }
    if let Some(size) = tape.interface.sizes.first() {
        return refuse(format!("StableHLO needs fixed shapes, and `{}` is given at run time", size.name));
    }
    let tape = &prepare(tape);
    let calls: Vec<_> = [Call::Rhs, Call::Jvp, Call::Vjp].into_iter().filter_map(|call| tape.entry(call)).collect();
    if let Some(refused) = calls.iter().map(|(_, entry)| refusals(tape, entry)).find(|refused| !refused.is_empty()) {
        return Err(refused);
    }

    let tables = Tables::of(tape, &calls.iter().map(|&(_, entry)| entry).collect::<Vec<_>>());
    let mut functions = String::new();
    for (signature, entry) in calls {
        let name = signature.call.name();
        // A host may lift one function out of the module, so none but `main` calls another.
        let whole = Function::of_call(tape, signature, entry, &Tables::default());
        if signature.call == Call::Rhs {
            functions += &whole.alias(name).text("main");
        }
        functions += &whole.text(name);
        functions += &Function::of_call(tape, signature, entry, &tables).text(&format!("{name}_with_tables"));
    }
    functions += &Function::of_tables(tape, &tables).text("tables");
    match tape.entry(Call::Initial) {
        Some((signature, entry)) if refusals(tape, entry).is_empty() => {
            functions += &Function::of_call(tape, signature, entry, &Tables::default()).text("initial");
        }
        Some(_) => functions += "  // There is no @initial, since the initial state needs geometry.\n",
        None => {}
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
