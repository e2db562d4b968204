//! Worker threads that last as long as an instance.
//!
//! The caller opens a job, works on it too, closes it, and waits for the workers that joined in time. It never waits
//! for one to wake, so a sleeping or preempted worker costs only the help that it would have given.
//!
//! For the same reason a pool works in a child of `fork`, where it has no workers at all.

use crate::Error;
use std::cell::UnsafeCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// How long a thread spins before it gives up its core: long enough to bridge the gap between two kernels.
const SPIN: Duration = Duration::from_micros(100);
/// An idle worker spins for this long before it starts to offer its core, in case the caller is waiting for it.
const SELFISH_SPIN: Duration = Duration::from_micros(5);
/// Waking a worker costs the caller some microseconds, so jobs must follow each other for this long to deserve it.
const WORTH_WAKING: Duration = Duration::from_micros(100);
/// Kernels of large mechanisms spill a good deal.
const STACK_BYTES: usize = 8 << 20;

/// The gate's low bits count the workers inside. Above them is whether the job is open, and then the job's number.
const OPEN: u64 = 1 << 16;
const INSIDE: u64 = OPEN - 1;
const NEXT_JOB: u64 = OPEN << 1;

/// Work that any number of threads may join, each with its own number. The caller's is 0. It must not panic.
pub(crate) type Task<'a> = &'a (dyn Fn(usize) + Sync);

pub(crate) struct Pool {
    shared: Arc<Shared>,
    workers: Vec<JoinHandle<()>>,
    /// The process in which the workers run.
    process: u32,
    /// When the last job ended.
    ended: Instant,
    /// The work since the last pause in which workers fell asleep.
    burst: Duration,
}

struct Shared {
    gate: AtomicU64,
    task: UnsafeCell<Task<'static>>,
    stop: AtomicBool,
}

// SAFETY: `task` is written only while the gate is closed and empty, and read only from inside the gate.
unsafe impl Sync for Shared {}

impl Pool {
    /// Starts `threads - 1` workers.
    pub fn new(threads: usize) -> Result<Self, Error> {
        let shared = Shared { gate: AtomicU64::new(0), task: UnsafeCell::new(&|_| ()), stop: AtomicBool::new(false) };
        let mut pool = Pool {
            shared: Arc::new(shared),
            workers: Vec::new(),
            process: std::process::id(),
            ended: Instant::now(),
            burst: Duration::ZERO,
        };
        for number in 1..threads {
            let shared = pool.shared.clone();
            let builder = thread::Builder::new().stack_size(STACK_BYTES);
            let worker = builder.name("esmc".into()).spawn(move || shared.serve(number));
            pool.workers.push(worker.map_err(|why| Error::Exhausted(format!("cannot start a thread: {why}")))?);
        }
        Ok(pool)
    }

    /// Whether the workers exist. `fork` copies only the thread that calls it.
    pub fn has_workers(&self) -> bool {
        self.process == std::process::id()
    }

    /// Runs `task` here, and on as many of the first `threads - 1` workers as arrive before it returns. Other workers
    /// may call it too, with their larger numbers. `work` is about how long it takes on one thread.
    pub fn run(&mut self, threads: usize, work: Duration, task: Task) {
        self.burst = if self.ended.elapsed() < SPIN { self.burst.saturating_add(work) } else { work };
        let shared = &*self.shared;
        // SAFETY: the gate is closed and empty, and is so again before this function ends, so nothing reads the task
        // meanwhile or calls it afterwards.
        unsafe { *shared.task.get() = std::mem::transmute::<Task, Task<'static>>(task) };
        shared.gate.fetch_add(NEXT_JOB + OPEN, Release);
        let closer = Closer(&shared.gate);
        if self.burst >= WORTH_WAKING {
            self.workers[..threads - 1].iter().for_each(|worker| worker.thread().unpark());
        }
        task(0);
        drop(closer);
        self.ended = Instant::now();
    }
}

/// Closes the gate and waits until it is empty, even in a panic.
struct Closer<'a>(&'a AtomicU64);

impl Drop for Closer<'_> {
    fn drop(&mut self) {
        self.0.fetch_and(!OPEN, Relaxed);
        let rest = |waited| {
            if waited > SPIN {
                thread::yield_now();
            }
        };
        wait(|| self.0.load(Acquire) & INSIDE == 0, rest);
    }
}

impl Shared {
    fn serve(&self, number: usize) {
        let mut last = 0;
        while !self.stop.load(Acquire) {
            let is_new = move |gate: u64| gate / NEXT_JOB != last;
            wait(|| is_new(self.gate.load(Relaxed)) || self.stop.load(Relaxed), idle);
            let enter = |gate| (gate & OPEN != 0 && is_new(gate)).then_some(gate + 1);
            let entered = self.gate.fetch_update(Acquire, Relaxed, enter);
            last = entered.unwrap_or_else(|gate| gate) / NEXT_JOB;
            if entered.is_ok() {
                // SAFETY: this thread is inside the gate.
                unsafe { (*self.task.get())(number) };
                self.gate.fetch_sub(1, Release);
            }
        }
    }
}

fn idle(waited: Duration) {
    if waited > SPIN {
        thread::park();
    } else if waited > SELFISH_SPIN {
        thread::yield_now();
    }
}

/// Spins until `ready`, and now and then tells `rest` how long that has taken.
fn wait(ready: impl Fn() -> bool, rest: fn(Duration)) {
    let mut since = None;
    loop {
        for _ in 0..64 {
            if ready() {
                return;
            }
            std::hint::spin_loop();
        }
        rest(since.get_or_insert_with(Instant::now).elapsed());
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        if !self.has_workers() {
            // The C library gives their descriptors to new threads, so to join or even detach one would hit another.
            self.workers.drain(..).for_each(std::mem::forget);
            return;
        }
        self.shared.stop.store(true, Release);
        self.workers.iter().for_each(|worker| worker.thread().unpark());
        self.workers.drain(..).for_each(|worker| drop(worker.join()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::Barrier;

    #[test]
    fn every_worker_joins_once_whether_it_was_spinning_or_asleep() {
        let mut pool = Pool::new(4).unwrap();
        for pause in [0, 0, 5, 0, 5] {
            thread::sleep(Duration::from_millis(pause));
            let all_here = Barrier::new(4);
            let numbers = AtomicU64::new(0);
            pool.run(4, WORTH_WAKING, &|number| {
                all_here.wait();
                numbers.fetch_add(1 << (8 * number), Relaxed);
            });
            assert_eq!(numbers.into_inner(), 0x0101_0101);
        }
    }
}
