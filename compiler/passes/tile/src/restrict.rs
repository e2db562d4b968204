//! Turns the calls and the observed values of a tape into those of a tile.

use crate::decomposition::{Decomposition, LeftOut, MeasuredCut};
use crate::demand::demand;
use crate::domain::{Domain, Unit, VariableId};
use crate::emit::Emitter;
use crate::need::{CutValue, Demand};
use crate::{halos, refusal};
use esmc_source::Diagnostic;
use esmc_tape::passes::Windows;
use esmc_tape::{Call, CompareOp, Def, Output, State, Tape, Value, Variable, View};

/// What [`restrict`] gives beside the tape.
pub struct Restricted {
    pub decomposition: Decomposition,
    pub windows: Windows,
}

/// Appends the statements of a tile, and makes the calls and the observed values use them. Those of the whole domain
/// stay, unused.
pub fn restrict(tape: &mut Tape, domain: &Domain, halo: Option<i64>) -> Result<Restricted, Diagnostic> {
    if let Some(halo) = halo {
        halos::check_width(domain, halo)?;
    }

    // Only the calls decide the halos, so that a value which nobody asks for costs no communication.
    let calls: Vec<Demand> =
        (0..tape.entries.len()).map(|entry| demand_of_call(tape, domain, entry)).collect::<Result<_, _>>()?;
    let arrays = halos::choose(tape, domain, &calls, halo)?;
    halos::resize_interface(&mut tape.interface, domain, &arrays);

    let mut emitter = Emitter::new(tape, domain, &arrays);
    for (entry, demand) in calls.iter().enumerate() {
        restrict_call(&mut emitter, entry, demand);
    }
    let left_out = restrict_observed(&mut emitter);

    let cuts = domain.directions.iter().map(|direction| MeasuredCut { cut: direction.cut.clone(), len: direction.len });
    let decomposition = Decomposition { cuts: cuts.collect(), halos: halos::describe(domain, &arrays), left_out };
    Ok(Restricted { decomposition, windows: emitter.windows })
}

/// A copy of a value, cut as a variable is. The copy has the owned cells alone, whatever others need of the value.
fn root(tape: &mut Tape, domain: &Domain, value: Value, variable: &Variable) -> CutValue {
    let axes = tape.axes(&variable.shape);
    let cell = tape.read(value, &axes);
    let copy = tape.define(tape[value].rule, &variable.shape, Def::Map(cell));
    CutValue { value: copy, cuts: domain.cuts_of(variable) }
}

/// What a call needs. It must write one block for each state.
fn demand_of_call(tape: &mut Tape, domain: &Domain, entry: usize) -> Result<Demand, Diagnostic> {
    let outputs = tape.entries[entry].outputs.clone();
    let states = &domain.whole.states;
    let is_block = |(output, state): (&Output, &State)| {
        tape[output.value].shape[..] == state.variable.shape
            && output.view == View::dense(state.offset.clone(), &state.variable.shape)
    };
    if outputs.len() != states.len() || !outputs.iter().zip(states).all(is_block) {
        let call = &domain.whole.entries[entry].call;
        return Err(refusal::unsupported(format!("the result of `{call}` is not laid out as the state is")));
    }
    let roots: Vec<CutValue> =
        outputs.iter().zip(states).map(|(output, state)| root(tape, domain, output.value, &state.variable)).collect();
    demand(tape, domain, &roots)
}

/// Makes a call write the owned cells of each block, and leave its halo alone.
fn restrict_call(emitter: &mut Emitter, entry: usize, demand: &Demand) {
    let is_rhs = emitter.tape.interface.entries[entry].call == Call::Rhs;
    for (at, value) in emitter.emit(demand).into_iter().enumerate() {
        let value = if is_rhs { emitter.within_domain(&demand.roots[at], value) } else { value };
        let state = &emitter.tape.interface.states[at];
        let mut view = View::dense(state.offset.clone(), &state.variable.shape);
        for (stride, held) in view.strides.iter().zip(&emitter.arrays[&VariableId::State(at)]) {
            let below = held.map_or(0, |held| -held.lo);
            view.offset = view.offset + stride.clone() * below.into();
        }
        let output = &mut emitter.tape.entries[entry].outputs[at];
        output.value = value;
        output.view = view;
    }
    emitter.tape.entries[entry].watched = fault_until_placed(emitter.tape, emitter.domain).into_iter().collect();
}

/// A value that faults until the host has chosen a tile, if it has one to choose.
fn fault_until_placed(tape: &mut Tape, domain: &Domain) -> Option<Value> {
    let count = domain.directions.first()?.count;
    let zero = tape.int(0);
    if domain.unit == Unit::Cell {
        return None;
    }
    let count = tape.extent(count);
    let rule = tape.rule("tile", "");
    let cause = tape.cause("no tile has been set");
    let is_set = tape.compare(CompareOp::Lt, zero, count);
    let body = tape.guard(is_set, cause, zero);
    Some(tape.define(rule, &[], Def::Map(body)))
}

/// Keeps the observed values whose owned cells need no more than the halos, and gives the others.
fn restrict_observed(emitter: &mut Emitter) -> Vec<LeftOut> {
    let variables = std::mem::take(&mut emitter.tape.interface.observed);
    let observed = std::mem::take(&mut emitter.tape.observed);
    let roots =
        variables.iter().zip(&observed).map(|(variable, one)| root(emitter.tape, emitter.domain, one.value, variable));
    let roots: Vec<CutValue> = roots.collect();

    // Mostly all of them fit, and one walk serves them all. If not, each is tried by itself.
    let together = emit_within_halos(emitter, &roots).ok();
    let mut left_out = Vec::new();
    for (at, mut variable) in variables.into_iter().enumerate() {
        let value = match &together {
            Some(values) => Ok(values[at]),
            None => emit_within_halos(emitter, &roots[at..=at]).map(|values| values[0]),
        };
        match value {
            Ok(value) => {
                variable.shape = emitter.tape[value].shape.to_vec();
                emitter.tape.add_observed(variable, value);
            }
            Err(reason) => left_out.push(LeftOut { name: variable.name, reason }),
        }
    }
    left_out
}

/// What some roots become, or why the host's arrays do not suffice for them.
fn emit_within_halos(emitter: &mut Emitter, roots: &[CutValue]) -> Result<Vec<Value>, String> {
    let demand = demand(emitter.tape, emitter.domain, roots).map_err(|finding| finding.message().to_owned())?;
    for (id, needs) in &demand.variables {
        let mut along_cuts = needs.iter().flatten().zip(emitter.arrays[id].iter().flatten());
        if !along_cuts.all(|(need, held)| held.covers(need.cells)) {
            return Err(format!("it needs `{}` from beyond its halo", emitter.domain.variable(*id).name));
        }
    }
    Ok(emitter.emit(&demand))
}
