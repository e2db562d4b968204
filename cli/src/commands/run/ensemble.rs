//! `esmc run --ensemble`.
//!
//! The outputs are written once all members are over. A signal stops the members, and waits for those outputs.

use crate::arguments::destination::Destination;
use crate::terminal::{self, Outcome, counted};
use crate::{progress, signals};
use esmc::messages::Diagnostic;
use esmc::{Ensemble, Members, Solver};
use std::io::ErrorKind;
use std::ops::ControlFlow;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::Instant;

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub fn run(solver: &Solver, members: &Members, threads: usize, destinations: &[Destination]) -> Outcome {
    let _until_written = stop_on_signal();
    let [start, end] = solver.span();
    progress::integrating([start, end], None);
    let watch = |done: f64| {
        progress::reach(start + done * (end - start));
        if IS_INTERRUPTED.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let ensemble = solver.watched_ensemble(members, threads, &watch)?;

    crate::arguments::data::tell(ensemble.notes());
    progress::phase("writing the outputs");
    let has_news = ensemble.has_news();
    let unwritten = destinations.iter().filter(|_| has_news).filter_map(|to| write(&ensemble, to).err());
    let mut findings: Vec<Diagnostic> = unwritten.collect();
    if let [headline, members @ ..] = &ensemble.members().account()[..] {
        let fate = if has_news { "the output has each member's `status`" } else { "nothing was written" };
        findings.push(members.iter().fold(Diagnostic::invalid("member_failed", headline), Diagnostic::note).note(fate));
    }
    if !findings.is_empty() {
        findings.into_iter().for_each(|finding| terminal::tell(&finding.into()));
        return Ok(ExitCode::FAILURE);
    }
    let records = counted(ensemble.times().len() as u64, "record");
    terminal::note(&format!(
        "{}, {records}, {} in lanes",
        counted(members.count() as u64, "member"),
        ensemble.in_lanes()
    ));
    Ok(ExitCode::SUCCESS)
}

/// Has a signal stop the members, and wait for as long as the result lives.
fn stop_on_signal() -> mpsc::Sender<()> {
    let (sender, receiver) = mpsc::channel();
    let receiver = Mutex::new(receiver);
    signals::before_ending(move |deadline| {
        IS_INTERRUPTED.store(true, Ordering::Relaxed);
        let receiver = receiver.lock().unwrap_or_else(PoisonError::into_inner);
        if receiver.recv_timeout(deadline.saturating_duration_since(Instant::now()))
            == Err(mpsc::RecvTimeoutError::Timeout)
        {
            let message = "the ensemble was interrupted, and there was no time to complete its outputs";
            terminal::tell(&Diagnostic::invalid("output", message).into());
        }
    });
    sender
}

fn write(ensemble: &Ensemble, destination: &Destination) -> Result<(), Diagnostic> {
    let written = destination.output().and_then(|mut output| ensemble.write(&mut output).map(|()| output.left_out()));
    match written {
        Ok(left_out) => super::open::tell_left_out(left_out),
        // A reader that has seen enough, such as `head`, is no failure.
        Err(why) if why.kind() == ErrorKind::BrokenPipe => {}
        Err(why) => return Err(Diagnostic::invalid("output", destination.cannot(why))),
    }
    Ok(())
}
