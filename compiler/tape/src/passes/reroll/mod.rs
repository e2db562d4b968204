//! Turns many scalar rules of one structure into one statement with a lane for each.
//!
//! ```text
//! du[0] = k0 * u[0] + s        k[3] = pack [k0, k1, k2]
//! du[2] = k1 * u[2] + s   =>   x[3] = argument u at 0 by [2]
//! du[4] = k2 * u[4] + s        du at 0 by [2] = k[i0] * x[i0] + s
//! ```
//!
//! It starts from scalar outputs of one class that lie at even steps, and from the keys of a status, and follows their
//! operands side by side. What all lanes share stays scalar, and a scalar that something else still needs is read
//! from its lane. Every lane does the operations that its rule did, so no bit changes.

mod classes;
mod lanes;

use crate::{BinaryOp, Def, Entry, Expr, Fold, FoldOp, Node, Output, Rewrite, Tape, Value, View};
use classes::Classes;
use lanes::{Roller, Survey};
use std::collections::{BTreeMap, BTreeSet};

/// Fewer rules than this stay scalar.
const MIN_LANES: usize = 16;
/// How many of the following outputs are tried as the second of a run.
const STEPS_TRIED: usize = 32;

/// Outputs of one class at even steps, by their positions in the entry.
struct Run {
    outputs: Vec<usize>,
    step: i64,
}

/// What is rerolled in one call.
struct Seeds {
    runs: Vec<Run>,
    /// The scalars whose minimum is the status, by class; none if no class is large enough.
    keys: Vec<Vec<Value>>,
}

/// The tape with its repeated scalar rules in lanes, if it has any. Its faults must have been taken.
pub(super) fn reroll(tape: &Tape) -> Option<Tape> {
    let scalars = |entry: &Entry| entry.outputs.iter().filter(|output| tape[output.value].shape.is_empty()).count();
    if tape.entries.iter().all(|entry| scalars(entry) < MIN_LANES) || tape.values().any(|v| tape[v].fault.is_some()) {
        return None;
    }
    let classes = Classes::new(tape);
    let seeds_of = |entry| Seeds { runs: runs(tape, &classes, entry), keys: keys(tape, &classes, entry) };
    let seeds: Vec<Seeds> = tape.entries.iter().map(seeds_of).collect();
    let written =
        tape.entries.iter().zip(&seeds).flat_map(|(entry, seeds)| seeds.runs.iter().map(|run| run.values(entry)));
    let keys = seeds.iter().flat_map(|seeds| &seeds.keys).filter(|keys| keys.len() >= MIN_LANES).cloned();
    let mut roller = Roller::new(tape, Survey::new(tape, written.chain(keys).collect())?);
    let mut values: Vec<Value> = tape.values().collect();
    values.sort_by_key(|value| classes.values[value.index()].depth);
    values.into_iter().for_each(|value| roller.copy(value));
    let rolled =
        |(entry, seeds): (&Entry, &Seeds)| (outputs(&mut roller, entry, &seeds.runs), status(&mut roller, &seeds.keys));
    let rolled: Vec<_> = tape.entries.iter().zip(&seeds).map(rolled).collect();
    let mut result = roller.copier.finish();
    for (entry, (outputs, status)) in result.entries.iter_mut().zip(rolled) {
        (entry.outputs, entry.status) = (outputs, status.or(entry.status));
    }
    Some(result)
}

impl Run {
    fn values(&self, entry: &Entry) -> Vec<Value> {
        self.outputs.iter().map(|&at| entry.outputs[at].value).collect()
    }
}

fn runs(tape: &Tape, classes: &Classes, entry: &Entry) -> Vec<Run> {
    let mut groups: BTreeMap<_, BTreeMap<i64, usize>> = BTreeMap::new();
    for (at, Output { value, port, view }) in entry.outputs.iter().enumerate() {
        if let (true, Some(offset)) = (tape[*value].shape.is_empty(), view.offset.fixed()) {
            groups.entry((*port, classes.values[value.index()].class)).or_default().insert(offset, at);
        }
    }
    let mut found = Vec::new();
    for mut left in groups.into_values() {
        while let Some((first, at)) = left.pop_first() {
            let length = |step: i64| (1..).take_while(|k| left.contains_key(&(first + k * step))).count();
            let steps = left.keys().take(STEPS_TRIED).map(|second| (length(second - first), first - second));
            if let Some((more, back)) = steps.max().filter(|&(more, _)| more + 1 >= MIN_LANES) {
                let others = (1..=more as i64).filter_map(|k| left.remove(&(first - k * back)));
                found.push(Run { outputs: [at].into_iter().chain(others).collect(), step: -back });
            }
        }
    }
    found
}

fn keys(tape: &Tape, classes: &Classes, entry: &Entry) -> Vec<Vec<Value>> {
    let mut groups: BTreeMap<usize, BTreeSet<(i64, Value)>> = BTreeMap::new();
    let is_min = |expr: Expr| matches!(tape[expr], Node::Binary(BinaryOp::Min, ..));
    let Some(&Def::Map(least)) = entry.status.map(|status| &tape[status].def) else { return Vec::new() };
    let operands = tape.postorder_where(&[least], is_min).into_iter().flat_map(|expr| tape[expr].operands());
    for operand in operands.filter(|&operand| !is_min(operand)) {
        match tape[operand] {
            Node::Read(key, ref subs) if subs.is_empty() => {
                let traits = classes.values[key.index()];
                groups.entry(traits.class).or_default().insert((traits.anchor, key));
            }
            _ => return Vec::new(),
        }
    }
    let is_worthwhile = groups.values().any(|keys| keys.len() >= MIN_LANES);
    groups.into_values().filter(|_| is_worthwhile).map(|keys| keys.into_iter().map(|(_, key)| key).collect()).collect()
}

fn outputs(roller: &mut Roller, entry: &Entry, runs: &[Run]) -> Vec<Output> {
    let copied = |output: &Output| Some(Output { value: roller.copier.value(output.value), ..output.clone() });
    let mut outputs: Vec<Option<Output>> = entry.outputs.iter().map(copied).collect();
    for run in runs {
        run.outputs.iter().for_each(|&at| outputs[at] = None);
        let first = &entry.outputs[run.outputs[0]];
        let values = run.values(entry);
        let view = View { offset: first.view.offset.clone(), strides: vec![run.step.into()] };
        let cell = roller.cells(&values);
        outputs[run.outputs[0]] =
            Some(Output { value: roller.define(&values, Def::Map(cell)), port: first.port, view });
    }
    outputs.into_iter().flatten().collect()
}

fn status(roller: &mut Roller, keys: &[Vec<Value>]) -> Option<Value> {
    let rule = roller.copier.from[*keys.first()?.first()?].rule;
    let mut terms = Vec::new();
    for keys in keys {
        if keys.len() < MIN_LANES {
            let copier = roller.copier();
            terms.extend(keys.iter().map(|&key| copier.to.read(copier.value(key), &[])));
            continue;
        }
        let term = roller.cells(keys);
        let tape = &mut roller.copier.to;
        let bounds = smallvec::smallvec![(tape.int(0), tape.int(keys.len() as i64))];
        let filter = tape.bool(true);
        terms.push(tape.fold(Fold { op: FoldOp::Min, level: 0, bounds, filter, term }));
    }
    let tape = &mut roller.copier.to;
    let least = terms.into_iter().reduce(|a, b| tape.binary(BinaryOp::Min, a, b))?;
    Some(tape.define(rule, &[], Def::Map(least)))
}
