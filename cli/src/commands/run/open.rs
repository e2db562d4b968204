//! The outputs of a run in progress. The main thread writes to them, and either it or a signal closes them.

use crate::arguments::destination::Destination;
use crate::{signals, terminal};
use esmc::Sink;
use esmc::messages::Diagnostic;
use esmc::output::{Layout, Output};
use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

/// How long a signal waits for the record that is being written, so that all outputs end with the same one.
const RECORD_GRACE: Duration = Duration::from_millis(400);

pub struct Open {
    /// Each has a lock of its own, so one that is stuck in a pipe holds up no other. It is none once it is closed,
    /// or once its reader has seen enough, as `head` does.
    outputs: Vec<(Destination, Mutex<Option<Output>>)>,
    records: AtomicU64,
    is_recording: AtomicBool,
    /// Why the run stopped, or none if it is complete. Whoever closes first decides.
    ending: OnceLock<Option<String>>,
}

/// What became of the outputs.
#[derive(Default)]
pub struct Closed {
    /// Why the run stopped, or none if it is complete.
    pub stop: Option<String>,
    pub records: u64,
    pub failures: Vec<String>,
    /// The outputs whose earlier contents were worth more, and are still there.
    pub spared: Vec<Destination>,
}

enum Fate {
    Written,
    Spared,
}

/// Opens one output, unless its reader has gone already.
fn start(destination: &Destination, layout: &Layout, span: [f64; 2]) -> io::Result<Option<Output>> {
    let started = destination.output().and_then(|mut output| output.start(layout, span).map(|()| output));
    let output = match started {
        Ok(output) => output,
        Err(why) if why.kind() == ErrorKind::BrokenPipe => return Ok(None),
        Err(why) => return Err(io::Error::other(destination.cannot(why))),
    };
    tell_left_out(output.left_out());
    Ok(Some(output))
}

/// Warns if a plot has no room for some variables.
pub fn tell_left_out(count: usize) {
    if count > 0 {
        let message = format!("the plot has no room for {count} of the variables");
        terminal::tell(&Diagnostic::warning("plot", message).advise("choose some with `--vars`").into());
    }
}

impl Open {
    pub fn new(destinations: &[Destination], layout: &Layout, span: [f64; 2]) -> io::Result<Arc<Self>> {
        let mut outputs = Vec::new();
        for destination in destinations {
            outputs.push((destination.clone(), Mutex::new(start(destination, layout, span)?)));
        }
        let open =
            Open { outputs, records: AtomicU64::new(0), is_recording: AtomicBool::new(false), ending: OnceLock::new() };
        // Only now that all have opened does any new file appear.
        open.each(|output| output.progress(span[0]))?;
        Ok(Arc::new(open))
    }

    /// Gives every output the parameters that go with the next record.
    pub fn carry(&self, values: &[Vec<f64>]) -> io::Result<()> {
        self.each(|output| output.carry(values))
    }

    /// Gives a record to every output. Once every reader has gone, that is an error, which ends the run.
    pub fn record(&self, t: f64, values: &[Vec<f64>]) -> io::Result<()> {
        signals::give_way();
        self.is_recording.store(true, Ordering::Release);
        let written = self.each(|output| output.record(t, values));
        self.records.fetch_add(written.is_ok().into(), Ordering::Relaxed);
        self.is_recording.store(false, Ordering::Release);
        signals::give_way();
        if self.is_unwanted() { Err(ErrorKind::BrokenPipe.into()) } else { written }
    }

    /// Whether every reader has gone. A run for its budgets alone never had any.
    pub fn is_unwanted(&self) -> bool {
        !self.outputs.is_empty() && (0..self.outputs.len()).all(|index| self.slot(index).is_none())
    }

    /// Closes the outputs of a run that has ended by itself.
    pub fn close(&self, stop: Option<String>) -> Closed {
        let stop = self.ending.get_or_init(|| stop);
        let fates = (0..self.outputs.len()).map(|index| self.close_one(index, stop.as_deref()));
        self.account(fates.collect())
    }

    /// Closes as many outputs as it can by the deadline, while the main thread is anywhere.
    pub fn interrupt(self: &Arc<Self>, stop: String, deadline: Instant) -> Closed {
        let since = Instant::now();
        while self.is_recording.load(Ordering::Acquire) && since.elapsed() < RECORD_GRACE {
            thread::sleep(Duration::from_millis(1));
        }
        let stop = self.ending.get_or_init(|| Some(stop));
        let start_closing = |index: usize| {
            let (sender, receiver) = mpsc::channel();
            let open = self.clone();
            let stop = stop.clone();
            let _ = thread::Builder::new().spawn(move || sender.send(open.close_one(index, stop.as_deref())));
            receiver
        };
        let closing: Vec<_> = (0..self.outputs.len()).map(start_closing).collect();
        let fates = closing.into_iter().map(|receiver| {
            let in_time = receiver.recv_timeout(deadline.saturating_duration_since(Instant::now()));
            in_time.unwrap_or_else(|_| Err(io::Error::other("there was no time to complete it")))
        });
        self.account(fates.collect())
    }

    fn slot(&self, index: usize) -> MutexGuard<'_, Option<Output>> {
        self.outputs[index].1.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn close_one(&self, index: usize, stop: Option<&str>) -> io::Result<Fate> {
        // The lock is held throughout, so that a signal waits for an output that the main thread is closing.
        let mut slot = self.slot(index);
        let Some(mut output) = slot.take() else { return Ok(Fate::Written) };
        output.finish(stop)?;
        Ok(if output.is_spared() { Fate::Spared } else { Fate::Written })
    }

    fn account(&self, fates: Vec<io::Result<Fate>>) -> Closed {
        let stop = self.ending.get().cloned().flatten();
        let mut closed = Closed { stop, records: self.records.load(Ordering::Relaxed), ..Closed::default() };
        for ((destination, _), fate) in self.outputs.iter().zip(fates) {
            match fate {
                Ok(Fate::Spared) => closed.spared.push(destination.clone()),
                Err(why) if why.kind() != ErrorKind::BrokenPipe => closed.failures.push(destination.cannot(why)),
                Ok(Fate::Written) | Err(_) => {}
            }
        }
        closed
    }

    /// Acts on every output, even after one fails, and gives the first failure.
    fn each(&self, act: impl Fn(&mut Output) -> io::Result<()>) -> io::Result<()> {
        let mut result = Ok(());
        for (index, (destination, _)) in self.outputs.iter().enumerate() {
            let mut slot = self.slot(index);
            match slot.as_mut().map(&act) {
                Some(Err(why)) if why.kind() == ErrorKind::BrokenPipe => *slot = None,
                Some(Err(why)) => result = result.and(Err(io::Error::other(destination.cannot(why)))),
                Some(Ok(())) | None => {}
            }
        }
        result
    }
}
