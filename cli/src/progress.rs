//! A line on the terminal that says what a command is doing.
//!
//! A thread of its own draws it, so it moves on while the command is deep in one step. It shows only once nothing has
//! been printed for a while, and it takes no more than a carriage return, which every terminal has.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

const REDRAW: Duration = Duration::from_millis(100);
/// The line shows after this many redraws without other output.
const QUIET_REDRAWS: u32 = 4;
const SPINNER: [char; 4] = ['|', '/', '-', '\\'];
const BAR_WIDTH: usize = 20;

struct Line {
    phase: Option<Phase>,
    /// How many characters are on the terminal.
    shown: usize,
    /// How many threads are printing something else.
    printing: usize,
    quiet_redraws: u32,
}

struct Phase {
    text: String,
    since: Instant,
    /// For an integration, its start and its end.
    span: Option<[f64; 2]>,
}

static LINE: Mutex<Line> = Mutex::new(Line { phase: None, shown: 0, printing: 0, quiet_redraws: 0 });

/// The bits of the time that the integration has reached. It changes with every step, so it takes no lock.
static REACHED: AtomicU64 = AtomicU64::new(0);

fn line() -> MutexGuard<'static, Line> {
    LINE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts to draw, if standard error is a terminal.
pub fn start() {
    if io::stderr().is_terminal() {
        // Without the thread, the command merely works in silence.
        let _ = thread::Builder::new().name("progress".into()).spawn(|| {
            loop {
                thread::sleep(REDRAW);
                line().redraw();
            }
        });
    }
}

/// Says what the command does from now on.
pub fn phase(text: &str) {
    line().phase = Some(Phase { text: esmc::messages::printable(text), since: Instant::now(), span: None });
}

/// Says that the command integrates from now on.
pub fn integrating(span: [f64; 2]) {
    reach(span[0]);
    line().phase = Some(Phase { text: "integrating".into(), since: Instant::now(), span: Some(span) });
}

pub fn reach(t: f64) {
    REACHED.store(t.to_bits(), Ordering::Relaxed);
}

pub fn reached() -> f64 {
    f64::from_bits(REACHED.load(Ordering::Relaxed))
}

/// Keeps the line out of the way while something else is printed.
pub fn aside<T>(print: impl FnOnce() -> T) -> T {
    let mut before = line();
    before.clear();
    before.printing += 1;
    drop(before);
    let result = print();
    line().printing -= 1;
    result
}

/// Removes the line for good.
pub fn finish() {
    let mut line = line();
    line.clear();
    line.printing += 1;
}

impl Line {
    fn redraw(&mut self) {
        self.quiet_redraws = if self.printing > 0 { 0 } else { self.quiet_redraws.saturating_add(1) };
        let Some(phase) = self.phase.as_ref().filter(|_| self.quiet_redraws > QUIET_REDRAWS) else { return };
        let spinner = SPINNER[self.quiet_redraws as usize % SPINNER.len()];
        let text = fitted(&format!("{spinner} {}", phase.describe(phase.since.elapsed(), reached())));
        let len = text.chars().count();
        let _ = io::stderr().write_all(format!("\r{text:width$}", width = self.shown).as_bytes());
        self.shown = len;
    }

    fn clear(&mut self) {
        if self.shown > 0 {
            let _ = io::stderr().write_all(format!("\r{:width$}\r", "", width = self.shown).as_bytes());
        }
        self.shown = 0;
        self.quiet_redraws = 0;
    }
}

impl Phase {
    fn describe(&self, elapsed: Duration, t: f64) -> String {
        let seconds = elapsed.as_secs_f64();
        let Some([start, end]) = self.span else { return format!("{}  {}", clock(seconds), self.text) };
        let done = if end > start { ((t - start) / (end - start)).clamp(0.0, 1.0) } else { 1.0 };
        let bar = "#".repeat((done * BAR_WIDTH as f64) as usize);
        let percent = (100.0 * done).floor();
        let mut text = format!("{}  {} [{bar:BAR_WIDTH$}] {percent}%  t = {t:.4e}", clock(seconds), self.text);
        // The first steps say little about the rest.
        if percent >= 1.0 {
            text += &format!("  {} left", clock(seconds * (1.0 - done) / done));
        }
        text
    }
}

/// `m:ss` or `h:mm:ss`.
fn clock(seconds: f64) -> String {
    let seconds = seconds as u64;
    match seconds / 3600 {
        0 => format!("{}:{:02}", seconds / 60, seconds % 60),
        hours => format!("{hours}:{:02}:{:02}", seconds / 60 % 60, seconds % 60),
    }
}

/// A carriage return cannot take back a line that has wrapped. Any character beyond ASCII may be two columns wide.
fn fitted(text: &str) -> String {
    let columns = rustix::termios::tcgetwinsize(io::stderr()).map_or(0, |size| usize::from(size.ws_col));
    let room = if columns == 0 { 80 } else { columns } - 1;
    text.chars().map(|c| if c.is_ascii() { c } else { '?' }).take(room).collect()
}
