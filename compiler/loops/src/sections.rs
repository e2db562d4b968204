//! Divides the statements among the sections that the runtime runs: const, segment, each call, and observing.
//!
//! What a hot call needs and does not change on every call is computed once and kept. Everything else is computed
//! by each call that needs it.

use esmc_tape::{Cadence, Def, Tape, Value};
use rustc_hash::FxHashSet;

/// Statements that run together.
pub struct Section {
    /// The stem of its functions' names.
    pub name: String,
    /// What it computes, in order.
    pub members: Vec<Value>,
    /// The members that must reach memory, for the host or for another section.
    pub results: FxHashSet<Value>,
    /// Whether its code is worth tuning.
    pub hot: bool,
}

/// All sections of a tape.
pub struct Sections {
    pub constant: Section,
    pub segment: Section,
    pub entries: Vec<Section>,
    pub observe: Section,
}

/// Divides a tape, whose outputs, statuses and observed values each become a statement of their own.
pub fn divide(tape: &mut Tape) -> Sections {
    let hot = tape.needed_by(tape.entries.iter().filter(|entry| entry.hot).flat_map(|entry| entry.roots()));
    let is_early = |value: &Value| tape[*value].cadence < Cadence::Continuous && !tape[*value].def.is_given();
    let early: FxHashSet<Value> = tape.values().filter(|value| hot[value.index()]).filter(is_early).collect();
    copy_results(tape);

    let tape = &*tape;
    let mut wanted = FxHashSet::default();
    let call = |k: usize, kept: &FxHashSet<Value>, wanted: &mut FxHashSet<Value>| {
        let name = tape.interface.entries[k].call.to_string();
        let entry = &tape.entries[k];
        let results = entry.roots().collect();
        let members = gather(tape, &results, |value| !kept.contains(&value), wanted);
        Section { name, members, results, hot: entry.hot }
    };
    let hot_call = |k: usize| tape.entries[k].hot.then(|| call(k, &early, &mut wanted));
    let hot_calls: Vec<Option<Section>> = (0..tape.entries.len()).map(hot_call).collect();
    let [segment, constant] = [("segment", Cadence::Segment), ("const", Cadence::Const)].map(|(name, cadence)| {
        let is_own = |value: Value| tape[value].cadence == cadence;
        let results: FxHashSet<Value> = wanted.iter().copied().filter(|&value| is_own(value)).collect();
        let members = gather(tape, &results, is_own, &mut wanted);
        Section { name: name.to_owned(), members, results, hot: cadence == Cadence::Segment }
    });

    // The other sections use what is kept anyway, and make nothing more be kept.
    let kept = wanted.clone();
    let or_cold = |(k, hot): (usize, Option<Section>)| hot.unwrap_or_else(|| call(k, &kept, &mut wanted));
    let entries = hot_calls.into_iter().enumerate().map(or_cold).collect();
    let results = tape.observed.iter().flat_map(|observed| observed.roots()).collect();
    let members = gather(tape, &results, |value| !kept.contains(&value), &mut wanted);
    let observe = Section { name: "observe".to_owned(), members, results, hot: false };
    Sections { constant, segment, entries, observe }
}

/// A copy lies where the host wants it and nothing reads it. Fusion takes the copying out again.
fn copy_results(tape: &mut Tape) {
    let mut entries = std::mem::take(&mut tape.entries);
    let mut observed = std::mem::take(&mut tape.observed);
    let of_calls = entries
        .iter_mut()
        .flat_map(|entry| entry.outputs.iter_mut().map(|output| &mut output.value).chain(&mut entry.status));
    let of_observed = observed.iter_mut().flat_map(|one| [&mut one.value].into_iter().chain(&mut one.status));
    for value in of_calls.chain(of_observed) {
        let rule = tape[*value].rule;
        let shape = tape[*value].shape.clone();
        let def = tape[*value].def.clone();
        let is_costly_to_copy = matches!(def, Def::Pack(_) | Def::Scatter { .. });
        let axes = tape.axes(&shape);
        let def = if is_costly_to_copy { def } else { Def::Map(tape.read(*value, &axes)) };
        *value = tape.define(rule, &shape, def);
    }
    tape.entries = entries;
    tape.observed = observed;
}

/// The computed values that lead to `results` and that `is_own` accepts. The others are added to `wanted`.
fn gather(
    tape: &Tape,
    results: &FxHashSet<Value>,
    is_own: impl Fn(Value) -> bool,
    wanted: &mut FxHashSet<Value>,
) -> Vec<Value> {
    let mut members = results.clone();
    let mut stack = Vec::from_iter(results.iter().copied());
    while let Some(value) = stack.pop() {
        for operand in tape.operands_of(value).into_iter().filter(|&operand| !tape[operand].def.is_given()) {
            if !is_own(operand) {
                wanted.insert(operand);
            } else if members.insert(operand) {
                stack.push(operand);
            }
        }
    }
    let mut members = Vec::from_iter(members);
    members.sort_unstable();
    members
}
