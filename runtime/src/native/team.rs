//! Shares a kernel's units among threads.
//!
//! Each thread has a share of its own, the same on every call, so its cache stays warm. It takes half of what is left
//! at a time, and then helps with the other shares. Any one thread therefore finishes the kernel if no other arrives.

use super::arena::Arena;
use super::float_mode::FloatMode;
use super::pool::{Pool, Task};
use crate::lanes::Threads;
use crate::{Error, check};
use esmc_plan::{Kernel, KernelFn, WORK_PER_NANOSECOND};
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64};
use std::time::Duration;

/// The least work that is worth giving to a thread.
const WORK_PER_THREAD: i64 = 8_000 * WORK_PER_NANOSECOND;
/// The least work that is worth taking from a share.
const WORK_PER_RUN: i64 = 4_000 * WORK_PER_NANOSECOND;
/// A run of rows computes again the rows that warm its buffers up, so it is at least this many times as long.
const ROWS_PER_WARM_UP: i64 = 16;
/// Threads' scratch areas lie whole pages apart, so that no thread prefetches another's lines.
const PAGE: i64 = 4096;

/// Calls `task(data, index)` once for each `index` below `count`, in any order and on any threads, and then returns.
pub(crate) type ParallelForFn =
    unsafe extern "C" fn(context: *mut c_void, count: c_int, task: TaskFn, data: *mut c_void);

/// One task of a [`ParallelForFn`].
type TaskFn = unsafe extern "C" fn(data: *mut c_void, index: c_int);

/// A parallel loop that the host lends.
#[derive(Clone, Copy)]
pub(crate) struct HostLoop {
    /// The loop.
    pub function: ParallelForFn,
    /// Its first argument.
    pub context: *mut c_void,
    /// The mode in which it is called. Threads that it starts inherit that, and go on to run the host's own code.
    pub mode: FloatMode,
}

/// Where threads come from.
pub(crate) enum Crew {
    Alone,
    Own(Pool),
    Host(HostLoop),
}

/// The threads of one instance, with their scratch.
pub(crate) struct Team {
    crew: Crew,
    /// The next unit of each thread's share.
    cursors: Vec<Cursor>,
    scratch: Arena,
    stride: i64,
}

#[derive(Default)]
#[repr(align(128))]
struct Cursor(AtomicI64);

/// What every call of a kernel's functions needs.
pub(crate) struct Frame<'a> {
    pub functions: &'a [KernelFn],
    pub bases: &'a [*mut u8],
    pub sizes: &'a [i64],
}

/// One kernel in progress.
struct Job<'a> {
    kernel: &'a Kernel,
    frame: &'a Frame<'a>,
    scratch: &'a Arena,
    stride: i64,
    cursors: &'a [Cursor],
    units: i64,
    /// The fewest units of a run.
    grain: i64,
}

// SAFETY: threads write through the bases only within their own units, and to their own scratch.
unsafe impl Sync for Job<'_> {}

impl Team {
    pub fn new(crew: Crew, threads: usize, scratch_bytes: i64) -> Result<Self, Error> {
        let stride = stride(scratch_bytes);
        let scratch = Arena::new(stride.saturating_mul(threads as i64))?;
        Ok(Team { crew, cursors: (0..threads).map(|_| Cursor::default()).collect(), scratch, stride })
    }

    /// Whether these are `threads` threads of the instance's own.
    pub fn owns(&self, threads: usize) -> bool {
        let is_own = match &self.crew {
            Crew::Alone => true,
            Crew::Own(pool) => pool.has_workers(),
            Crew::Host(_) => false,
        };
        is_own && self.cursors.len() == threads
    }

    /// Makes sure that each thread has this much scratch.
    pub fn reserve(&mut self, scratch_bytes: i64) -> Result<(), Error> {
        let stride = stride(scratch_bytes);
        if let Some(scratch) = self.scratch.grown(stride.saturating_mul(self.cursors.len() as i64))? {
            self.scratch = scratch;
            self.stride = stride;
        }
        Ok(())
    }

    /// Runs a whole kernel.
    ///
    /// # Safety
    /// The frame and the scratch are those that the kernel's plan asks for.
    pub unsafe fn run(&mut self, kernel: &Kernel, frame: &Frame) {
        let units = kernel.units(frame.sizes);
        let work = kernel.work.at(frame.sizes);
        let threads = (self.cursors.len() as i64).min(units).min(work / WORK_PER_THREAD).max(1) as usize;
        let cursors = &self.cursors[..threads];
        let mut job = Job { kernel, frame, scratch: &self.scratch, stride: self.stride, cursors, units, grain: units };
        if threads == 1 {
            return job.run(0, 0..units);
        }
        job.grain = grain(kernel, units, work);
        cursors.iter().enumerate().for_each(|(share, cursor)| cursor.0.store(job.start(share), Relaxed));
        self.crew.share(threads, Duration::from_nanos((work / WORK_PER_NANOSECOND) as u64), &|thread| job.join(thread));
    }
}

impl Threads for Team {
    fn count(&self) -> usize {
        self.cursors.len()
    }

    fn run(&mut self, threads: usize, task: Task) {
        let in_standard_mode = |thread| {
            let _mode = FloatMode::STANDARD.enter();
            task(thread);
        };
        match threads.min(self.count()) {
            0 | 1 => in_standard_mode(0),
            // Such work is always long enough to wake a thread for.
            threads => self.crew.share(threads, Duration::MAX, &in_standard_mode),
        }
    }
}

/// Threads for an integrator that has no library around it.
pub struct OwnThreads(Team);

