//! A member that runs by itself, exactly as [`Solver::run`] runs it.

use super::job::{Fate, Job, Seat, are_same, solver_of};
use super::members::Varied;
use crate::Sink;
use crate::run::Solver;
use esmc_data::Layout;
use esmc_driver::{Error, ErrorKind};
use std::io;
use std::sync::PoisonError;

/// Runs a member to its end, or until it fails or the ensemble is stopped.
pub(super) fn run(job: &Job, seat: &mut Seat) {
    // A lane may have left records of its own.
    seat.block.fill(f64::NAN);
    let solver = solver_of(job.solver, job.varied, seat.member);
    let mut sink = Filling { job, seat, records: 0, stop: None, is_interrupted: false };
    let result = solver.and_then(|solver| solver.run(&mut sink));
    sink.seat.outcome.fate = match result {
        Ok(summary) => {
            job.notes.lock().unwrap_or_else(PoisonError::into_inner).extend(summary.notes);
            Fate::CompleteAlone
        }
        Err(_) if sink.is_interrupted => Fate::Unfinished,
        Err(error) => Fate::Failed(sink.stop.unwrap_or_else(|| headlines(&error))),
    };
}

fn headlines(error: &Error) -> String {
    let findings = error.report().diagnostics.iter().filter(|finding| finding.is_error());
    findings.map(|finding| finding.message()).collect::<Vec<_>>().join("; ")
}

/// The layout of the first member that can start. What keeps every member from starting is an error.
pub(super) fn layout(solver: &Solver, varied: &[Varied], members: usize) -> Result<Layout, Error> {
    let mut first_fault = None;
    for member in 0..members {
        let mut peek = Peek(None);
        let result = solver_of(solver, varied, member)?.run(&mut peek);
        if let Some(layout) = peek.0 {
            return Ok(layout);
        }
        match result {
            // Only a fault follows from a member's own values.
            Err(error) if error.kind() == ErrorKind::Fault => first_fault.get_or_insert(error),
            Err(error) => return Err(error),
            Ok(_) => break,
        };
    }
    Err(first_fault.unwrap_or_else(|| esmc_driver::bug("a run ended without a layout")))
}

/// Takes the layout of a run, and lets it go no further.
struct Peek(Option<Layout>);

impl Sink for Peek {
    fn start(&mut self, layout: &Layout, _: [f64; 2]) -> io::Result<()> {
        // No run restarts from an ensemble, so nothing is carried for one.
        self.0 = Some(Layout { carried: Vec::new(), ..layout.clone() });
        Err(io::ErrorKind::Interrupted.into())
    }

    fn record(&mut self, _: f64, _: &[Vec<f64>]) -> io::Result<()> {
        Ok(())
    }
}

/// Puts the records of a run into a member's block.
struct Filling<'a, 'j, 's> {
    job: &'a Job<'j>,
    seat: &'a mut Seat<'s>,
    records: usize,
    stop: Option<String>,
    is_interrupted: bool,
}

impl Sink for Filling<'_, '_, '_> {
    fn start(&mut self, layout: &Layout, _: [f64; 2]) -> io::Result<()> {
        let mut pairs = layout.coordinates.iter().zip(&self.job.layout.coordinates);
        if pairs.any(|(own, shared)| !are_same(&own.values, &shared.values)) {
            self.seat.outcome.coordinates = Some(layout.coordinates.iter().map(|own| own.values.clone()).collect());
        }
        Ok(())
    }

    fn record(&mut self, _: f64, values: &[Vec<f64>]) -> io::Result<()> {
        for (variable, cells) in values.iter().enumerate() {
            self.seat.block[self.job.places.of_record(variable, self.records)].copy_from_slice(cells);
        }
        self.records += 1;
        Ok(())
    }

    fn progress(&mut self, t: f64) -> io::Result<()> {
        let [start, end] = self.job.solver.span();
        self.is_interrupted = self.job.tally.add(self.seat.reach((t - start) / (end - start))).is_break();
        if self.is_interrupted { Err(io::ErrorKind::Interrupted.into()) } else { Ok(()) }
    }

    fn finish(&mut self, stop: Option<&str>) -> io::Result<()> {
        self.stop = stop.map(str::to_owned);
        Ok(())
    }
}
