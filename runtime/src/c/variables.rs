//! Tells a host the names, units and shapes of a model's variables.

use super::{Handle, c_string, text};
use crate::{Instance, Names, Native};
use esmc_plan::{Cadence, Interface, Variable};
use std::ffi::{CString, c_char, c_int};

/// A `NAME_variable`. Hosts only hold pointers to it, so it may grow at its end.
#[repr(C)]
struct Description {
    name: *const c_char,
    units: *const c_char,
    kind: Kind,
    rank: c_int,
    shape: *const i64,
    count: usize,
    offset: isize,
}

#[derive(Clone, Copy)]
#[repr(C)]
enum Kind {
    State,
    Parameter,
    Forcing,
    Observed,
}

/// A description, and what it points to.
struct Row {
    description: Description,
    _texts: [CString; 2],
    shape: Vec<i64>,
}

/// Every variable: the states, then the inputs, then the observed values.
pub(super) struct Catalogue {
    rows: Vec<Row>,
    names: Names,
}

fn variables(interface: &Interface) -> impl Iterator<Item = (Kind, &Variable)> {
    let kind = |cadence| if cadence == Cadence::Const { Kind::Parameter } else { Kind::Forcing };
    let states = interface.states.iter().map(|state| (Kind::State, &state.variable));
    let inputs = interface.inputs.iter().map(move |input| (kind(input.cadence), &input.variable));
    states
        .chain(inputs)
        .chain(interface.observed.iter().filter(|one| !one.is_internal()).map(|variable| (Kind::Observed, variable)))
}

impl Catalogue {
    pub fn new(instance: &Instance<Native>) -> Self {
        let row = |(kind, variable): (Kind, &Variable)| {
            let (texts, shape) =
                ([&variable.name, &variable.units].map(|text| c_string(text)), vec![0; variable.shape.len()]);
            let (name, units, rank) = (texts[0].as_ptr(), texts[1].as_ptr(), shape.len() as c_int);
            let description = Description { name, units, kind, rank, shape: shape.as_ptr(), count: 0, offset: -1 };
            Row { description, _texts: texts, shape }
        };
        let names = Names::new(variables(instance.interface()).map(|(_, variable)| &*variable.name));
        let mut catalogue = Catalogue { rows: variables(instance.interface()).map(row).collect(), names };
        catalogue.measure(instance);
        catalogue
    }

    /// Brings shapes, counts and offsets up to date with the instance's sizes.
    pub fn measure(&mut self, instance: &Instance<Native>) {
        for (index, (row, (kind, variable))) in self.rows.iter_mut().zip(variables(instance.interface())).enumerate() {
            row.shape.iter_mut().zip(&variable.shape).for_each(|(len, extent)| *len = extent.len(instance.sizes()));
            row.description.shape = row.shape.as_ptr();
            row.description.count = instance.count(variable);
            if matches!(kind, Kind::State) {
                row.description.offset = instance.state_range(index).start as isize;
            }
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn esmc_variable_at(handle: Option<&Handle>, index: usize) -> Option<&Description> {
    Some(&handle?.variables.rows.get(index)?.description)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_find_variable(handle: Option<&Handle>, name: *const c_char) -> Option<&Description> {
    // SAFETY: the header asks for a string.
    esmc_variable_at(handle, handle?.variables.names.get(unsafe { text(name) }.ok()?)?)
}
