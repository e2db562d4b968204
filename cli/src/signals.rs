//! Ends the program within two seconds of a signal, whatever its main thread is doing.
//!
//! Nothing has to poll. A thread waits for the signal, lets the command close its outputs, removes what is temporary,
//! and exits. Each of those steps has a deadline, since a pipe or a file server may stall any of them.

use crate::progress;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXCPU, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::{flag, low_level};
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, OnceLock, mpsc};
use std::thread;
use std::time::{Duration, Instant};

/// The time for closing outputs, then for saying so, and then for cleaning up.
const TO_CLOSE: Duration = Duration::from_millis(1400);
const TO_REPORT: Duration = Duration::from_millis(100);
const TO_CLEAN: Duration = Duration::from_millis(250);

/// Set by the handler itself, so the main thread knows of a signal before it sees any effect of it.
static HAS_COME: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

static FAREWELL: OnceLock<Box<dyn Fn(Instant) + Send + Sync>> = OnceLock::new();

/// Starts the thread that waits for a signal.
pub fn watch() {
    // With a handler, a write past `ulimit -f` fails as on a full disk, and does not kill the process.
    let _ = flag::register(SIGXFSZ, Arc::default());

    let mut numbers = vec![SIGINT, SIGTERM, SIGXCPU];
    if !is_ignored(SIGHUP) {
        numbers.push(SIGHUP);
    }
    // The handlers come only once the thread is there. Without them a signal still ends the process.
    let (sender, receiver) = mpsc::channel::<Signals>();
    let watcher = thread::Builder::new().name("signals".into()).spawn(move || {
        if let Some(number) = receiver.recv().ok().and_then(|mut signals| signals.forever().next()) {
            end(number);
        }
    });
    if watcher.is_ok()
        && let Ok(signals) = Signals::new(&numbers)
    {
        let _ = sender.send(signals);
        for number in numbers {
            let _ = flag::register(number, HAS_COME.clone());
        }
    }
}

/// Has a signal call `farewell`, on another thread, with the time by which the outputs must be closed.
pub fn before_ending(farewell: impl Fn(Instant) + Send + Sync + 'static) {
    let _ = FAREWELL.set(Box::new(farewell));
}

/// Never returns once a signal has come, so that the caller starts nothing new and reports nothing.
pub fn give_way() {
    while HAS_COME.load(Ordering::Relaxed) {
        thread::park();
    }
}

/// Whether the program was started with this signal ignored, as `nohup` does.
fn is_ignored(number: c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with a null new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(number, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

fn end(number: c_int) -> ! {
    HAS_COME.store(true, Ordering::Relaxed);
    let deadline = Instant::now() + TO_CLOSE;
    let farewell = FAREWELL.get();
    within(TO_CLOSE + TO_REPORT, move || {
        if let Some(farewell) = farewell {
            farewell(deadline);
        }
        progress::finish();
    });
    within(TO_CLEAN, esmc::files::abandon);
    // A command with nothing to report dies of the signal, so that a shell's loop around it stops too. The first
    // process of a container cannot.
    if farewell.is_none() && number != SIGXCPU && std::process::id() != 1 {
        let _ = low_level::emulate_default_handler(number);
    }
    low_level::exit(128 + number)
}

/// Waits for some work, but no longer than `limit`.
fn within(limit: Duration, work: impl FnOnce() + Send + 'static) {
    let (done, waiting) = mpsc::channel();
    let _ = thread::Builder::new().spawn(move || {
        work();
        let _ = done.send(());
    });
    let _ = waiting.recv_timeout(limit);
}
