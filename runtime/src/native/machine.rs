//! The memory and the threads that steps run on.

use super::arena::Arena;
use super::code::Code;
use super::kept::Kept;
use super::team::{Crew, Frame, Team};
use crate::lanes::{Inputs, Threads};
use crate::{Buffer, BufferMut, Error, routine};
use esmc_plan::{Extent, Input, KEPT, NO_FAULT, PORTS, Place, Port, SLAB, Step, cell_count};

/// Its memories always hold what the plan asks for at its sizes. Every method takes the code that it was made for,
/// or code with the same kept arena for which it has [reserved](Machine::reserve) memory since its sizes and threads
/// were last set.
pub(super) struct Machine {
    sizes: Vec<i64>,
    kept: Kept,
    slab: Arena,
    team: Team,
    /// The start of each memory, and then of each port's buffer in the call that last bound it.
    bases: Vec<*mut u8>,
}

// SAFETY: the bases point into the machine's own memories, or are used only within the call that binds them. A host's
// parallel-for may be called from any thread that may use the instance.
unsafe impl Send for Machine {}

struct KeptInputs<'a> {
    kept: &'a Kept,
    code: &'a Code,
    sizes: &'a [i64],
}

impl Inputs for KeptInputs<'_> {
    fn values(&self, input: Input) -> Option<&[f64]> {
        self.kept.values(self.code, self.sizes, input)
    }
}

impl Machine {
    /// With every size at 0, and one thread.
    pub fn new(code: &Code) -> Result<Self, Error> {
        let sizes = vec![0; code.interface.sizes.len()];
        let mut machine = Machine {
            kept: Kept::new(code, &sizes)?,
            slab: Arena::new(code.plan.slab_bytes.at(&sizes))?,
            team: Team::new(Crew::Alone, 1, code.plan.scratch_bytes.at(&sizes))?,
            bases: vec![std::ptr::null_mut(); PORTS + code.interface.ports.len()],
            sizes,
        };
        machine.bind_memories();
        Ok(machine)
    }

    pub fn sizes(&self) -> &[i64] {
        &self.sizes
    }

    /// On failure the sizes stay as they were. The scratch and the slab may have grown, which does no harm, since
    /// nothing in them outlasts a call.
    pub fn resize(&mut self, code: &Code, sizes: &[i64]) -> Result<(), Error> {
        self.grow(code.plan.scratch_bytes.at(sizes), code.plan.slab_bytes.at(sizes))?;
        self.kept.resize(code, &self.sizes, sizes)?;
        self.bind_memories();
        self.sizes.copy_from_slice(sizes);
        Ok(())
    }

    /// Makes sure of the scratch and the slab that some code needs.
    pub fn reserve(&mut self, code: &Code) -> Result<(), Error> {
        self.grow(code.plan.scratch_bytes.at(&self.sizes), code.plan.slab_bytes.at(&self.sizes))
    }

    fn grow(&mut self, scratch_bytes: i64, slab_bytes: i64) -> Result<(), Error> {
        self.team.reserve(scratch_bytes)?;
        if let Some(slab) = self.slab.grown(slab_bytes)? {
            self.slab = slab;
            self.bind_memories();
        }
        Ok(())
    }

    pub fn input(&self, code: &Code, input: Input) -> Option<&[f64]> {
        self.kept.values(code, &self.sizes, input)
    }

    /// Returns whether any bit has changed.
    pub fn set_input(&mut self, code: &Code, input: Input, values: &[f64]) -> bool {
        self.kept.set_input(code, &self.sizes, input, values)
    }

    /// Lends the inputs and the threads.
    pub fn lend<R>(&mut self, code: &Code, work: impl FnOnce(&dyn Inputs, &mut dyn Threads) -> R) -> R {
        let Machine { kept, sizes, team, .. } = self;
        work(&KeptInputs { kept, code, sizes }, team)
    }

    /// Whether it has exactly this many threads, and none is the host's.
    pub fn owns_threads(&self, threads: usize) -> bool {
        self.team.owns(threads)
    }

    pub fn set_crew(&mut self, code: &Code, crew: Crew, threads: usize) -> Result<(), Error> {
        self.team = Team::new(crew, threads, code.plan.scratch_bytes.at(&self.sizes))?;
        Ok(())
    }

    fn bind_memories(&mut self) {
        self.bases[KEPT] = self.kept.start();
        self.bases[SLAB] = self.slab.at(0);
    }

    pub fn bind_arguments(&mut self, ports: &[Port], buffers: &[Buffer]) {
        for (port, buffer) in ports.iter().zip(buffers) {
            self.bases[PORTS + port.index()] = buffer.as_ptr().cast_mut();
        }
    }

    fn bind_results(&mut self, ports: &[Port], buffers: &mut [BufferMut]) {
        for (port, buffer) in ports.iter().zip(buffers) {
            self.bases[PORTS + port.index()] = buffer.as_mut_ptr();
        }
    }

    /// Runs an entry, and gives its status.
    ///
    /// # Safety
    /// The buffers have the types and the lengths of the entry's ports.
    #[inline]
    pub unsafe fn call(&mut self, code: &Code, entry: usize, arguments: &[Buffer], results: &mut [BufferMut]) -> i64 {
        let signature = &code.interface.entries[entry];
        self.bind_arguments(&signature.arguments, arguments);
        self.bind_results(&signature.results, results);
        let plan = &code.plan.entries[entry];
        // SAFETY: each port of the entry has just been bound, and the status is where the plan says once the steps
        // have run.
        unsafe {
            self.run(code, &plan.steps);
            plan.status.as_ref().map_or(NO_FAULT, |place| self.status(place))
        }
    }

    /// Runs steps in order.
    ///
    /// # Safety
    /// The steps are of this machine's code. Each port that they use is bound to a live buffer of its type and length.
    pub unsafe fn run(&mut self, code: &Code, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Kernel(kernel) => {
                    let frame = Frame { functions: &code.functions, bases: &self.bases, sizes: &self.sizes };
                    // SAFETY: the memories have the plan's sizes, and the caller vouches for the ports.
                    unsafe { self.team.run(kernel, &frame) }
                }
                Step::Routine { routine, arguments, result: (place, shape) } => {
                    let [left, right] = [&arguments[0], &arguments[1]].map(|(place, shape)| self.array(place, shape));
                    // SAFETY: the plan gives each array a place of its shape, and the result overlaps no operand.
                    unsafe { routine::run(*routine, &[&*left, &*right], &mut *self.array(place, shape)) }
                }
            }
        }
    }

    /// The binary64 cells of a dense array.
    pub fn array(&self, place: &Place, shape: &[Extent]) -> *mut [f64] {
        std::ptr::slice_from_raw_parts_mut(self.address(place).cast(), cell_count(shape, &self.sizes))
    }

    /// # Safety
    /// The plan puts a status at this place.
    pub unsafe fn status(&self, place: &Place) -> i64 {
        // SAFETY: the caller's promise.
        unsafe { self.address(place).cast::<i64>().read() }
    }

    fn address(&self, place: &Place) -> *mut u8 {
        self.bases[place.base].wrapping_add(place.offset.at(&self.sizes) as usize)
    }
}
