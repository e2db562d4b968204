//! An engine with the checks in front of it, so that every backend refuses a wrong request in the same words.

use crate::lanes::{Inputs, Threads};
use crate::native::{HostLoop, Native};
use crate::{Buffer, BufferMut, Engine, Error, Wanted, check};
use esmc_plan::{Call, Input, Interface, Port};
use std::sync::Arc;

/// The only holder of an instance's engine. It knows positions and counts, and nothing of names or defaults.
pub(crate) struct Checked<E> {
    interface: Arc<Interface>,
    engine: E,
    sizes: Vec<i64>,
}

impl<E: Engine> Checked<E> {
    /// Takes a new engine, whose sizes are all 0.
    pub fn new(interface: Arc<Interface>, engine: E) -> Self {
        Checked { sizes: vec![0; interface.sizes.len()], interface, engine }
    }

    pub fn interface(&self) -> &Arc<Interface> {
        &self.interface
    }

    pub fn sizes(&self) -> &[i64] {
        &self.sizes
    }

    pub fn port_len(&self, port: Port) -> usize {
        self.interface.ports[port.index()].len.at(&self.sizes) as usize
    }

    pub fn find_entry(&self, call: Call) -> Result<usize, Error> {
        let found = self.interface.entry(call.clone());
        found.ok_or_else(|| Error::Invalid(format!("the model was compiled without `{call}`")))
    }

    /// As [`Checked::find_entry`], for a call whose name would mean nothing to a host.
    pub fn find_derivative(&self, call: Call) -> Result<usize, Error> {
        let found = self.interface.entry(call);
        found.ok_or_else(|| Error::Invalid("the model was compiled without these derivatives".into()))
    }

    pub fn set_threads(&mut self, threads: usize) -> Result<(), Error> {
        check::threads(threads)?;
        self.engine.set_threads(threads)
    }

    /// Returns whether any size has changed.
    pub fn set_sizes(&mut self, sizes: &[i64]) -> Result<bool, Error> {
        check::sizes(&self.interface, sizes)?;
        if sizes == self.sizes {
            return Ok(false);
        }
        self.engine.set_sizes(sizes)?;
        self.sizes.copy_from_slice(sizes);
        Ok(true)
    }

    /// Takes one value for all cells, or one for each.
    pub fn set_input(&mut self, input: Input, values: &[f64]) -> Result<(), Error> {
        check::input_values(&self.interface, &self.sizes, input, values)?;
        self.engine.set_input(input, values)
    }

    pub fn input(&self, input: Input) -> Option<&[f64]> {
        self.engine.input(input)
    }

    /// Runs an entry, and gives its status.
    pub fn run(&mut self, entry: usize, arguments: &[Buffer], results: &mut [BufferMut]) -> Result<i64, Error> {
        check::call(&self.interface, &self.sizes, entry, arguments, results)?;
        self.engine.call(entry, arguments, results)
    }

    /// Runs an entry that cannot fault, on buffers that were made for it. The checks in front are left out, so a wrong
    /// buffer is a panic, or an error from an engine that runs native code.
    pub fn run_fitted(&mut self, entry: usize, arguments: &[Buffer], results: &mut [BufferMut]) -> Result<(), Error> {
        self.engine.call(entry, arguments, results).map(drop)
    }

    /// Runs an entry, and makes an error of its fault.
    pub fn call(&mut self, entry: usize, arguments: &[Buffer], results: &mut [BufferMut]) -> Result<(), Error> {
        let status = self.run(entry, arguments, results)?;
        Error::check(&self.interface, &self.sizes, status)
    }

    pub fn observe(&mut self, arguments: &[Buffer], wanted: &mut [Wanted]) -> Result<(), Error> {
        check::observation(&self.interface, &self.sizes, arguments, wanted)?;
        self.engine.observe(arguments, wanted)
    }
}

impl Checked<Native> {
    /// See [`Native::lend`].
    pub fn lend<R>(&mut self, work: impl FnOnce(&dyn Inputs, &mut dyn Threads) -> R) -> R {
        self.engine.lend(work)
    }

    /// # Safety
    /// As for [`Native::set_parallel_for`].
    pub unsafe fn set_parallel_for(&mut self, tasks: usize, host: HostLoop) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { self.engine.set_parallel_for(tasks, host) }
    }
}
