//! Divides the statements among the sections that the runtime runs: const, segment, each call, and observing.
//!
//! What a hot call needs and does not change on every call is computed once and kept. Everything else is computed
//! by each call that needs it.

use esmc_tape::{Cadence, Call, Def, Tape, Value};
use rustc_hash::FxHashSet;

/// When a section runs.
#[derive(Clone)]
pub enum Occasion {
    /// After a parameter or a size has changed.
    Const,
    /// After a forcing has changed.
    Segment,
    /// On every call of one kind.
    Call(Call),
    /// When the host asks for observed values.
    Observe,
}

impl Occasion {
    /// Its name in a report, and the stem of its functions' names.
    pub fn name(&self) -> &str {
        match self {
            Occasion::Const => "const",
            Occasion::Segment => "segment",
            Occasion::Call(call) => call.name(),
            Occasion::Observe => "observe",
        }
    }
}

/// Statements that run together.
#[derive(Clone)]
pub struct Section {
    pub occasion: Occasion,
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
    let early = early_values(tape);
    copy_results(tape);
    let mut divider = Divider { tape, wanted: FxHashSet::default() };

    // The hot calls decide what is kept: the early values that they read. The segment may add const ones.
    let hot_call = |entry: usize| tape.entries[entry].hot.then(|| divider.call(entry, &early));
    let hot_calls: Vec<Option<Section>> = (0..tape.entries.len()).map(hot_call).collect();
    let segment = divider.early(Occasion::Segment, Cadence::Segment);
    let constant = divider.early(Occasion::Const, Cadence::Const);

    // The other sections use what is kept anyway, and make nothing more be kept.
    let kept = divider.wanted.clone();
    let or_cold = |(entry, hot): (usize, Option<Section>)| hot.unwrap_or_else(|| divider.call(entry, &kept));
    let entries = hot_calls.into_iter().enumerate().map(or_cold).collect();
    Sections { constant, segment, entries, observe: divider.observe(&kept) }
}

/// The computed values that a hot call needs and that do not change on every call.
fn early_values(tape: &Tape) -> FxHashSet<Value> {
    let hot = tape.needed_by_hot_calls();
    let is_early = |value: &Value| tape[*value].cadence < Cadence::Continuous && !tape[*value].def.is_given();
    tape.values().filter(|value| hot[value.index()]).filter(is_early).collect()
}

/// A copy lies where the host wants it and nothing reads it. Fusion takes the copying out again.
fn copy_results(tape: &mut Tape) {
    let read: FxHashSet<Value> = tape.live_values().into_iter().flat_map(|value| tape.operands_of(value)).collect();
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
        let is_costly_to_copy = match def {
            Def::Pack(_) | Def::Scatter { .. } => true,
            Def::Sweep { .. } => !read.contains(value),
            _ => false,
        };
        let axes = tape.axes(&shape);
        let def = if is_costly_to_copy { def } else { Def::Map(tape.read(*value, &axes)) };
        *value = tape.define(rule, &shape, def);
    }
    tape.entries = entries;
    tape.observed = observed;
}

struct Divider<'a> {
    tape: &'a Tape,
    /// The values that the sections so far read and leave to another.
    wanted: FxHashSet<Value>,
}

impl Divider<'_> {
    /// The section of a call, which computes all that it needs but what is `kept`.
    fn call(&mut self, entry: usize, kept: &FxHashSet<Value>) -> Section {
        let occasion = Occasion::Call(self.tape.interface.entries[entry].call.clone());
        let entry = &self.tape.entries[entry];
        let results = entry.roots().collect();
        let members = self.gather(&results, |value| !kept.contains(&value));
        Section { occasion, members, results, hot: entry.hot }
    }

    /// The section that computes the wanted values of one cadence.
    fn early(&mut self, occasion: Occasion, cadence: Cadence) -> Section {
        let tape = self.tape;
        let is_own = |value: Value| tape[value].cadence == cadence;
        let results = self.wanted.iter().copied().filter(|&value| is_own(value)).collect();
        let members = self.gather(&results, is_own);
        Section { occasion, members, results, hot: cadence == Cadence::Segment }
    }

    fn observe(&mut self, kept: &FxHashSet<Value>) -> Section {
        let results = self.tape.observed.iter().flat_map(|observed| observed.roots()).collect();
        let members = self.gather(&results, |value| !kept.contains(&value));
        Section { occasion: Occasion::Observe, members, results, hot: false }
    }

    /// The computed values that lead to `results` and that `is_own` accepts. The others become wanted.
    fn gather(&mut self, results: &FxHashSet<Value>, is_own: impl Fn(Value) -> bool) -> Vec<Value> {
        let tape = self.tape;
        let mut members = results.clone();
        let mut stack = Vec::from_iter(results.iter().copied());
        while let Some(value) = stack.pop() {
            for operand in tape.operands_of(value).into_iter().filter(|&operand| !tape[operand].def.is_given()) {
                if !is_own(operand) {
                    self.wanted.insert(operand);
                } else if members.insert(operand) {
                    stack.push(operand);
                }
            }
        }
        let mut members = Vec::from_iter(members);
        members.sort_unstable();
        members
    }
}
