//! The outputs of a run in progress. The main thread writes to them, and either it or a signal closes them.
//!
//! A new file takes the place of an earlier one once it is worth more: when the run is complete, or has a record from
//! beyond its start. A file that replaces nothing is in place from the first.

use super::outputs::Output;
use crate::signals;
use esmc_data::Writer;
use esmc_files::Replacement;
use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

/// How long a signal waits for the record that is being written, so that all outputs end with the same one.
const RECORD_GRACE: Duration = Duration::from_millis(400);

/// One output's writer, and its file unless that is standard output.
pub struct Sink {
    writer: Box<dyn Writer + Send>,
    file: Option<Replacement>,
    /// Whether it has a record from beyond the start.
    has_news: bool,
}

pub struct Open {
    start: f64,
    /// Each has a lock of its own, so one that is stuck in a pipe holds up no other. It has no sink once it is closed,
    /// or once its reader has seen enough, as `head` does.
    outputs: Vec<(Output, Mutex<Option<Sink>>)>,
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
    pub spared: Vec<Output>,
}

enum Fate {
    Written,
    Spared,
}

impl Sink {
    pub fn new(writer: Box<dyn Writer + Send>, file: Option<Replacement>) -> Self {
        Sink { writer, file, has_news: false }
    }

    fn is_worth_keeping(&self) -> bool {
        self.has_news || !self.file.as_ref().is_some_and(Replacement::has_earlier)
    }

    /// Puts a file that grows in place, so that it can be read during the run and outlives SIGKILL.
    fn show(&mut self, output: &Output) -> io::Result<()> {
        let is_due = output.grows() && self.is_worth_keeping();
        self.file.as_mut().filter(|_| is_due).map_or(Ok(()), Replacement::show)
    }

    fn close(mut self, stop: Option<&str>) -> io::Result<Fate> {
        if stop.is_some() && !self.is_worth_keeping() {
            return Ok(Fate::Spared);
        }
        self.writer.finish(stop)?;
        self.file.map_or(Ok(()), Replacement::finish)?;
        Ok(Fate::Written)
    }
}

impl Open {
    pub fn new(start: f64, sinks: Vec<(Output, Option<Sink>)>) -> io::Result<Arc<Self>> {
        let open = Open {
            start,
            outputs: sinks.into_iter().map(|(output, sink)| (output, Mutex::new(sink))).collect(),
            records: AtomicU64::new(0),
            is_recording: AtomicBool::new(false),
            ending: OnceLock::new(),
        };
        open.each(|output, sink| sink.show(output))?;
        Ok(Arc::new(open))
    }

    /// Whether every reader has gone.
    pub fn is_unwanted(&self) -> bool {
        (0..self.outputs.len()).all(|index| self.sink(index).is_none())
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

    fn sink(&self, index: usize) -> MutexGuard<'_, Option<Sink>> {
        self.outputs[index].1.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn close_one(&self, index: usize, stop: Option<&str>) -> io::Result<Fate> {
        // The lock is held throughout, so that a signal waits for an output that the main thread is closing.
        let mut slot = self.sink(index);
        slot.take().map_or(Ok(Fate::Written), |sink| sink.close(stop))
    }

    fn account(&self, fates: Vec<io::Result<Fate>>) -> Closed {
        let stop = self.ending.get().cloned().flatten();
        let mut closed = Closed { stop, records: self.records.load(Ordering::Relaxed), ..Closed::default() };
        for ((output, _), fate) in self.outputs.iter().zip(fates) {
            match fate {
                Ok(Fate::Spared) => closed.spared.push(output.clone()),
                Err(why) if why.kind() != ErrorKind::BrokenPipe => closed.failures.push(output.cannot(why)),
                Ok(Fate::Written) | Err(_) => {}
            }
        }
        closed
    }

    /// Acts on every sink, even after one fails, and gives the first failure.
    fn each(&self, act: impl Fn(&Output, &mut Sink) -> io::Result<()>) -> io::Result<()> {
        let mut result = Ok(());
        for (index, (output, _)) in self.outputs.iter().enumerate() {
            let mut slot = self.sink(index);
            match slot.as_mut().map(|sink| act(output, sink)) {
                Some(Err(why)) if why.kind() == ErrorKind::BrokenPipe => *slot = None,
                Some(Err(why)) => result = result.and(Err(io::Error::other(output.cannot(why)))),
                Some(Ok(())) | None => {}
            }
        }
        result
    }
}

impl Writer for &Open {
    fn record(&mut self, t: f64, values: &[Vec<f64>]) -> io::Result<()> {
        signals::give_way();
        self.is_recording.store(true, Ordering::Release);
        let written = self.each(|output, sink| {
            sink.writer.record(t, values)?;
            sink.has_news |= t > self.start;
            sink.show(output)
        });
        self.records.fetch_add(written.is_ok().into(), Ordering::Relaxed);
        self.is_recording.store(false, Ordering::Release);
        signals::give_way();
        if self.is_unwanted() { Err(ErrorKind::BrokenPipe.into()) } else { written }
    }

    fn finish(&mut self, failure: Option<&str>) -> io::Result<()> {
        self.close(failure.map(str::to_owned))
            .failures
            .into_iter()
            .next()
            .map_or(Ok(()), |why| Err(io::Error::other(why)))
    }
}
