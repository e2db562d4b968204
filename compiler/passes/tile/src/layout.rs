//! Chooses the halo of each variable, and gives the interface and the calls the shapes of a tile.

use crate::demand::{Demand, Key, Need, Needs, demand, merge};
use crate::domain::{Domain, Named, Site};
use crate::emit::{Emitter, Held, held_shape};
use crate::{Tiling, has_table, refusal};
use esmc_source::Diagnostic;
use esmc_tape::passes::Window;
use esmc_tape::{CompareOp, Def, MAX_EXTENT, Observed, Poly, Range, Tape, Value, Variable, View, cells};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// A halo of up to so many cells is never too wide for its axis.
const NARROW: i64 = 4;

/// Turns the calls and the observed values of a tape into those of a tile.
pub fn restrict(
    tape: &mut Tape,
    domain: &Domain,
    halo: Option<i64>,
) -> Result<(Tiling, FxHashMap<Value, Window>), Diagnostic> {
    let longest = domain.directions.iter().map(|direction| direction.len).max().unwrap_or(0);
    if let Some(halo) = halo.filter(|halo| !(0..=(MAX_EXTENT - longest) / 4).contains(halo)) {
        return Err(Diagnostic::invalid("tile", format!("a halo cannot be {halo} cells wide")));
    }
    let calls = (0..tape.entries.len()).map(|entry| call_demand(tape, domain, entry)).collect::<Result<Vec<_>, _>>()?;
    let mut needed = BTreeMap::<Named, Needs>::new();
    for (named, needs) in calls.iter().flat_map(|(_, demand)| &demand.variables) {
        needed.entry(*named).and_modify(|known| merge(known, needs)).or_insert(needs.clone());
    }
    let states = (0..domain.whole.states.len()).map(Named::State);
    let all: Vec<Named> = states.chain((0..domain.whole.inputs.len()).map(Named::Input)).collect();
    let storage = all.iter().map(|&named| Ok((named, stored(tape, domain, named, needed.get(&named), halo)?)));
    let storage = storage.collect::<Result<FxHashMap<_, _>, Diagnostic>>()?;
    let cuts = domain.directions.iter().map(|direction| (direction.cut.clone(), direction.len)).collect();
    let halos = all.iter().filter_map(|named| halos(domain, *named, &storage[named])).collect();
    resize_interface(tape, domain, &storage);
    let mut emitter = Emitter { tape, domain, storage, windows: Default::default(), known: Default::default() };
    for (entry, (roots, demand)) in calls.iter().enumerate() {
        emitter.call(entry, roots, demand);
    }
    let left_out = emitter.observed();
    Ok((Tiling { cuts, halos, left_out }, emitter.windows))
}

/// A copy of a value that is cut as a variable is.
fn root(tape: &mut Tape, domain: &Domain, value: Value, variable: &Variable) -> Key {
    let rule = tape[value].rule;
    let axes = tape.axes(&variable.shape);
    let cell = tape.read(value, &axes);
    (tape.define(rule, &variable.shape, Def::Map(cell)), domain.cuts_of(variable))
}

fn call_demand(tape: &mut Tape, domain: &Domain, entry: usize) -> Result<(Vec<Key>, Demand), Diagnostic> {
    let outputs = tape.entries[entry].outputs.clone();
    let states = &domain.whole.states;
    let is_block = |(output, state): (&esmc_tape::Output, &esmc_tape::State)| {
        tape[output.value].shape[..] == state.variable.shape
            && output.view == View::dense(state.offset.clone(), &state.variable.shape)
    };
    if outputs.len() != states.len() || !outputs.iter().zip(states).all(is_block) {
        let name = &domain.whole.entries[entry].call;
        return Err(Diagnostic::unsupported("tile", format!("the result of `{name}` is not laid out as the state is")));
    }
    let roots: Vec<Key> =
        outputs.iter().zip(states).map(|(output, state)| root(tape, domain, output.value, &state.variable)).collect();
    demand(tape, domain, &roots).map(|demand| (roots, demand))
}

/// The cells that the host's array holds of a variable.
fn stored(
    tape: &Tape,
    domain: &Domain,
    named: Named,
    needs: Option<&Needs>,
    halo: Option<i64>,
) -> Result<Held, Diagnostic> {
    let variable = domain.variable(named);
    let along = |(axis, cut): (usize, Option<usize>)| {
        let Some(at) = cut else { return Ok(None) };
        let owned = domain.owned(at, variable.shape[axis]);
        let need = needs.and_then(|needs| needs[axis].as_ref());
        let least = need.map_or(owned, |need| need.cells.hull(owned));
        let width = (owned.lo - least.lo).max(least.hi - owned.hi);
        let len = domain.directions[at].len;
        match need {
            Some(need) if width > halo.unwrap_or(NARROW.max(len / 2)) => {
                Err(too_far(tape, domain, (variable, at), need, width, halo))
            }
            _ => Ok(Some(halo.map_or(least, |halo| Range { lo: -halo, hi: owned.hi + halo }))),
        }
    };
    domain.cuts_of(variable).into_iter().enumerate().map(along).collect()
}

