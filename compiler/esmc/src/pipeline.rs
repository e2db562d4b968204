//! The order of the passes, in one place, and the time that each takes.

use crate::error::bug;
use crate::options::Passes;
use crate::{Error, Model};
use esmc_derive::{Refusal, Wanted};
use esmc_loops::{Schedule, Target};
use esmc_source::{Diagnostic, Report};
use esmc_tape::{Tape, passes};
use std::time::{Duration, Instant};

/// The passes that have run, in order.
#[derive(Clone, Default)]
pub struct Timings(pub Vec<(&'static str, Duration)>);

impl Timings {
    pub fn time<T>(&mut self, pass: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.0.push((pass, start.elapsed()));
        result
    }
}

/// From a flat model to a verified tape.
pub fn lower(flat: &mut esmc_model::Model, timings: &mut Timings) -> Result<Tape, Error> {
    let events = esmc_model::events::expose(flat);
    let mut tape = timings
        .time("lower", || esmc_lower::lower(flat, |tape, cells| esmc_interp::evaluate(passes::faults(tape), cells)))?;
    tape.interface.events = events;
    timings.time("verify", || tape.verify("lower")).map_err(bug)?;
    Ok(tape)
}

/// From a frontend's tape to the one that every backend starts from.
pub fn prepare(model: &Model, options: &Passes, timings: &mut Timings) -> Result<Tape, Error> {
    let mut tape = timings.time("faults", || passes::faults(&model.tape));
    // A circuit has its gradient from its frontend.
    if options.derivatives != Wanted::default() && model.origin.circuit.is_none() {
        timings.time("derive", || esmc_derive::add_entries(&mut tape, options.derivatives)).map_err(underivable)?;
        timings.time("verify", || tape.verify("derive")).map_err(bug)?;
    }
    Ok(timings.time("optimise", || passes::optimise(&tape)))
}

fn underivable(refusals: Vec<Refusal>) -> Error {
    let finding = |refusal: Refusal| {
        let finding = Diagnostic::unsupported("derivative", refusal.to_string());
        if refusal.place.is_empty() { finding } else { finding.note(format!("the rule is at {}", refusal.place)) }
    };
    Report { diagnostics: refusals.into_iter().map(finding).collect(), ..Report::default() }.into()
}

/// From a prepared tape to loops for one machine.
pub fn schedule(tape: &Tape, target: Target, options: &Passes, timings: &mut Timings) -> Result<Schedule, Error> {
    let mut choices = esmc_loops::Options::new(options.vectors.clone().unwrap_or(target));
    choices.tuning = options.tuning.clone();
    let relaxed = options.fast_math.then(|| passes::relax(tape));
    let tape = esmc_loops::hoist(&passes::expand(relaxed.as_ref().unwrap_or(tape)));
    let schedule = timings.time("schedule", || esmc_loops::schedule(tape, &choices));
    schedule.map_err(|why| Diagnostic::unsupported("limit", why.to_string()).into())
}
