//! Many runs of one compiled model, which differ in some values.
//!
//! Threads take the members in batches. Where the model suits them, a batch goes through the `lanes` first. Any member
//! that is still unfinished then runs `alone`, so a member fails only where a run of its own would, and for its reason.

mod alone;
mod job;
mod lanes;
mod members;
mod results;

pub use job::Watch;
pub use members::Members;
pub use results::Ensemble;

use super::Solver;
use super::times::Clock;
use esmc_driver::Error;
use esmc_source::Diagnostic;
use job::{Fate, Job, Outcome, Places, Seat, Tally};
use members::Varied;
use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError};
use std::thread;

/// The most times at which an ensemble is recorded.
const MOST_RECORDS: usize = 1_000_000;
/// At each stop a batch waits for its slowest member, so it is many vectors long. It still fits a core's cache.
const LONGEST_BATCH: usize = 256;
/// A member's thread may have to compile the Jacobian, and gets the stack that a main thread has.
const STACK_BYTES: usize = 8 << 20;

impl Solver {
    /// Runs every member, on up to so many threads. The solver's own values hold where a member has none.
    ///
    /// A member's bits depend on neither the other members nor the threads. One that fails stops no other, and is no
    /// error: see [`Ensemble::members`].
    pub fn ensemble(&self, members: &Members, threads: usize) -> Result<Ensemble, Error> {
        self.watched_ensemble(members, threads, &|_| ControlFlow::Continue(()))
    }

    /// The same, for a caller that shows the progress or may stop it. What is done by then is kept.
    pub fn watched_ensemble(&self, members: &Members, threads: usize, watch: Watch) -> Result<Ensemble, Error> {
        esmc_runtime::check_threads(threads)?;
        if !self.prepared.selection.accounts.is_empty() {
            return Err(Diagnostic::unsupported("ensemble", "an ensemble has no budgets").into());
        }
        let varied = members.fit(self.prepared.program.interface())?;
        let layout = alone::layout(self, &varied, members.count())?;
        let times = self.record_times()?;
        let places = Places::new(&layout, times.len());
        let mut blocks = room(members.count(), &places)?;
        let mut outcomes: Vec<_> = (0..members.count()).map(|member| before_start(&varied, member)).collect();

        let compiled = lanes::compile(&self.prepared, &varied, members.count())?;
        let tally = Tally::new(watch, members.count());
        let job = Job {
            solver: self,
            varied: &varied,
            layout: &layout,
            times: &times,
            places: &places,
            tally,
            notes: Mutex::default(),
        };
        let rooms = blocks.chunks_mut(places.block_len()).zip(&mut outcomes).enumerate();
        let seats = rooms.map(|(member, (block, outcome))| Seat { member, block, outcome, counted: 0 });
        share(&job, compiled.as_ref(), seats, threads)?;

        let notes = job.notes.into_inner().unwrap_or_else(PoisonError::into_inner).into_iter().collect();
        let count = |fate: Fate| outcomes.iter().filter(|outcome| outcome.fate == fate).count();
        Ok(Ensemble {
            in_lanes: count(Fate::CompleteInLane),
            unfinished: count(Fate::Unfinished),
            layout: results::with_members(layout, members.names(), &varied, &outcomes),
            span: self.span(),
            notes,
            times,
            places,
            blocks,
        })
    }

    fn record_times(&self) -> Result<Vec<f64>, Diagnostic> {
        let mut clock = Clock::new(&self.prepared.times, self.span());
        let mut times = Vec::new();
        while clock.next().is_finite() {
            if times.len() == MOST_RECORDS {
                let message = format!("an ensemble is recorded at no more than {MOST_RECORDS} times");
                return Err(Diagnostic::unsupported("ensemble", message));
            }
            times.push(clock.next());
            clock.advance();
        }
        Ok(times)
    }
}

/// The blocks of all members, full of NaN. They are one allocation, so that the system refuses at once what cannot fit.
fn room(members: usize, places: &Places) -> Result<Vec<f64>, Diagnostic> {
    let len = members.saturating_mul(places.block_len());
    let mut blocks = Vec::new();
    if blocks.try_reserve_exact(len).is_err() {
        let message = format!("there is no memory for the {:.1} GB of these records", 8e-9 * len as f64);
        return Err(Diagnostic::invalid("ensemble", message).advise("record fewer times or variables"));
    }
    blocks.resize(len, f64::NAN);
    Ok(blocks)
}

/// A value that is missing, as NaN is in a table, could pass through a comparison and leave no trace.
fn before_start(varied: &[Varied], member: usize) -> Outcome {
    let missing = varied.iter().find(|one| matches!(one.of(member), [value] if value.is_nan()));
    let fate = missing.map_or(Fate::Unfinished, |one| Fate::Failed(format!("its `{}` is NaN", one.variable.name)));
    Outcome { fate, coordinates: None }
}

/// Runs all seats, on this thread and as many more as the system gives.
fn share<'s>(
    job: &Job,
    compiled: Option<&lanes::Compiled>,
    seats: impl ExactSizeIterator<Item = Seat<'s>> + Send,
    threads: usize,
) -> Result<(), Error> {
    let fair_share = seats.len().div_ceil(threads);
    let batch_len = compiled.map_or(1, |one| fair_share.next_multiple_of(one.lanes.width).min(LONGEST_BATCH));
    let threads = threads.min(seats.len().div_ceil(batch_len));
    let seats = Mutex::new(seats);
    let work = || -> Result<(), Error> {
        let mut crew = compiled.map(|compiled| lanes::Crew::new(job, compiled)).transpose()?;
        loop {
            let mut batch: Vec<Seat> =
                seats.lock().unwrap_or_else(PoisonError::into_inner).by_ref().take(batch_len).collect();
            if batch.is_empty() || job.tally.is_stopped() {
                return Ok(());
            }
            crew.as_mut().map_or(Ok(()), |crew| crew.run(&mut batch))?;
            finish_alone(job, &mut batch);
        }
    };
    thread::scope(|scope| {
        let start = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).ok();
        let others: Vec<_> = (1..threads).map_while(start).collect();
        let join =
            |other: thread::ScopedJoinHandle<_>| other.join().unwrap_or_else(|why| std::panic::resume_unwind(why));
        let own = work();
        others.into_iter().map(join).fold(own, Result::and)
    })
}

fn finish_alone(job: &Job, batch: &mut [Seat]) {
    for seat in batch {
        if job.tally.is_stopped() {
            return;
        }
        if seat.outcome.fate == Fate::Unfinished {
            alone::run(job, seat);
        }
        // The next turn sees whether this was the last.
        let _ = job.tally.add(seat.reach(1.0));
    }
}