fn too_far(
    tape: &Tape,
    domain: &Domain,
    (variable, at): (&Variable, usize),
    need: &Need,
    width: i64,
    halo: Option<i64>,
) -> Diagnostic {
    let direction = &domain.directions[at];
    let name = &variable.name;
    let set = direction.name();
    let cells = if width == 1 { "cell" } else { "cells" };
    let limit = match halo {
        _ if domain.site == Site::Cell => "cells must be independent".to_owned(),
        Some(halo) => format!("the halo is {halo}"),
        None => "that is more than half of the axis".to_owned(),
    };
    let finding =
        refusal(tape, need.widest.1, &format!("needs `{name}` from {width} {cells} away along `{set}`, and {limit}"));
    let may_wrap = domain.site == Site::Tile && !direction.cut.periodic && 2 * width > direction.len;
    if may_wrap { finding.advise(format!("if the axis wraps around, add `--periodic {set}`")) } else { finding }
}

/// The halo of a variable in each direction, if it is cut at all.
fn halos(domain: &Domain, named: Named, held: &Held) -> Option<(String, Vec<Option<[i64; 2]>>)> {
    let variable = domain.variable(named);
    let mut widths = vec![None; domain.directions.len()];
    for ((cut, held), &extent) in domain.cuts_of(variable).into_iter().zip(held).zip(&variable.shape) {
        if let (Some(at), Some(held)) = (cut, held) {
            widths[at] = Some([-held.lo, held.hi - domain.owned(at, extent).hi]);
        }
    }
    widths.iter().any(Option::is_some).then(|| (variable.name.clone(), widths))
}

fn resize_interface(tape: &mut Tape, domain: &Domain, storage: &FxHashMap<Named, Held>) {
    let shape = |named: Named| {
        let variable = domain.variable(named);
        held_shape(domain, &variable.shape, &domain.cuts_of(variable), &storage[&named]).to_vec()
    };
    let interface = &mut tape.interface;
    let mut len = Poly::from(0);
    for (at, state) in interface.states.iter_mut().enumerate() {
        state.variable.shape = shape(Named::State(at));
        state.offset = len.clone();
        len = len + cells(&state.variable.shape);
    }
    for (at, input) in interface.inputs.iter_mut().enumerate() {
        if storage[&Named::Input(at)].iter().any(Option::is_some) {
            input.variable.shape = shape(Named::Input(at));
            input.default = if has_table(input) { Some(Vec::new()) } else { input.default.take() };
        }
    }
    for port in crate::repeat::state_ports(interface) {
        interface.ports[port.index()].len = len.clone();
    }
}

impl Emitter<'_> {
    /// Writes the owned cells of each block, and leaves its halo alone.
    fn call(&mut self, entry: usize, roots: &[Key], needed: &Demand) {
        for (at, value) in self.emit(needed, roots).into_iter().enumerate() {
            let state = &self.tape.interface.states[at];
            let mut view = View::dense(state.offset.clone(), &state.variable.shape);
            for (stride, held) in view.strides.iter().zip(&self.storage[&Named::State(at)]) {
                view.offset = view.offset + stride.clone() * held.map_or(0, |held| -held.lo).into();
            }
            let output = &mut self.tape.entries[entry].outputs[at];
            output.value = value;
            output.view = view;
        }
        self.tape.entries[entry].watched = self.placed().into_iter().collect();
    }

    /// A value that faults until the host has chosen a tile.
    fn placed(&mut self) -> Option<Value> {
        let tape = &mut *self.tape;
        let count = self.domain.directions.first()?.count;
        let zero = tape.int(0);
        let count = count.size.map(|_| tape.extent(count))?;
        let rule = tape.rule("tile", "");
        let cause = tape.cause("no tile has been set");
        let is_set = tape.compare(CompareOp::Lt, zero, count);
        let body = tape.guard(is_set, cause, zero);
        Some(tape.define(rule, &[], Def::Map(body)))
    }

    /// Keeps the observed values whose owned cells need no more than the halos, and gives the others with the reasons.
    fn observed(&mut self) -> Vec<(String, String)> {
        let variables = std::mem::take(&mut self.tape.interface.observed);
        let values = std::mem::take(&mut self.tape.observed);
        let roots =
            variables.iter().zip(&values).map(|(variable, one)| root(self.tape, self.domain, one.value, variable));
        let roots: Vec<Key> = roots.collect();
        let together = self.within_halos(&roots);
        let mut left_out = Vec::new();
        for (at, mut variable) in variables.into_iter().enumerate() {
            match together
                .as_ref()
                .map(|values| values[at])
                .or_else(|_| self.within_halos(&roots[at..=at]).map(|one| one[0]))
            {
                Ok(value) => {
                    variable.shape = self.tape[value].shape.to_vec();
                    self.tape.interface.observed.push(variable);
                    self.tape.observed.push(Observed { value, status: None });
                }
                Err(why) => left_out.push((variable.name, why)),
            }
        }
        left_out
    }

    fn within_halos(&mut self, roots: &[Key]) -> Result<Vec<Value>, String> {
        let needed = demand(self.tape, self.domain, roots).map_err(|finding| finding.message().to_owned())?;
        for (named, needs) in &needed.variables {
            if !needs
                .iter()
                .flatten()
                .zip(self.storage[named].iter().flatten())
                .all(|(need, held)| held.covers(need.cells))
            {
                return Err(format!("it needs `{}` from beyond its halo", self.domain.variable(*named).name));
            }
        }
        Ok(self.emit(&needed, roots))
    }
}
