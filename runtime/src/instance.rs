//! What every backend shares: names, defaults, checks of counts, and messages.

use crate::names::list;
use crate::{Buffer, BufferMut, Engine, Error, Names, Wanted};
use esmc_plan::{Call, Input, Interface, Port, Variable};
use std::ops::Range;
use std::sync::Arc;

/// The most threads that one instance may use.
pub const MAX_THREADS: usize = 1024;

/// One running copy of a model, with its own inputs, sizes and threads.
pub struct Instance<E = Box<dyn Engine>> {
    interface: Arc<Interface>,
    engine: E,
    sizes: Vec<i64>,
    states: Names,
    inputs: Names,
    observed: Names,
    rhs: Option<usize>,
    revision: u64,
    /// For each input, whether it has ever been set.
    given: Vec<bool>,
    pub(crate) jacobian: crate::derivatives::Cache,
}

impl<E: Engine> Instance<E> {
    /// Takes a new engine, and gives the inputs their defaults. Every size starts at 0.
    pub fn new(interface: Arc<Interface>, engine: E) -> Result<Self, Error> {
        let mut instance = Instance {
            engine,
            sizes: vec![0; interface.sizes.len()],
            states: Names::new(interface.states.iter().map(|state| &*state.variable.name)),
            inputs: Names::new(interface.inputs.iter().map(|input| &*input.variable.name)),
            observed: Names::new(interface.observed.iter().map(|variable| &*variable.name)),
            rhs: interface.entry(Call::Rhs),
            revision: 0,
            given: vec![false; interface.inputs.len()],
            jacobian: Default::default(),
            interface,
        };
        instance.set_defaults(|_| true)?;
        Ok(instance)
    }

    /// The model's declarations.
    pub fn interface(&self) -> &Arc<Interface> {
        &self.interface
    }

    /// The backend, for what only it offers.
    pub fn engine_mut(&mut self) -> &mut E {
        &mut self.engine
    }

    /// A number that changes whenever an input or a size is set.
    pub(crate) fn revision(&self) -> u64 {
        self.revision
    }

    /// The value of each size.
    pub fn sizes(&self) -> &[i64] {
        &self.sizes
    }

    /// The number of cells of a variable, at the present sizes.
    pub fn count(&self, variable: &Variable) -> usize {
        variable.shape.iter().fold(1, |cells, extent| cells.saturating_mul(extent.len(&self.sizes) as usize))
    }

    /// The number of elements of a port, at the present sizes.
    pub fn port_len(&self, port: Port) -> usize {
        self.interface.ports[port.index()].len.at(&self.sizes) as usize
    }

    /// The length of the flat state.
    pub fn state_count(&self) -> usize {
        self.interface.states.len().checked_sub(1).map_or(0, |last| self.state_range(last).end)
    }

    /// Where the state at this position of the interface lies in the flat state.
    pub fn state_range(&self, state: usize) -> Range<usize> {
        let state = &self.interface.states[state];
        let start = state.offset.at(&self.sizes) as usize;
        start..start + self.count(&state.variable)
    }

    /// The position of a state in the interface.
    pub fn find_state(&self, name: &str) -> Result<usize, Error> {
        self.states.find("state", name)
    }

    /// A parameter or a forcing.
    pub fn find_input(&self, name: &str) -> Result<Input, Error> {
        self.inputs.find("parameter or forcing", name).map(Input::new)
    }

    /// The position of an observed value in the interface.
    pub fn find_observed(&self, name: &str) -> Result<usize, Error> {
        self.observed.find("observed value", name)
    }

    /// The position of an entry in the interface.
    pub fn find_entry(&self, call: Call) -> Result<usize, Error> {
        let found = self.interface.entry(call.clone());
        found.ok_or_else(|| Error::Invalid(format!("the model was compiled without `{call}`")))
    }

    /// Allows later calls this many threads, the caller's included.
    pub fn set_threads(&mut self, threads: usize) -> Result<(), Error> {
        check_threads(threads)?;
        self.engine.set_threads(threads)
    }