// SAFETY: only a host's loop ties a team to a thread, and this one has a pool of its own.
unsafe impl Send for OwnThreads {}

impl OwnThreads {
    /// Starts all but one of them.
    pub fn new(threads: usize) -> Result<Self, Error> {
        check::threads(threads)?;
        Team::new(Crew::Own(Pool::new(threads)?), threads, 0).map(OwnThreads)
    }

    /// What an integrator takes.
    pub fn lend(&mut self) -> &mut dyn Threads {
        &mut self.0
    }
}

impl Crew {
    /// Finishes a job, which would take about `work` on one thread.
    fn share(&mut self, threads: usize, work: Duration, join: Task) {
        // A panic must neither strand the caller nor unwind into a host's loop.
        let failed = AtomicBool::new(false);
        let mut task: Task = &|thread| {
            if catch_unwind(AssertUnwindSafe(|| join(thread))).is_err() {
                failed.store(true, Relaxed);
            }
        };
        match self {
            Crew::Alone => task(0),
            Crew::Own(pool) => pool.run(threads, work, task),
            Crew::Host(host) => {
                let _mode = host.mode.enter();
                // SAFETY: the host promised a function that has finished with its tasks when it returns.
                unsafe { (host.function)(host.context, threads as c_int, host_task, (&raw mut task).cast()) };
                // Should the host have left its tasks out, the result is still right.
                task(0);
            }
        }
        assert!(!failed.into_inner(), "a thread left its part of a kernel unfinished");
    }
}

unsafe extern "C" fn host_task(data: *mut c_void, index: c_int) {
    // SAFETY: `data` is the task that `Crew::share` gave to the host, and that call has not returned.
    unsafe { (*data.cast::<Task>())(index as usize) }
}

fn stride(scratch_bytes: i64) -> i64 {
    scratch_bytes.saturating_add(PAGE - 1) / PAGE * PAGE
}

/// The fewest units that are worth a run of their own.
fn grain(kernel: &Kernel, units: i64, work: i64) -> i64 {
    (units / (work / WORK_PER_RUN)).max(kernel.warm_up() * ROWS_PER_WARM_UP).max(1)
}

impl Job<'_> {
    /// The first unit of a share.
    fn start(&self, share: usize) -> i64 {
        self.units * share as i64 / self.cursors.len() as i64
    }

    /// Works through the thread's own share, and then through what is left of the others.
    fn join(&self, thread: usize) {
        let threads = self.cursors.len();
        if thread < threads {
            let _mode = FloatMode::STANDARD.enter();
            for share in (thread..threads).chain(0..thread) {
                while let Some(units) = self.take(share) {
                    self.run(thread, units);
                }
            }
        }
    }

    /// Claims half of what is left of a share, or all if that is little.
    fn take(&self, share: usize) -> Option<Range<i64>> {
        let end = self.start(share + 1);
        let stop = |from: i64| if end - from < 2 * self.grain { end } else { from + (end - from) / 2 };
        let from =
            self.cursors[share].0.fetch_update(Relaxed, Relaxed, |from| (from < end).then(|| stop(from))).ok()?;
        Some(from..stop(from))
    }

    fn run(&self, thread: usize, units: Range<i64>) {
        let Frame { functions, bases, sizes } = self.frame;
        let scratch = self.scratch.at(self.stride * thread as i64);
        self.kernel.run(units, sizes, |function, begin, end| {
            // SAFETY: the caller of `Team::run` vouches for the memory, and no other thread has these units.
            unsafe { functions[function.index()](bases.as_ptr(), scratch, begin, end) }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use esmc_plan::{Advance, Extent, Function, Stage};

    unsafe extern "C" fn tally(bases: *const *mut u8, _scratch: *mut u8, begin: i64, end: i64) {
        // SAFETY: the first base has a byte for each cell, and these cells are this thread's.
        (begin..end).for_each(|cell| unsafe { *(*bases).add(cell as usize) += 1 });
    }

    /// How often each of `len` cells is visited.
    fn visits(team: &mut Team, len: i64, advance: Advance, functions: &[KernelFn]) -> Vec<u8> {
        let extent = Extent::fixed(len);
        let mut cells = vec![0; len as usize];
        let stages = vec![Stage { function: Function::new(0), extent, lag: 0, lead: 0 }];
        let kernel = Kernel { extent, advance, stages, work: (100 * WORK_PER_THREAD).into() };
        // SAFETY: the frame is what `tally` needs.
        unsafe { team.run(&kernel, &Frame { functions, bases: &[cells.as_mut_ptr()], sizes: &[] }) };
        cells
    }

    #[test]
    fn every_cell_is_visited_once_by_any_number_of_threads() {
        for threads in [1, 2, 7] {
            let mut team = Team::new(Crew::Own(Pool::new(threads).unwrap()), threads, 0).unwrap();
            for len in (0..70).chain([1000, 65_537]) {
                for advance in [Advance::Whole { unit: 1 }, Advance::Blocks { unit: 8, least: 4 }] {
                    assert_eq!(visits(&mut team, len, advance, &[tally]), vec![1; len as usize]);
                }
            }
        }
    }

    #[test]
    fn a_panic_on_any_thread_reaches_the_caller_and_spares_the_team() {
        let mut team = Team::new(Crew::Own(Pool::new(3).unwrap()), 3, 0).unwrap();
        let advance = Advance::Whole { unit: 1 };
        assert!(catch_unwind(AssertUnwindSafe(|| visits(&mut team, 9, advance, &[]))).is_err());
        assert_eq!(visits(&mut team, 9, advance, &[tally]), [1; 9]);
    }
}
