//! What a host holds, whichever backend runs the model: names, defaults, and the calls by their meaning.

use crate::checked::Checked;
use crate::names::list;
use crate::native::{Code, Native, Tiered, Tiers};
use crate::{Buffer, BufferMut, Engine, Error, Names, Wanted, check, jacobian};
use esmc_plan::{Call, Input, Interface, Port, Variable};
use std::ops::Range;
use std::sync::Arc;

/// One running copy of a model, with its own inputs, sizes and threads.
///
/// A wrong name, position, type or length is an [`Error::Invalid`]. The few methods that return no `Result` panic at a
/// position that the interface lacks, as a slice does.
pub struct Instance<E = Box<dyn Engine>> {
    pub(crate) engine: Checked<E>,
    pub(crate) states: Names,
    pub(crate) inputs: Names,
    pub(crate) observed: Names,
    /// The position of [`Call::Rhs`], which is asked for too often to search for.
    rhs: Option<usize>,
    revision: u64,
    /// For each input, the revision at which it was last set, or 0.
    set_at: Vec<u64>,
    pub(crate) jacobian: jacobian::Cache,
}

impl Instance {
    /// A new instance of compiled code.
    pub fn native(code: Arc<Code>) -> Result<Self, Error> {
        Instance::new(code.interface().clone(), Box::new(Native::new(code)?))
    }

    /// A new instance of code that is compiled as it is needed, and that may be replaced between two calls.
    pub fn tiered(tiers: Arc<dyn Tiers>) -> Result<Self, Error> {
        Instance::new(tiers.layout().interface().clone(), Box::new(Tiered::new(tiers)?))
    }
}

impl<E: Engine> Instance<E> {
    /// Takes a new engine that runs this interface, and gives the inputs their defaults. Every size starts at 0.
    pub fn new(interface: Arc<Interface>, engine: E) -> Result<Self, Error> {
        let mut instance = Instance {
            states: Names::new(interface.states.iter().map(|state| &*state.variable.name)),
            inputs: Names::new(interface.inputs.iter().map(|input| &*input.variable.name)),
            observed: Names::new(interface.observed.iter().map(|variable| &*variable.name)),
            rhs: interface.entry(Call::Rhs),
            revision: 0,
            set_at: vec![0; interface.inputs.len()],
            jacobian: jacobian::Cache::default(),
            engine: Checked::new(interface, engine),
        };
        instance.set_defaults(|_| true)?;
        Ok(instance)
    }

    /// The model's declarations.
    pub fn interface(&self) -> &Arc<Interface> {
        self.engine.interface()
    }

    /// A number that grows from 0 whenever an input or a size is set.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// The value of each size.
    pub fn sizes(&self) -> &[i64] {
        self.engine.sizes()
    }

    /// The number of cells of a variable, at the present sizes.
    pub fn count(&self, variable: &Variable) -> usize {
        variable.count(self.sizes())
    }

    /// The number of elements of a port, at the present sizes.
    pub fn port_len(&self, port: Port) -> usize {
        self.engine.port_len(port)
    }

    /// The length of the flat state.
    pub fn state_count(&self) -> usize {
        self.interface().states.len().checked_sub(1).map_or(0, |last| self.state_range(last).end)
    }

    /// Where the state at this position of the interface lies in the flat state.
    pub fn state_range(&self, state: usize) -> Range<usize> {
        let state = &self.interface().states[state];
        let start = state.offset.at(self.sizes()) as usize;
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
        self.engine.find_entry(call)
    }

    /// Allows later calls this many threads, the caller's included.
    pub fn set_threads(&mut self, threads: usize) -> Result<(), Error> {
        self.engine.set_threads(threads)
    }

    /// Gives each size a value. If any changes, inputs whose shapes depend on a size return to their defaults.
    pub fn set_sizes(&mut self, sizes: &[i64]) -> Result<(), Error> {
        let has_changed = self.engine.set_sizes(sizes)?;
        if has_changed {
            self.revision += 1;
            self.jacobian.note_sizes();
            self.set_defaults(Variable::is_sized)?;
        }
        Ok(())
    }

    /// Sets every cell of a parameter or a forcing.
    pub fn set_input(&mut self, name: &str, values: &[f64]) -> Result<(), Error> {
        self.set_input_at(self.find_input(name)?, values)
    }

    /// As [`Instance::set_input`], without the look-up.
    pub fn set_input_at(&mut self, input: Input, values: &[f64]) -> Result<(), Error> {
        check::cells(check::input(self.interface(), input)?, self.sizes(), values.len())?;
        self.store_input(input, values)
    }

    /// Gives all cells of an input one value.
    pub fn fill_input(&mut self, input: Input, value: f64) -> Result<(), Error> {
        self.store_input(input, &[value])
    }

    /// The cells of an input, if it has any.
    pub fn input(&self, input: Input) -> Option<&[f64]> {
        self.engine.input(input)
    }

    /// Whether an input has ever been set.
    pub fn was_set(&self, input: Input) -> bool {
        self.set_at[input.index()] > 0
    }

    /// Takes the inputs that another instance, which declares the same, has been given after some revision of its own.
    pub fn copy_inputs(&mut self, from: &Instance<E>, since: u64) -> Result<(), Error> {
        self.copy_inputs_among(from, since, (0..from.set_at.len()).map(Input::new))
    }

    /// The same for some of them.
    pub fn copy_inputs_among(
        &mut self,
        from: &Instance<E>,
        since: u64,
        inputs: impl Iterator<Item = Input>,
    ) -> Result<(), Error> {
        inputs
            .filter(|input| from.set_at[input.index()] > since)
            .filter_map(|input| Some((input, from.engine.input(input)?)))
            .try_for_each(|(input, values)| self.store_input(input, values))
    }

    /// Takes one value for all cells, or one for each.
    fn store_input(&mut self, input: Input, values: &[f64]) -> Result<(), Error> {
        self.engine.set_input(input, values)?;
        self.revision += 1;
        self.set_at[input.index()] = self.revision;
        self.jacobian.note_input(input);
        Ok(())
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
        let states = self.interface().states.iter().enumerate();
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
        self.engine.call(entry, arguments, results)
    }

    /// Runs an entry that looks ahead, where a rule may fault that no step will ever reach. Its results hold even so.
    pub fn call_despite_faults(
        &mut self,
        entry: usize,
        arguments: &[Buffer],
        results: &mut [BufferMut],
    ) -> Result<(), Error> {
        self.engine.run(entry, arguments, results).map(drop)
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
        // Observed values take the arguments of `rhs`, so without that call there are none.
        self.rhs_entry()?;
        self.engine.observe(&[Buffer::F64(&[t]), Buffer::F64(u)], wanted)
    }

    /// The fault that a status stands for, if any.
    pub fn check_status(&self, status: i64) -> Result<(), Error> {
        Error::check(self.interface(), self.sizes(), status)
    }

    fn rhs_entry(&self) -> Result<usize, Error> {
        self.rhs.map_or_else(|| self.find_entry(Call::Rhs), Ok)
    }

    /// A default that lists its cells applies only at the sizes at which the input has that many.
    fn set_defaults(&mut self, chosen: impl Fn(&Variable) -> bool) -> Result<(), Error> {
        let interface = self.interface().clone();
        for (index, input) in interface.inputs.iter().enumerate() {
            let Some(values) = &input.default else { continue };
            let fits = values.len() == 1 || values.len() == self.count(&input.variable);
            if fits && chosen(&input.variable) {
                self.engine.set_input(Input::new(index), values)?;
            }
        }
        Ok(())
    }
}
