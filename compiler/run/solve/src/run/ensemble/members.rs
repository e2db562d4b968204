//! What sets the members of an ensemble apart, as a caller gives it and as it fits one model.

use crate::names::find;
use crate::probe::{extents, offset};
use crate::run::selection::split_subscripts;
use esmc_driver::Error;
use esmc_plan::{Input, Interface, Variable};
use esmc_runtime::Names;
use esmc_source::Diagnostic;
use std::collections::{BTreeMap, HashSet};

/// The members of an ensemble: how many there are, and the values that each has for itself.
#[derive(Clone, Debug)]
pub struct Members {
    count: usize,
    /// One for each member, or none if they are numbered from 1.
    names: Vec<String>,
    columns: Vec<(String, Vec<f64>)>,
}

/// What a column sets.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Target {
    State(usize),
    Input(Input),
}

/// A variable that differs among the members.
pub(super) struct Varied<'a> {
    pub target: Target,
    pub variable: &'a Variable,
    /// How many numbers each member has: one for all cells, or one for each.
    pub width: usize,
    /// Those of one member after another.
    pub numbers: Vec<f64>,
}

/// The columns that name one variable: under `None` one for all of it, or else one for each cell.
type Parts<'a> = BTreeMap<Option<usize>, &'a [f64]>;

fn wrong(message: impl Into<String>) -> Error {
    Diagnostic::invalid("ensemble", message).into()
}

impl Members {
    /// The most members of an ensemble.
    pub const MOST: usize = 10_000_000;

    /// So many members, numbered from 1, that do not differ yet.
    pub fn new(count: usize) -> Members {
        Members { count, names: Vec::new(), columns: Vec::new() }
    }

    /// One member for each of these names, which must differ.
    pub fn named(names: Vec<String>) -> Members {
        Members { count: names.len(), names, columns: Vec::new() }
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Gives each member its own value of a parameter, a forcing or a state's initial value.
    ///
    /// `numbers` has those of one member after another: one for all cells, or one for each with the first index
    /// fastest. A name such as `u[2,1]` stands for one cell, and the variable's other cells must then be given too.
    pub fn vary(&mut self, name: impl Into<String>, numbers: impl Into<Vec<f64>>) {
        self.columns.push((name.into(), numbers.into()));
    }

    /// The names that have been given to [`Members::vary`], for [`SolveOptions::inputs`](crate::SolveOptions::inputs).
    pub fn varied(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|(name, _)| &**name)
    }

    pub(super) fn names(&self) -> &[String] {
        &self.names
    }

    /// Checks the members against a model.
    pub(super) fn fit<'a>(&self, interface: &'a Interface) -> Result<Vec<Varied<'a>>, Error> {
        if !(1..=Members::MOST).contains(&self.count) {
            return Err(wrong(format!("an ensemble has from 1 to {} members, not {}", Members::MOST, self.count)));
        }
        let mut seen = HashSet::new();
        if let Some(name) = self.names.iter().find(|name| !seen.insert(*name)) {
            return Err(wrong(format!("two members are named `{name}`")));
        }

        let settable = Settable::of(interface);
        let mut parts: BTreeMap<Target, Parts> = BTreeMap::new();
        for (name, numbers) in &self.columns {
            let (target, cell) = settable.find(name)?;
            let parts = parts.entry(target).or_default();
            let overlaps = parts.contains_key(&None) || (cell.is_none() && !parts.is_empty());
            if overlaps || parts.insert(cell, numbers).is_some() {
                return Err(wrong(format!("the members are given `{name}` twice")));
            }
        }
        parts.into_iter().map(|(target, parts)| self.join(target, settable.variable(target), &parts)).collect()
    }

    /// Makes one variable's numbers of the columns that name it.
    fn join<'a>(&self, target: Target, variable: &'a Variable, parts: &Parts) -> Result<Varied<'a>, Error> {
        let cells = variable.count(&[]);
        let miscounted = |numbers: &[f64]| {
            wrong(format!("{} numbers do not give `{}` to {} members", numbers.len(), variable.name, self.count))
        };
        if let Some(&numbers) = parts.get(&None) {
            let width = [1, cells].into_iter().find(|width| width.checked_mul(self.count) == Some(numbers.len()));
            let width = width.ok_or_else(|| miscounted(numbers))?;
            return Ok(Varied { target, variable, width, numbers: numbers.into() });
        }
        if let Some(cell) = (0..cells).find(|&cell| !parts.contains_key(&Some(cell))) {
            let missing = esmc_data::cell_name(&variable.name, extents(variable), cell);
            return Err(wrong(format!("the members are given some cells of `{}`, and not `{missing}`", variable.name)));
        }
        if let Some(numbers) = parts.values().find(|numbers| numbers.len() != self.count) {
            return Err(miscounted(numbers));
        }
        let numbers = (0..self.count).flat_map(|member| parts.values().map(move |numbers| numbers[member]));
        Ok(Varied { target, variable, width: cells, numbers: numbers.collect() })
    }
}

impl Varied<'_> {
    /// One member's numbers.
    pub fn of(&self, member: usize) -> &[f64] {
        &self.numbers[member * self.width..][..self.width]
    }

    /// One cell of one member.
    pub fn cell(&self, member: usize, cell: usize) -> f64 {
        self.of(member)[if self.width == 1 { 0 } else { cell }]
    }

    /// All cells of one member.
    pub fn cells(&self, member: usize) -> Vec<f64> {
        (0..self.variable.count(&[])).map(|cell| self.cell(member, cell)).collect()
    }
}

/// The variables that a member may set.
struct Settable<'a> {
    interface: &'a Interface,
    /// The states, and then the inputs.
    names: Names,
}

impl<'a> Settable<'a> {
    fn of(interface: &'a Interface) -> Self {
        let states = interface.states.iter().map(|state| &*state.variable.name);
        let inputs = interface.inputs.iter().map(|input| &*input.variable.name);
        Settable { interface, names: Names::new(states.chain(inputs)) }
    }

    /// The variable that a name means, and the cell if it has subscripts.
    fn find(&self, text: &str) -> Result<(Target, Option<usize>), Error> {
        let subscripted = split_subscripts(text).filter(|_| self.names.get(text).is_none());
        let name = subscripted.as_ref().map_or(text, |(name, _)| name);
        let position = find(&self.names, "parameter, forcing or state", name)?;
        let input = position.checked_sub(self.interface.states.len());
        let target = input.map_or(Target::State(position), |input| Target::Input(Input::new(input)));
        let cell = subscripted.map(|(_, subscripts)| offset(name, self.variable(target), &subscripts));
        Ok((target, cell.transpose()?))
    }

    fn variable(&self, target: Target) -> &'a Variable {
        match target {
            Target::State(state) => &self.interface.states[state].variable,
            Target::Input(input) => &self.interface.inputs[input.index()].variable,
        }
    }
}
