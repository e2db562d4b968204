//! Does long work on a thread of its own, while the caller's thread watches for Ctrl-C and shows the progress.
//!
//! The work never touches the interpreter. So where it cannot stop soon, as in the middle of compiling, it is left to
//! end by itself.

use crate::errors::{caught, raised};
use pyo3::prelude::*;
use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, mpsc};
use std::time::Duration;

const POLL: Duration = Duration::from_millis(50);
/// The time that interrupted work gets to close its outputs.
const GRACE: Duration = Duration::from_millis(1200);
/// What a main thread has.
const STACK_BYTES: usize = 8 << 20;

/// What the work and its caller tell each other.
pub struct Status {
    /// The bits of the part that is done, which is NaN until the work says.
    done: AtomicU64,
    must_stop: AtomicBool,
}

impl Status {
    /// Notes which part of the work is done, and says whether to go on.
    pub fn report(&self, done: f64) -> ControlFlow<()> {
        self.done.store(done.to_bits(), Relaxed);
        if self.must_stop.load(Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn done(&self) -> Option<f64> {
        Some(f64::from_bits(self.done.load(Relaxed))).filter(|done| !done.is_nan())
    }
}

/// Waits for some work without the GIL. Meanwhile it calls `show` with the part that is done, or with `None`.
pub fn wait<T: Send + 'static>(
    show: &Bound<'_, PyAny>,
    work: impl FnOnce(&Status) -> Result<T, esmc::Error> + Send + 'static,
) -> PyResult<T> {
    let py = show.py();
    let status = Arc::new(Status { done: f64::NAN.to_bits().into(), must_stop: false.into() });
    let (sender, mut receiver) = mpsc::channel();
    let shared = status.clone();
    let worker = std::thread::Builder::new().name("esmc".into()).stack_size(STACK_BYTES);
    worker.spawn(move || drop(sender.send(caught(|| work(&shared)))))?;

    let mut result_within = |limit| {
        let receiver = &mut receiver;
        py.detach(move || receiver.recv_timeout(limit).ok())
    };
    loop {
        if let Some(result) = result_within(POLL) {
            return result.map_err(raised);
        }
        if let Err(interruption) = py.check_signals().and_then(|()| show.call1((status.done(),))) {
            status.must_stop.store(true, Relaxed);
            result_within(GRACE);
            return Err(interruption);
        }
    }
}
