//! Checks each request against the code's own interface, and runs the steps that it needs.

use super::code::Code;
use super::float_mode::FloatMode;
use super::machine::Machine;
use super::observe::Agenda;
use super::pool::Pool;
use super::team::{Crew, HostLoop};
use crate::lanes::{Inputs, Threads};
use crate::{Buffer, BufferMut, Engine, Error, Wanted, check};
use esmc_plan::{Cadence, Input};
use std::sync::Arc;

/// Runs compiled code. Once its sizes and threads are set, it allocates nothing.
///
/// It repeats the checks of an [`Instance`](crate::Instance), so that what the kernels may touch is decided here alone.
pub(crate) struct Native {
    pub(super) code: Arc<Code>,
    pub(super) machine: Machine,
    /// The earliest section whose results are out of date.
    pub(super) stale: Cadence,
    agenda: Agenda,
}

impl Native {
    /// An engine with every size at 0.
    pub fn new(code: Arc<Code>) -> Result<Self, Error> {
        Ok(Native { machine: Machine::new(&code)?, stale: Cadence::Const, agenda: Agenda::new(&code), code })
    }

    /// Runs later calls as at most `tasks` tasks of the host's, and stops the engine's own threads.
    ///
    /// # Safety
    /// The loop's function does what [`ParallelForFn`](super::ParallelForFn) says, with its context, until it is
    /// replaced.
    pub unsafe fn set_parallel_for(&mut self, tasks: usize, host: HostLoop) -> Result<(), Error> {
        check::threads(tasks)?;
        self.machine.set_crew(&self.code, Crew::Host(host), tasks)
    }

    /// Lends the inputs and the threads to an integrator, which has code of its own.
    pub fn lend<R>(&mut self, work: impl FnOnce(&dyn Inputs, &mut dyn Threads) -> R) -> R {
        self.machine.lend(&self.code, work)
    }

    /// Runs the sections that are out of date.
    fn refresh(&mut self) {
        let plan = &self.code.plan;
        for (cadence, steps) in [(Cadence::Const, &plan.constant), (Cadence::Segment, &plan.segment)] {
            if self.stale <= cadence {
                // SAFETY: these are steps of the machine's code, and they read no port.
                unsafe { self.machine.run(&self.code, steps) };
            }
        }
        self.stale = Cadence::Continuous;
    }
}

impl Engine for Native {
    fn set_input(&mut self, input: Input, values: &[f64]) -> Result<(), Error> {
        check::input_values(&self.code.interface, self.machine.sizes(), input, values)?;
        let has_changed = self.machine.set_input(&self.code, input, values);
        if has_changed {
            self.stale = self.stale.min(self.code.interface.inputs[input.index()].cadence);
        }
        Ok(())
    }

    fn input(&self, input: Input) -> Option<&[f64]> {
        self.machine.input(&self.code, input)
    }

    fn set_sizes(&mut self, sizes: &[i64]) -> Result<(), Error> {
        // The kernels leave out the bounds checks that the ranges of the sizes make needless.
        check::sizes(&self.code.interface, sizes)?;
        self.machine.resize(&self.code, sizes)?;
        self.stale = Cadence::Const;
        Ok(())
    }

    fn set_threads(&mut self, threads: usize) -> Result<(), Error> {
        check::threads(threads)?;
        if self.machine.owns_threads(threads) {
            return Ok(());
        }
        let crew = if threads == 1 { Crew::Alone } else { Crew::Own(Pool::new(threads)?) };
        self.machine.set_crew(&self.code, crew, threads)
    }

    fn call(&mut self, entry: usize, arguments: &[Buffer], results: &mut [BufferMut]) -> Result<i64, Error> {
        check::call(&self.code.interface, self.machine.sizes(), entry, arguments, results)?;
        let _mode = FloatMode::STANDARD.enter();
        self.refresh();
        // SAFETY: the request has passed the check.
        Ok(unsafe { self.machine.call(&self.code, entry, arguments, results) })
    }

    fn observe(&mut self, arguments: &[Buffer], wanted: &mut [Wanted]) -> Result<(), Error> {
        check::observation(&self.code.interface, self.machine.sizes(), arguments, wanted)?;
        let _mode = FloatMode::STANDARD.enter();
        self.refresh();

        self.machine.bind_arguments(self.code.interface.rhs_arguments(), arguments);
        // SAFETY: the arguments of `rhs` have just been bound to buffers that passed the check.
        unsafe { self.agenda.run(&self.code, &mut self.machine, wanted) };
        Ok(())
    }
}
