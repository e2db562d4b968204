//! The progress bar, and the signals that ask a run to stop.

use indicatif::{ProgressBar, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

const LENGTH: u64 = 10_000;
const REDRAW: Duration = Duration::from_millis(100);

pub struct Progress {
    bar: ProgressBar,
    span: [f64; 2],
    drawn: Instant,
    /// The signal that has come, or 0.
    signal: Arc<AtomicUsize>,
}

impl Progress {
    /// From now on, the first signal ends the run in good order and a second ends the process. The bar shows only if
    /// it is `wanted` and standard error is a terminal.
    pub fn new(span: [f64; 2], wanted: bool) -> Self {
        let (signal, asked) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicBool::new(false)));
        for number in [SIGINT, SIGTERM] {
            // Without a handler the signal ends the process, and the rows that were written remain.
            let _ = flag::register_conditional_default(number, asked.clone())
                .and_then(|_| flag::register(number, asked.clone()))
                .and_then(|_| flag::register_usize(number, signal.clone(), number as usize));
        }
        let bar = if wanted { ProgressBar::new(LENGTH) } else { ProgressBar::hidden() };
        let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {msg}  {eta} left");
        Progress { bar: bar.with_style(style.expect("the template is valid")), span, drawn: Instant::now(), signal }
    }

    pub fn reach(&mut self, t: f64) -> Result<(), String> {
        if !self.bar.is_hidden() && self.drawn.elapsed() > REDRAW {
            let [start, end] = self.span;
            self.bar.set_message(format!("t = {t:.4e}"));
            self.bar.set_position(((t - start) / (end - start) * LENGTH as f64) as u64);
            self.drawn = Instant::now();
        }
        if self.signal.load(Ordering::Relaxed) == 0 { Ok(()) } else { Err("it was interrupted".into()) }
    }

    /// Clears the bar, and gives the signal if one came.
    pub fn finish(self) -> Option<u8> {
        self.bar.finish_and_clear();
        Some(self.signal.load(Ordering::Relaxed) as u8).filter(|&signal| signal != 0)
    }
}
