//! The sink of `esmc run`. It shows progress, hands the outputs to the signal thread too, and says how the run ended.

use super::open::{Closed, Open};
use super::splitting;
use crate::arguments::destination::Destination;
use crate::terminal::{self, Outcome, counted};
use crate::{progress, signals};
use esmc::messages::Diagnostic;
use esmc::output::{Dates, Layout};
use esmc::{Error, Sink, Summary};
use std::io;
use std::process::ExitCode;
use std::sync::Arc;

pub struct Recording {
    destinations: Vec<Destination>,
    open: Option<Arc<Open>>,
    /// None until the run is over, and then too if every reader has gone.
    closed: Option<Closed>,
}

impl Recording {
    pub fn new(destinations: Vec<Destination>) -> Self {
        Recording { destinations, open: None, closed: None }
    }

    /// Reports on a run that wrote here.
    pub fn conclude(self, result: Result<Summary, Error>) -> Outcome {
        if self.open.is_none() {
            return result.map(|_| ExitCode::SUCCESS);
        }
        // A reader that has seen enough, such as `head`, is no failure.
        let Some(closed) = self.closed else { return Ok(ExitCode::SUCCESS) };
        signals::give_way();
        if let Ok(Summary { staircase: Some(staircase), .. }) = &result {
            terminal::note(&format!("note: {staircase}"));
        }
        crate::arguments::data::tell(result.iter().flat_map(|summary| &summary.notes));
        if report_trouble(&closed) {
            return Ok(ExitCode::FAILURE);
        }
        let summary = result?;
        terminal::note(&counts(closed.records, &summary));
        splitting::shares(&summary.groups).iter().for_each(|line| terminal::note(line));
        Ok(ExitCode::SUCCESS)
    }
}

impl Sink for Recording {
    fn start(&mut self, layout: &Layout, span: [f64; 2]) -> io::Result<()> {
        progress::phase("opening the outputs");
        let open = Open::new(&self.destinations, layout, span)?;
        progress::integrating(span, Dates::of(layout, span));
        close_on_signal(open.clone());
        self.open = Some(open);
        Ok(())
    }

    fn carry(&mut self, values: &[Vec<f64>]) -> io::Result<()> {
        self.open.as_ref().expect("a run starts before it records").carry(values)
    }

    fn record(&mut self, t: f64, values: &[Vec<f64>]) -> io::Result<()> {
        self.open.as_ref().expect("a run starts before it records").record(t, values)
    }

    fn progress(&mut self, t: f64) -> io::Result<()> {
        signals::give_way();
        progress::reach(t);
        Ok(())
    }

    fn finish(&mut self, stop: Option<&str>) -> io::Result<()> {
        if let Some(open) = self.open.as_ref().filter(|open| !open.is_unwanted()) {
            progress::phase("closing the outputs");
            self.closed = Some(open.close(stop.map(str::to_owned)));
        }
        Ok(())
    }
}

fn close_on_signal(open: Arc<Open>) {
    signals::before_ending(move |deadline| {
        let stop = format!("stopped at t = {:?}: it was interrupted", progress::reached());
        report_trouble(&open.interrupt(stop, deadline));
    });
}

/// Says why the run ended early, and what could not be written. Gives whether there was anything to say.
fn report_trouble(closed: &Closed) -> bool {
    let Some(stop) = &closed.stop else {
        closed.failures.iter().for_each(|failure| terminal::tell(&Diagnostic::invalid("output", failure).into()));
        return !closed.failures.is_empty();
    };
    let mut finding = Diagnostic::invalid("integration", format!("the run {stop}"));
    if closed.failures.is_empty() && closed.spared.is_empty() {
        finding = finding.note(format!("the output holds {}", counted(closed.records, "record")));
    }
    for destination in &closed.spared {
        finding = finding.note(format!("{} is as it was, since it got no record beyond the start", destination.name()));
    }
    for failure in closed.failures.iter().filter(|failure| !stop.ends_with(*failure)) {
        finding = finding.note(failure);
    }
    terminal::tell(&finding.into());
    true
}

fn counts(records: u64, Summary { work, firings, groups, .. }: &Summary) -> String {
    let counts = [
        (records, "record"),
        (work.explicit_steps, if groups.is_empty() { "explicit step" } else { "split step" }),
        (work.implicit_steps, "implicit step"),
        (work.rhs_calls, "right-hand side"),
        (work.jacobians, "Jacobian"),
        (work.products, "Krylov iteration"),
        (*firings, "event"),
    ];
    let parts: Vec<_> =
        counts.iter().filter(|(count, _)| *count > 0).map(|&(count, what)| counted(count, what)).collect();
    parts.join(", ")
}
