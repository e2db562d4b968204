//! The engine that follows a [`Plan`] through a table of compiled functions.

mod arena;
mod float_mode;
mod kept;
mod observe;
mod pool;
mod team;

pub use float_mode::FloatMode;
pub use team::{HostLoop, ParallelForFn, TaskFn};

use crate::instance::check_threads;
use crate::{Buffer, BufferMut, Engine, Error, Wanted, routine};
use arena::Arena;
use esmc_plan::{
    Cadence, Call, Extent, Input, Interface, KEPT, KernelFn, NO_FAULT, PORTS, Place, Plan, Port, SLAB, Step,
};
use kept::Kept;
use pool::Pool;
use std::sync::Arc;
use team::{Crew, Frame, Team};

/// A compiled model, which any number of engines share.
pub struct Code {
    interface: Arc<Interface>,
    plan: Plan,
    functions: Vec<KernelFn>,
    _owner: Box<dyn Send + Sync>,
}

impl Code {
    /// Joins a plan with its functions. `owner` is dropped after the last engine.
    ///
    /// # Safety
    /// The plan and the functions were compiled together for this interface and for this CPU, and the functions stay
    /// valid for as long as `owner` lives.
    pub unsafe fn new(
        interface: Arc<Interface>,
        plan: Plan,
        functions: Vec<KernelFn>,
        owner: Box<dyn Send + Sync>,
    ) -> Arc<Self> {
        Arc::new(Code { interface, plan, functions, _owner: owner })
    }
}

/// Runs compiled code. Once its sizes and threads are set, it allocates nothing.
pub struct Native {
    code: Arc<Code>,
    machine: Machine,
    /// The earliest section whose results are out of date.
    stale: Cadence,
    agenda: observe::Agenda,
}

/// The memory and the threads that steps run on.
struct Machine {
    sizes: Vec<i64>,
    kept: Kept,
    slab: Arena,
    team: Team,
    /// Bound again by each call.
    bases: Vec<*mut u8>,
}

// SAFETY: the bases are used only within the call that binds them, and a host's parallel-for may be called from any
// thread that may use the instance.
unsafe impl Send for Machine {}

impl Native {
    /// An engine with every size at 0.
    pub fn new(code: Arc<Code>) -> Result<Self, Error> {
        let sizes = vec![0; code.interface.sizes.len()];
        let machine = Machine {
            kept: Kept::new(&code, &sizes)?,
            slab: Arena::new(code.plan.slab_bytes.at(&sizes))?,
            team: Team::new(Crew::Alone, 1, code.plan.scratch_bytes.at(&sizes))?,
            bases: vec![std::ptr::null_mut(); PORTS + code.interface.ports.len()],
            sizes,
        };
        Ok(Native { machine, stale: Cadence::Const, agenda: observe::Agenda::new(&code), code })
    }

    /// Runs later calls as at most `tasks` tasks of the host's, and stops the engine's own threads.
    ///
    /// # Safety
    /// The loop's function does what [`ParallelForFn`] says, with its context, until it is replaced.
    pub unsafe fn set_parallel_for(&mut self, tasks: usize, host: HostLoop) -> Result<(), Error> {
        check_threads(tasks)?;
        self.set_crew(Crew::Host(host), tasks)
    }

    fn set_crew(&mut self, crew: Crew, threads: usize) -> Result<(), Error> {
        self.machine.team = Team::new(crew, threads, self.code.plan.scratch_bytes.at(&self.machine.sizes))?;
        Ok(())
    }

    /// Runs the sections that are out of date.
    fn refresh(&mut self) {
        let (code, machine) = (&*self.code, &mut self.machine);
        machine.bases[KEPT] = machine.kept.start();
        machine.bases[SLAB] = machine.slab.at(0);
        for (cadence, steps) in [(Cadence::Const, &code.plan.constant), (Cadence::Segment, &code.plan.segment)] {
            if self.stale <= cadence {
                steps.iter().for_each(|step| machine.run(code, step));
            }
        }
        self.stale = Cadence::Continuous;
    }
}

impl Engine for Native {
    fn set_input(&mut self, input: Input, values: &[f64]) -> Result<(), Error> {
        if self.machine.kept.set_input(&self.code, &self.machine.sizes, input, values) {
            self.stale = self.stale.min(self.code.interface.inputs[input.index()].cadence);
        }
        Ok(())
    }

