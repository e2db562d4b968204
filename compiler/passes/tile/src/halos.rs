//! Chooses the halo of each state and input, and gives the interface the shapes of a tile.

use crate::decomposition::{Halo, Width};
use crate::domain::{Domain, Unit, VariableId};
use crate::held::{Held, held_shape};
use crate::need::{Demand, Need, Needs, add_needs};
use crate::{refusal, sized};
use esmc_source::Diagnostic;
use esmc_tape::{Interface, MAX_EXTENT, Poly, Range, Tape, Variable, cells};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// A halo of up to so many cells is never too wide for its axis.
const NARROW: i64 = 4;

/// The cells that the host's array of each variable holds.
pub type HostArrays = FxHashMap<VariableId, Held>;

/// Refuses a halo that is negative, or so wide that an axis could outgrow its limit.
pub fn check_width(domain: &Domain, halo: i64) -> Result<(), Diagnostic> {
    let longest = domain.directions.iter().map(|direction| direction.len).max().unwrap_or(0);
    if (0..=(MAX_EXTENT - longest) / 4).contains(&halo) {
        Ok(())
    } else {
        Err(refusal::invalid(format!("a halo cannot be {halo} cells wide")))
    }
}

/// What the host's arrays must hold for some calls: `halo` cells on each side, or else as few as the calls need.
pub fn choose(tape: &Tape, domain: &Domain, calls: &[Demand], halo: Option<i64>) -> Result<HostArrays, Diagnostic> {
    let mut needed = BTreeMap::new();
    for (&id, needs) in calls.iter().flat_map(|call| &call.variables) {
        add_needs(&mut needed, id, needs);
    }
    let chooser = Chooser { tape, domain, halo };
    domain.variable_ids().map(|id| Ok((id, chooser.held(domain.variable(id), needed.get(&id))?))).collect()
}

struct Chooser<'a> {
    tape: &'a Tape,
    domain: &'a Domain,
    /// The width that the host has fixed, if it has.
    halo: Option<i64>,
}

impl Chooser<'_> {
    /// `needs` is none for a variable that no call reads.
    fn held(&self, variable: &Variable, needs: Option<&Needs>) -> Result<Held, Diagnostic> {
        let along = |(axis, cut): (usize, Option<usize>)| {
            let Some(direction) = cut else { return Ok(None) };
            let owned = self.domain.owned(direction, variable.shape[axis]);
            let mut least = owned;
            if let Some(need) = needs.and_then(|needs| needs[axis].as_ref()) {
                least = need.cells.hull(owned);
                let width = (owned.lo - least.lo).max(least.hi - owned.hi);
                self.check_reach(variable, direction, need, width)?;
            }
            Ok(Some(self.halo.map_or(least, |halo| Range { lo: -halo, hi: owned.hi + halo })))
        };
        self.domain.cuts_of(variable).into_iter().enumerate().map(along).collect()
    }

    /// Refuses a need for `width` cells beyond the owned ones, if that is more than the halo or than half of the axis.
    fn check_reach(&self, variable: &Variable, direction: usize, need: &Need, width: i64) -> Result<(), Diagnostic> {
        let direction = &self.domain.directions[direction];
        if width <= self.halo.unwrap_or(NARROW.max(direction.len / 2)) {
            return Ok(());
        }
        let set = direction.name();
        let cells = if width == 1 { "cell" } else { "cells" };
        let limit = match (self.domain.unit, self.halo) {
            (Unit::Cell, _) => "cells must be independent".to_owned(),
            (Unit::Tile, Some(halo)) => format!("the halo is {halo}"),
            (Unit::Tile, None) => "that is more than half of the axis".to_owned(),
        };
        let what = format!("needs `{}` from {width} {cells} away along `{set}`, and {limit}", variable.name);
        let finding = refusal::of_rule(self.tape, need.longest.rule, &what);
        let may_wrap = self.domain.unit == Unit::Tile && !direction.cut.periodic && 2 * width > direction.len;
        Err(if may_wrap {
            finding.advise(format!("if the axis wraps around, add `--periodic {set}`"))
        } else {
            finding
        })
    }
}

/// The halo of each variable that is cut at all.
pub fn describe(domain: &Domain, arrays: &HostArrays) -> Vec<Halo> {
    let halo = |id: VariableId| {
        let variable = domain.variable(id);
        let mut widths = vec![None; domain.directions.len()];
        for (axis, cut) in domain.cuts_of(variable).into_iter().enumerate() {
            if let (Some(direction), Some(held)) = (cut, arrays[&id][axis]) {
                let owned = domain.owned(direction, variable.shape[axis]);
                widths[direction] = Some(Width { below: -held.lo, above: held.hi - owned.hi });
            }
        }
        widths.iter().any(Option::is_some).then(|| Halo { variable: variable.name.clone(), widths })
    };
    domain.variable_ids().filter_map(halo).collect()
}

/// Gives the states and the inputs the shapes of the host's arrays, and lays the states out again.
pub fn resize_interface(interface: &mut Interface, domain: &Domain, arrays: &HostArrays) {
    let shape = |id: VariableId| {
        let variable = domain.variable(id);
        held_shape(domain, &variable.shape, &domain.cuts_of(variable), &arrays[&id]).to_vec()
    };
    let mut state_len = Poly::from(0);
    for (at, state) in interface.states.iter_mut().enumerate() {
        state.variable.shape = shape(VariableId::State(at));
        state.offset = state_len.clone();
        state_len = state_len + cells(&state.variable.shape);
    }
    for (at, input) in interface.inputs.iter_mut().enumerate() {
        if arrays[&VariableId::Input(at)].iter().any(Option::is_some) {
            input.variable.shape = shape(VariableId::Input(at));
            sized::drop_default_table(input);
        }
    }
    for port in sized::state_ports(interface) {
        interface.ports[port.index()].len = state_len.clone();
    }
}