    /// Gives each size a value. If any changes, inputs whose shapes depend on a size return to their defaults.
    pub fn set_sizes(&mut self, sizes: &[i64]) -> Result<(), Error> {
        check_count("the list of sizes", self.sizes.len(), sizes.len())?;
        for (decl, size) in self.interface.sizes.iter().zip(sizes) {
            if !(0..=decl.max).contains(size) {
                return Err(Error::Invalid(format!("`{}` must be from 0 to {}, not {size}", decl.name, decl.max)));
            }
        }
        if sizes == self.sizes {
            return Ok(());
        }
        self.engine.set_sizes(sizes)?;
        self.sizes.copy_from_slice(sizes);
        self.revision += 1;
        self.jacobian.resized();
        self.set_defaults(is_sized)
    }

    /// Sets every cell of a parameter or a forcing.
    pub fn set_input(&mut self, name: &str, values: &[f64]) -> Result<(), Error> {
        self.set_input_at(self.find_input(name)?, values)
    }

    /// As [`Instance::set_input`], without the look-up.
    pub fn set_input_at(&mut self, input: Input, values: &[f64]) -> Result<(), Error> {
        self.check_cells(&self.interface.inputs[input.index()].variable, values.len())?;
        self.note_change(input);
        self.engine.set_input(input, values)
    }

    /// Gives all cells of an input one value.
    pub fn fill_input(&mut self, input: Input, value: f64) -> Result<(), Error> {
        self.note_change(input);
        self.engine.set_input(input, &[value])
    }

    /// Whether an input has ever been set.
    pub fn was_set(&self, input: Input) -> bool {
        self.given[input.index()]
    }

    fn note_change(&mut self, input: Input) {
        self.revision += 1;
        self.given[input.index()] = true;
        self.jacobian.changed(input);
    }

    /// Writes the initial state. It is an error, after the others are written, if some state has none.
    pub fn initial_state(&mut self, u: &mut [f64]) -> Result<(), Error> {
        self.partial_initial_state(u)?;
        self.require_initial(|_| true)
    }

    /// Writes the initial state, with NaN for a state that has none.
    pub fn partial_initial_state(&mut self, u: &mut [f64]) -> Result<(), Error> {
        self.call(self.find_entry(Call::Initial)?, &[], &mut [BufferMut::F64(u)])
    }

    /// Fails, naming them, if any of the states at the positions that `needed` picks has no initial value.
    pub fn require_initial(&self, needed: impl Fn(usize) -> bool) -> Result<(), Error> {
        let states = self.interface.states.iter().enumerate();
        let mut missing = states.filter(|&(index, state)| !state.has_initial && needed(index)).peekable();
        if missing.peek().is_none() {
            return Ok(());
        }
        let names = list(missing.map(|(_, state)| &*state.variable.name));
        Err(Error::Invalid(format!("the model gives no initial value for {names}")))
    }

    /// The right-hand side.
    pub fn rhs(&mut self, t: f64, u: &[f64], du: &mut [f64]) -> Result<(), Error> {
        self.call(self.rhs_entry()?, &[Buffer::F64(&[t]), Buffer::F64(u)], &mut [BufferMut::F64(du)])
    }

    /// Runs the entry at this position, with buffers in the order of its signature.
    pub fn call(&mut self, entry: usize, arguments: &[Buffer], results: &mut [BufferMut]) -> Result<(), Error> {
        let status = self.status_of(entry, arguments, results)?;
        self.check_status(status)
    }

    /// Runs an entry that looks ahead, where a rule may fault that no step will ever reach. Its results hold even so.
    pub fn call_despite_faults(
        &mut self,
        entry: usize,
        arguments: &[Buffer],
        results: &mut [BufferMut],
    ) -> Result<(), Error> {
        self.status_of(entry, arguments, results).map(drop)
    }

