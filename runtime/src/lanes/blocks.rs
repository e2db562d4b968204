//! Keeps the factors of `I - c J` for each of many cells, a vector of cells at a time, and solves with them.

use super::buffers::{Aligned, Buffers};
use super::record::Shared;
use super::warm::{CACHED, warm};
use super::{Places, Threads};
use crate::{Error, Instance};
use esmc_plan::Input;
use esmc_plan::lanes::{Clock, Factoring};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A thread claims this many vectors of cells at a time.
const CLAIM: usize = 16;

/// The factors of some cells.
pub struct Blocks {
    calls: Factoring,
    places: Places,
    workers: Vec<Mutex<Worker>>,
    /// For each claim, those of each vector of cells.
    factors: Vec<Mutex<Vec<Aligned>>>,
    c: f64,
}

struct Worker {
    instance: Instance,
    buffers: Buffers,
}

impl Blocks {
    /// Takes an instance for each thread, of the tape that `calls` describes.
    pub fn new(calls: Factoring, places: Places, instances: Vec<Instance>) -> Result<Self, Error> {
        let passed =
            calls.factor.iter().chain([&calls.solve]).flat_map(|call| call.arguments.iter().chain(&call.results));
        let ports: Vec<_> = passed.copied().chain([calls.own, calls.state, calls.clock]).collect();
        let len = instances[0].port_len(calls.factors);
        let vectors = places.cells().div_ceil(calls.width);
        let worker = |instance| Ok(Mutex::new(Worker { buffers: Buffers::of_ports(&instance, &ports)?, instance }));
        let claim =
            |first: usize| (first..vectors.min(first + CLAIM)).map(|_| Aligned::new(len)).collect::<Result<_, _>>();
        Ok(Blocks {
            factors: (0..vectors).step_by(CLAIM).map(|first| claim(first).map(Mutex::new)).collect::<Result<_, _>>()?,
            workers: instances.into_iter().map(worker).collect::<Result<_, Error>>()?,
            c: 1.0,
            calls,
            places,
        })
    }

    /// Sets an input that all cells share.
    pub fn set_input(&mut self, input: Input, values: &[f64]) -> Result<(), Error> {
        self.workers.iter().try_for_each(|worker| lock(worker).instance.set_input_at(input, values))
    }

    /// Factors at the flat state `u`. `own` has the cells' own inputs, with the cell as the fastest index.
    pub fn factor(&mut self, c: f64, u: &[f64], own: &[f64], threads: &mut dyn Threads) -> Result<(), Error> {
        self.c = c;
        let Blocks { calls, places, .. } = &*self;
        self.for_each_vector(threads, &|Worker { instance, buffers }, cells| {
            for (row, values) in buffers[calls.own].chunks_exact_mut(calls.width).zip(own.chunks_exact(places.cells()))
            {
                row[..cells.len()].copy_from_slice(&values[cells.clone()]);
            }
            for (row, &element) in buffers[calls.state].chunks_exact_mut(calls.width).zip(&calls.order) {
                places.visit(u, element, cells.clone(), row, |&value, lane| *lane = value);
            }
            buffers[calls.clock][Clock::Extra as usize * calls.width..].fill(c.recip());
            calls.factor.iter().try_for_each(|call| buffers.invoke(instance, call))
        })
    }

    /// Replaces the cells' part of a right side by the solution.
    pub fn solve(&self, vector: &mut [f64], threads: &mut dyn Threads) -> Result<(), Error> {
        let Blocks { calls, places, .. } = self;
        let vector = Shared::all(vector);
        // The factors are those of `I / c - J`.
        let scale = self.c.recip();
        self.for_each_vector(threads, &|Worker { instance, buffers }, cells| {
            for (row, &element) in buffers[calls.side].chunks_exact_mut(calls.width).zip(&calls.order) {
                places.visit(vector, element, cells.clone(), row, |value, lane| *lane = scale * value.get());
            }
            buffers.invoke(instance, &calls.solve)?;
            for (row, &element) in buffers[calls.solve.results[0]].chunks_exact(calls.width).zip(&calls.order) {
                places.visit(vector, element, cells.clone(), row, |value, &lane| value.set(lane));
            }
            Ok(())
        })
    }

    /// Gives `work` the cells of each vector, with their factors in place among its buffers. Lanes beyond the last cell
    /// keep what they had, and nobody looks at their results.
    fn for_each_vector(&self, threads: &mut dyn Threads, work: Work) -> Result<(), Error> {
        let Factoring { width, factors: port, .. } = self.calls;
        let unclaimed = AtomicUsize::new(0);
        let failure = Mutex::new(Ok(()));
        threads.run(self.workers.len().min(self.factors.len()), &|thread| {
            let Some(mut worker) = self.workers.get(thread).map(lock) else { return };
            let claims = std::iter::repeat_with(|| unclaimed.fetch_add(1, Ordering::Relaxed));
            for claim in claims.take_while(|&claim| claim < self.factors.len()) {
                let mut all = lock(&self.factors[claim]);
                if CLAIM * all[0].numbers().len() <= CACHED {
                    warm(all.iter().map(Aligned::numbers));
                }
                for (vector, factors) in (claim * CLAIM..).zip(all.chunks_mut(1)) {
                    worker.buffers.exchange(factors, &[port]);
                    let outcome = work(&mut worker, vector * width..self.places.cells().min((vector + 1) * width));
                    worker.buffers.exchange(factors, &[port]);
                    if outcome.is_err() {
                        *lock(&failure) = outcome;
                    }
                }
            }
        });
        failure.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

type Work<'a> = &'a (dyn Fn(&mut Worker, Range<usize>) -> Result<(), Error> + Sync);

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
