//! A line on the terminal that says what a command is doing.
//!
//! A thread of its own draws it, so it moves on while the command is deep in one step. It shows only once nothing has
//! been printed for a while, and it takes no more than a carriage return, which every terminal has.

use esmc::output::Dates;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

const REDRAW: Duration = Duration::from_millis(100);
/// The line shows after this many redraws without other output.
const QUIET_REDRAWS: u32 = 4;
const SPINNER: [char; 4] = ['|', '/', '-', '\\'];
/// The bar gives way to the words, down to its least width.
const BAR_WIDTHS: std::ops::RangeInclusive<usize> = 5..=20;
/// The time left is shown after a hundredth of the span, or else after this many seconds.
const PATIENCE: f64 = 10.0;

struct Line {
    phase: Option<Phase>,
    /// What is shown in place of the phase's text for a moment, and when it was said.
    interlude: Option<(String, Instant)>,
    /// How many characters are on the terminal.
    shown: usize,
    /// How many threads are printing something else.
    printing: usize,
    quiet_redraws: u32,
}

struct Phase {
    text: String,
    since: Instant,
    course: Option<Course>,
}

/// How an integration is getting on.
struct Course {
    span: [f64; 2],
    dates: Option<Dates>,
    /// The pace is measured from the older of these, which lies between a quarter and a half of the time so far. So it
    /// forgets the compiling and the short steps at the start.
    marks: [Mark; 2],
}

#[derive(Clone, Copy, Default)]
struct Mark {
    seconds: f64,
    /// The part of the span that was done by then.
    done: f64,
}

static LINE: Mutex<Line> = Mutex::new(Line { phase: None, interlude: None, shown: 0, printing: 0, quiet_redraws: 0 });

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
    line().phase = Some(Phase { text: esmc::messages::printable(text), since: Instant::now(), course: None });
}

/// Says what the command is waiting for. Unless it is said again, the phase comes back within a second.
pub fn interlude(text: &str) {
    line().interlude = Some((esmc::messages::printable(text), Instant::now()));
}

/// Says that the command integrates from now on.
pub fn integrating(span: [f64; 2], dates: Option<Dates>) {
    reach(span[0]);
    let course = Some(Course { span, dates, marks: Default::default() });
    line().phase = Some(Phase { text: "integrating".into(), since: Instant::now(), course });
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
        let Some(phase) = self.phase.as_mut().filter(|_| self.quiet_redraws > QUIET_REDRAWS) else { return };
        let spinner = SPINNER[self.quiet_redraws as usize % SPINNER.len()];
        let seconds = phase.since.elapsed().as_secs_f64();
        let room = room();
        let mut text = format!("{spinner} {}  {}", clock(seconds), phase.text);
        if let Some((interlude, _)) = self.interlude.as_ref().filter(|(_, said)| said.elapsed().as_secs() < 1) {
            text = format!("{spinner} {}  {interlude}", clock(seconds));
        } else if let Some(course) = &mut phase.course {
            text += &course.describe(seconds, reached(), room.saturating_sub(text.len()));
        }
        // Any character beyond ASCII may be two columns wide.
        let text: String = text.chars().map(|c| if c.is_ascii() { c } else { '?' }).take(room).collect();
        let len = text.len();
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

impl Course {
    /// A bar, the model's date or time, and the time left: within `room` characters if it can be done.
    fn describe(&mut self, seconds: f64, t: f64, room: usize) -> String {
        let [start, end] = self.span;
        let done = if end > start { ((t - start) / (end - start)).clamp(0.0, 1.0) } else { 1.0 };
        let when = self.dates.and_then(|dates| dates.text(t)).unwrap_or_else(|| format!("t = {t:.4e}"));
        let left = self.seconds_left(Mark { seconds, done }).map(|left| format!("  {} left", clock(left)));
        let words = format!("{}%  {when}{}", (100.0 * done).floor(), left.unwrap_or_default());
        let width = room.saturating_sub(words.len() + " [] ".len()).clamp(*BAR_WIDTHS.start(), *BAR_WIDTHS.end());
        format!(" [{:width$}] {words}", "#".repeat((done * width as f64) as usize))
    }

    fn seconds_left(&mut self, now: Mark) -> Option<f64> {
        if now.seconds >= 2.0 * self.marks[1].seconds {
            self.marks = [self.marks[1], now];
        }
        // The first steps say little about the rest, and a step that has not ended says nothing.
        let since = self.marks[0];
        let is_known = now.done > since.done && (now.done >= 0.01 || now.seconds >= PATIENCE);
        is_known.then(|| (1.0 - now.done) * (now.seconds - since.seconds) / (now.done - since.done))
    }
}

/// `m:ss`, `h:mm:ss`, or whole days from four on.
fn clock(seconds: f64) -> String {
    let seconds = seconds as u64;
    match seconds / 3600 {
        0 => format!("{}:{:02}", seconds / 60, seconds % 60),
        hours @ ..96 => format!("{hours}:{:02}:{:02}", seconds / 60 % 60, seconds % 60),
        hours @ ..24_000 => format!("{} days", hours / 24),
        _ => "years".into(),
    }
}

/// The most characters of the line. A carriage return cannot take back one that has wrapped.
fn room() -> usize {
    let columns = rustix::termios::tcgetwinsize(io::stderr()).map_or(0, |size| usize::from(size.ws_col));
    (if columns == 0 { 80 } else { columns }) - 1
}
