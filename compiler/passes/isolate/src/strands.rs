//! Finds the states whose rates do not read one another, as those of advected species do not, and parts their tapes.

use esmc_tape::{Call, Copier, Def, Rewrite, State, Tape, Value, View};
use petgraph::unionfind::UnionFind;
use std::collections::BTreeMap;

/// The smallest sets of the `moving` states whose rates read no moving state of another set, in order.
pub fn strands(lowered: &Tape, moving: &[usize]) -> Vec<Vec<usize>> {
    let (_, rhs) = lowered.entry(Call::Rhs).expect("the tape is a model's");
    let needed = lowered.needed_by(moving.iter().map(|&state| rhs.outputs[state].value));
    let mut sets = UnionFind::new(lowered.interface.states.len());
    // For each value, one of the moving states that it follows.
    let mut followed: Vec<Option<usize>> = vec![None; needed.len()];
    for value in lowered.values().filter(|value| needed[value.index()]) {
        let own = state_of(lowered, value).filter(|state| moving.binary_search(state).is_ok());
        let mut all = lowered.operands_of(value).into_iter().filter_map(|operand| followed[operand.index()]).chain(own);
        let first = all.next();
        all.zip(first.into_iter().cycle()).for_each(|(other, first)| _ = sets.union(first, other));
        followed[value.index()] = first;
    }
    for &state in moving {
        sets.union(state, followed[rhs.outputs[state].value.index()].unwrap_or(state));
    }

    let mut members = BTreeMap::<usize, Vec<usize>>::new();
    moving.iter().for_each(|&state| members.entry(sets.find(state)).or_default().push(state));
    let mut strands: Vec<Vec<usize>> = members.into_values().collect();
    strands.sort_unstable();
    strands
}

/// The rates of some states alone, with the positions of that tape's states in the whole. Those are the given ones, and
/// any that their rates read. `lowered` must have no call but the rates, and no observed value.
pub fn restrict(lowered: &Tape, moving: &[usize]) -> (Tape, Vec<usize>) {
    let mut whole = lowered.clone();
    let needed = lowered.needed_by(moving.iter().map(|&state| lowered.entries[0].outputs[state].value));
    let read = lowered.values().filter(|value| needed[value.index()]).filter_map(|value| state_of(lowered, value));
    let mut kept: Vec<usize> = read.chain(moving.iter().copied()).collect();
    kept.sort_unstable();
    kept.dedup();

    let mut states = Vec::new();
    let mut outputs = Vec::new();
    let mut len = 0;
    for &position in &kept {
        let state = State { offset: len.into(), ..lowered.interface.states[position].clone() };
        let mut output = lowered.entries[0].outputs[position].clone();
        output.view = moved(&output.view, &lowered.interface.states[position], &state);
        if moving.binary_search(&position).is_err() {
            let statement = &lowered[output.value];
            let zero = whole.float(0.0);
            output.value = whole.define(statement.rule, &statement.shape, Def::Map(zero));
        }
        len += state.variable.count(&[]) as i64;
        states.push(state);
        outputs.push(output);
    }
    whole.entries[0].outputs = outputs;
    whole.entries[0].watched.retain(|value| needed[value.index()]);

    let mut copier = Copier::new(&whole);
    for value in whole.live_values() {
        let statement = &whole[value];
        let (Def::Argument(port, view), Some(position)) = (&statement.def, state_of(&whole, value)) else {
            copier.statement(value);
            continue;
        };
        let place = kept.binary_search(&position).expect("every state that is read is kept");
        let view = moved(view, &whole.interface.states[position], &states[place]);
        let new = copier.to.define(statement.rule, &statement.shape, Def::Argument(*port, view));
        copier.bind(value, new);
    }
    let mut tape = copier.finish();
    let signature = &tape.interface.entries[0];
    for port in [signature.arguments[1], signature.results[0]] {
        tape.interface.ports[port.index()].len = len.into();
    }
    tape.interface.states = states;
    (tape, kept)
}

/// The state that a value views, if it views one.
pub(crate) fn state_of(tape: &Tape, value: Value) -> Option<usize> {
    let Def::Argument(port, view) = &tape[value].def else { return None };
    let after = tape.interface.states.partition_point(|state| state.offset.constant() <= view.offset.constant());
    after.checked_sub(1).filter(|_| Some(*port) == tape.interface.state_port())
}

/// A view of a state's block, once that has another place.
fn moved(view: &View, from: &State, to: &State) -> View {
    View { offset: (view.offset.constant() - from.offset.constant() + to.offset.constant()).into(), ..view.clone() }
}
