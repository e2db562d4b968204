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
//!
//! It leaves alone a class of fewer than 16 rules, and a whole tape whose lanes tangle or that still has faults.

mod classes;
mod lanes;

use crate::{BinaryOp, Def, Entry, Expr, Fold, FoldOp, Node, Output, Rewrite, Tape, Value, View};
use classes::Classes;
use lanes::{Roller, Survey};
use std::cmp::Reverse;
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

/// What one call writes and reports, in the new tape.
struct Results {
    outputs: Vec<Output>,
    /// None if the status is the copy of the old one.
    status: Option<Value>,
}

/// The tape with its repeated scalar rules in lanes, if it has any. Its faults must have been taken.
pub(super) fn reroll(tape: &Tape) -> Option<Tape> {
    if !may_have_lanes(tape) {
        return None;
    }

    // Find the rows of scalars to start from, and follow them down to the rows that they read.
    let classes = Classes::new(tape);
    let seeds_of = |entry| Seeds { runs: runs(tape, &classes, entry), keys: keys(tape, &classes, entry) };
    let seeds: Vec<Seeds> = tape.entries.iter().map(seeds_of).collect();
    let survey = Survey::new(tape, first_rows(tape, &seeds))?;

    // Copy by depth and not in the tape's order: a row is made when its first scalar is met, and needs the operands of
    // all its lanes by then.
    let mut roller = Roller::new(tape, survey);
    let mut by_depth: Vec<Value> = tape.values().collect();
    by_depth.sort_by_key(|value| classes.values[value.index()].depth);
    for value in by_depth {
        roller.copy(value);
    }

    // Let each call write its rows whole, and take its status from them.
    let results_of = |(entry, seeds): (&Entry, &Seeds)| Results {
        outputs: outputs(&mut roller, entry, &seeds.runs),
        status: status(&mut roller, &seeds.keys),
    };
    let results: Vec<Results> = tape.entries.iter().zip(&seeds).map(results_of).collect();
    let mut in_lanes = roller.copier.finish();
    for (entry, Results { outputs, status }) in in_lanes.entries.iter_mut().zip(results) {
        entry.outputs = outputs;
        entry.status = status.or(entry.status);
    }
    Some(in_lanes)
}

/// A quick test, which spares a gridded model the sorting into classes.
fn may_have_lanes(tape: &Tape) -> bool {
    let scalars = |entry: &Entry| entry.outputs.iter().filter(|output| tape[output.value].shape.is_empty()).count();
    tape.entries.iter().any(|entry| scalars(entry) >= MIN_LANES)
        && tape.values().all(|value| tape[value].fault.is_none())
}

/// The rows that the calls write, and then the rows of keys.
fn first_rows(tape: &Tape, seeds: &[Seeds]) -> Vec<Vec<Value>> {
    let written =
        tape.entries.iter().zip(seeds).flat_map(|(entry, seeds)| seeds.runs.iter().map(|run| run.values(entry)));
    let keys = seeds.iter().flat_map(|seeds| &seeds.keys).filter(|keys| keys.len() >= MIN_LANES).cloned();
    written.chain(keys).collect()
}

impl Run {
    fn values(&self, entry: &Entry) -> Vec<Value> {
        self.outputs.iter().map(|&at| entry.outputs[at].value).collect()
    }
}

/// The runs among the scalar outputs of a call.
fn runs(tape: &Tape, classes: &Classes, entry: &Entry) -> Vec<Run> {
    let mut by_port_and_class: BTreeMap<_, BTreeMap<i64, usize>> = BTreeMap::new();
    for (position, Output { value, port, view }) in entry.outputs.iter().enumerate() {
        if tape[*value].shape.is_empty()
            && let Some(offset) = view.offset.fixed()
        {
            let class = classes.values[value.index()].class;
            by_port_and_class.entry((*port, class)).or_default().insert(offset, position);
        }
    }
    by_port_and_class.into_values().flat_map(runs_among).collect()
}

/// Takes the longest run from the first output that is left, until none is. `left` has the position at each offset.
fn runs_among(mut left: BTreeMap<i64, usize>) -> Vec<Run> {
    let mut found = Vec::new();
    while let Some((first, position)) = left.pop_first() {
        let followers = |step: i64| (1..).take_while(|k| left.contains_key(&(first + k * step))).count();
        let steps = left.keys().take(STEPS_TRIED).map(|second| second - first);
        // Of equally long runs, the one with the shortest step.
        let best = steps.map(|step| (followers(step), Reverse(step))).max();
        if let Some((followers, Reverse(step))) = best
            && followers + 1 >= MIN_LANES
        {
            let others = (1..=followers as i64).filter_map(|k| left.remove(&(first + k * step)));
            found.push(Run { outputs: [position].into_iter().chain(others).collect(), step });
        }
    }
    found
}

/// As [`Seeds::keys`]. Each class is in the order of the state, so that its lanes match those of the outputs.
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

/// The outputs of a call, with one in the place of each run.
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

/// The least of the keys, with a fold over the lanes of each large class.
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