    fn status_of(&mut self, entry: usize, arguments: &[Buffer], results: &mut [BufferMut]) -> Result<i64, Error> {
        let signature = &self.interface.entries[entry];
        self.check_buffers(&signature.arguments, arguments.iter().copied())?;
        self.check_buffers(&signature.results, results.iter().map(BufferMut::shared))?;
        self.engine.call(entry, arguments, results)
    }

    /// Computes one observed value.
    pub fn observe(&mut self, t: f64, u: &[f64], name: &str, values: &mut [f64]) -> Result<(), Error> {
        self.observe_at(t, u, self.find_observed(name)?, values)
    }

    /// As [`Instance::observe`], without the look-up.
    pub fn observe_at(&mut self, t: f64, u: &[f64], index: usize, values: &mut [f64]) -> Result<(), Error> {
        let mut wanted = [Wanted::new(index, values)];
        self.observe_many(t, u, &mut wanted)?;
        self.check_status(wanted[0].status)
    }

    /// Computes several observed values, sharing their work. A fault is left in the `status` of each value that it
    /// spoils, for [`Instance::check_status`].
    pub fn observe_many(&mut self, t: f64, u: &[f64], wanted: &mut [Wanted]) -> Result<(), Error> {
        let arguments = [Buffer::F64(&[t]), Buffer::F64(u)];
        self.check_buffers(&self.interface.entries[self.rhs_entry()?].arguments, arguments.into_iter())?;
        for one in &*wanted {
            self.check_cells(&self.interface.observed[one.index], one.values.len())?;
        }
        self.engine.observe(&arguments, wanted)
    }

    /// The fault that a status stands for, if any.
    pub fn check_status(&self, status: i64) -> Result<(), Error> {
        Error::check(&self.interface, &self.sizes, status)
    }

    fn rhs_entry(&self) -> Result<usize, Error> {
        self.rhs.map_or_else(|| self.find_entry(Call::Rhs), Ok)
    }

    fn set_defaults(&mut self, chosen: impl Fn(&Variable) -> bool) -> Result<(), Error> {
        for (index, input) in self.interface.inputs.iter().enumerate() {
            let fits = |values: &&[f64]| values.len() == 1 || values.len() == self.count(&input.variable);
            if let Some(values) = input.default.as_deref().filter(fits)
                && chosen(&input.variable)
            {
                self.engine.set_input(Input::new(index), values)?;
            }
        }
        Ok(())
    }

    fn check_cells(&self, variable: &Variable, given: usize) -> Result<(), Error> {
        check_count(format_args!("`{}`", variable.name), self.count(variable), given)
    }

    fn check_buffers<'a>(&self, ports: &[Port], given: impl ExactSizeIterator<Item = Buffer<'a>>) -> Result<(), Error> {
        check_count("the list of buffers", ports.len(), given.len())?;
        for (&port, buffer) in ports.iter().zip(given) {
            let (decl, (ty, len)) = (&self.interface.ports[port.index()], buffer.layout());
            if ty != decl.ty {
                return Err(Error::Invalid(format!("`{}` holds {:?}, not {ty:?}", decl.name, decl.ty)));
            }
            check_count(format_args!("`{}`", decl.name), self.port_len(port), len)?;
        }
        Ok(())
    }
}

/// Whether a variable's shape depends on any size.
pub fn is_sized(variable: &Variable) -> bool {
    variable.shape.iter().any(|extent| extent.size.is_some())
}

/// Fails unless an instance may use this many threads.
pub fn check_threads(threads: usize) -> Result<(), Error> {
    if (1..=MAX_THREADS).contains(&threads) {
        return Ok(());
    }
    Err(Error::Invalid(format!("the number of threads must be from 1 to {MAX_THREADS}")))
}

pub(crate) fn check_count(what: impl std::fmt::Display, needed: usize, given: usize) -> Result<(), Error> {
    if needed == given {
        return Ok(());
    }
    Err(Error::Invalid(format!("{what} has {needed} value{}, not {given}", if needed == 1 { "" } else { "s" })))
}