    fn set_sizes(&mut self, sizes: &[i64]) -> Result<(), Error> {
        let (plan, machine) = (&self.code.plan, &mut self.machine);
        machine.team.reserve(plan.scratch_bytes.at(sizes))?;
        if let Some(slab) = machine.slab.grown(plan.slab_bytes.at(sizes))? {
            machine.slab = slab;
        }
        machine.kept.resize(&self.code, &machine.sizes, sizes)?;
        machine.sizes.copy_from_slice(sizes);
        self.stale = Cadence::Const;
        Ok(())
    }

    fn set_threads(&mut self, threads: usize) -> Result<(), Error> {
        if self.machine.team.owns(threads) {
            return Ok(());
        }
        self.set_crew(if threads == 1 { Crew::Alone } else { Crew::Own(Pool::new(threads)?) }, threads)
    }

    fn call(&mut self, entry: usize, arguments: &[Buffer], results: &mut [BufferMut]) -> Result<i64, Error> {
        let _mode = FloatMode::STANDARD.enter();
        self.refresh();
        let (code, machine) = (&*self.code, &mut self.machine);
        let (signature, plan) = (&code.interface.entries[entry], &code.plan.entries[entry]);
        machine.bind_arguments(code, &signature.arguments, arguments);
        assert_eq!(signature.results.len(), results.len());
        for (&port, buffer) in signature.results.iter().zip(results) {
            machine.check(code, port, buffer.shared());
            machine.bases[PORTS + port.index()] = buffer.as_mut_ptr();
        }
        plan.steps.iter().for_each(|step| machine.run(code, step));
        Ok(plan.status.as_ref().map_or(NO_FAULT, |place| machine.status(place)))
    }

    fn observe(&mut self, arguments: &[Buffer], wanted: &mut [Wanted]) -> Result<(), Error> {
        let _mode = FloatMode::STANDARD.enter();
        self.refresh();
        let rhs = self.code.interface.entries.iter().find(|entry| entry.call == Call::Rhs);
        self.machine.bind_arguments(&self.code, rhs.map_or(&[], |rhs| &rhs.arguments), arguments);
        self.agenda.run(&self.code, &mut self.machine, wanted);
        Ok(())
    }
}

impl Machine {
    /// The kernels trust their buffers, so safe code must not be able to pass wrong ones.
    fn check(&self, code: &Code, port: Port, buffer: Buffer) {
        let decl = &code.interface.ports[port.index()];
        assert_eq!(buffer.layout(), (decl.ty, decl.len.at(&self.sizes) as usize));
    }

    fn bind_arguments(&mut self, code: &Code, ports: &[Port], buffers: &[Buffer]) {
        assert_eq!(ports.len(), buffers.len());
        for (&port, &buffer) in ports.iter().zip(buffers) {
            self.check(code, port, buffer);
            self.bases[PORTS + port.index()] = buffer.as_ptr().cast_mut();
        }
    }

    /// Runs a step whose ports are bound.
    fn run(&mut self, code: &Code, step: &Step) {
        match step {
            Step::Kernel(kernel) => {
                let frame = Frame { functions: &code.functions, bases: &self.bases, sizes: &self.sizes };
                // SAFETY: the memories have the plan's sizes, and the ports were checked when they were bound.
                unsafe { self.team.run(kernel, &frame) }
            }
            Step::Routine { routine, arguments, result } => {
                let [left, right] = [0, 1].map(|position| self.array(&arguments[position]));
                // SAFETY: the plan gives each array a place of its shape, and the result overlaps no operand.
                unsafe { routine::run(*routine, &[&*left, &*right], &mut *self.array(result)) }
            }
        }
    }

    fn address(&self, place: &Place) -> *mut u8 {
        self.bases[place.base].wrapping_add(place.offset.at(&self.sizes) as usize)
    }

    fn array(&self, (place, shape): &(Place, Vec<Extent>)) -> *mut [f64] {
        std::ptr::slice_from_raw_parts_mut(self.address(place).cast(), count(shape, &self.sizes))
    }

    fn status(&self, place: &Place) -> i64 {
        // SAFETY: the plan puts an integer there.
        unsafe { self.address(place).cast::<i64>().read() }
    }
}

fn count(shape: &[Extent], sizes: &[i64]) -> usize {
    shape.iter().map(|extent| extent.len(sizes) as usize).product()
}
