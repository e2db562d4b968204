//! The names, units and shapes of a model's variables, in the form in which a host reads them.

use super::raw::c_string;
use crate::Names;
use esmc_plan::{Cadence, Interface, Variable};
use std::ffi::{CString, c_char, c_int};

/// A `NAME_variable`. Hosts only hold pointers to it, so it may grow at its end.
#[repr(C)]
pub(super) struct Description {
    name: *const c_char,
    units: *const c_char,
    role: Role,
    rank: c_int,
    shape: *const i64,
    count: usize,
    /// For a state, where its block starts. Otherwise -1.
    offset: isize,
}

/// What a variable is to a host: the `kind` of a `NAME_variable`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum Role {
    /// A block of the state.
    State = 0,
    /// An input that seldom changes.
    Parameter = 1,
    /// An input that changes during a run.
    Forcing = 2,
    /// A value that is computed on request.
    Observed = 3,
}

/// A description, and what it points to.
struct Row {
    description: Description,
    _name: CString,
    _units: CString,
    shape: Vec<i64>,
}

/// Every variable: the states, then the inputs, then the observed values.
pub(super) struct Catalogue {
    rows: Vec<Row>,
    names: Names,
}

fn variables(interface: &Interface) -> impl Iterator<Item = (Role, &Variable)> {
    let states = interface.states.iter().map(|state| (Role::State, &state.variable));
    let inputs = interface.inputs.iter().map(|input| {
        let role = if input.cadence == Cadence::Const { Role::Parameter } else { Role::Forcing };
        (role, &input.variable)
    });
    let observed = interface.observed.iter().filter(|variable| !variable.is_internal());
    states.chain(inputs).chain(observed.map(|variable| (Role::Observed, variable)))
}

impl Row {
    /// All but what depends on the sizes.
    fn new(role: Role, variable: &Variable) -> Row {
        let name = c_string(&variable.name);
        let units = c_string(&variable.units);
        let shape = vec![0; variable.shape.len()];
        let description = Description {
            name: name.as_ptr(),
            units: units.as_ptr(),
            role,
            rank: shape.len() as c_int,
            shape: shape.as_ptr(),
            count: 0,
            offset: -1,
        };
        Row { description, _name: name, _units: units, shape }
    }
}

impl Catalogue {
    pub fn new(interface: &Interface, sizes: &[i64]) -> Self {
        let mut catalogue = Catalogue {
            rows: variables(interface).map(|(role, variable)| Row::new(role, variable)).collect(),
            names: Names::new(variables(interface).map(|(_, variable)| &*variable.name)),
        };
        catalogue.measure(interface, sizes);
        catalogue
    }

    /// Brings shapes, counts and offsets up to date with the sizes.
    pub fn measure(&mut self, interface: &Interface, sizes: &[i64]) {
        for (row, (_, variable)) in self.rows.iter_mut().zip(variables(interface)) {
            for (len, extent) in row.shape.iter_mut().zip(&variable.shape) {
                *len = extent.len(sizes);
            }
            row.description.shape = row.shape.as_ptr();
            row.description.count = variable.count(sizes);
        }
        for (row, state) in self.rows.iter_mut().zip(&interface.states) {
            row.description.offset = state.offset.at(sizes) as isize;
        }
    }

    pub fn at(&self, index: usize) -> Option<&Description> {
        Some(&self.rows.get(index)?.description)
    }

    pub fn named(&self, name: &str) -> Option<&Description> {
        self.at(self.names.get(name)?)
    }
}
