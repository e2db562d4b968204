//! One run, kept in memory as its NetCDF file would have it, and written to its files.

use crate::outputs::Outputs;
use crate::waiting::Status;
use esmc::messages::Diagnostic;
use esmc::output::Layout;
use esmc::{Error, Sink, Solver, Trajectory};
use std::io;

/// What a run that has started leaves.
pub struct Ended<T> {
    pub trajectory: Trajectory,
    /// `complete`, or why it stopped.
    pub status: String,
    pub result: Result<T, Error>,
    pub outputs: Outputs,
}

struct Recording<'a> {
    span: [f64; 2],
    status: &'a Status,
    outputs: Outputs,
    trajectory: Trajectory,
    /// The latest values of the parameters that events set.
    carried: Vec<Vec<f64>>,
    ending: Option<String>,
}

/// Runs until the end, or until the caller says. It is an error only if the run does not start.
pub fn run<T>(
    solver: &Solver,
    how: fn(&Solver, &mut dyn Sink) -> Result<T, Error>,
    outputs: Outputs,
    status: &Status,
) -> Result<Ended<T>, Error> {
    let trajectory = Trajectory::default();
    let mut sink = Recording { span: solver.span(), status, outputs, trajectory, carried: Vec::new(), ending: None };
    let result = how(solver, &mut sink);
    match sink.ending {
        Some(status) => Ok(Ended { trajectory: sink.trajectory, status, result, outputs: sink.outputs }),
        None => Err(result.err().unwrap_or_else(|| Diagnostic::bug("a run had no end").into())),
    }
}

impl Sink for Recording<'_> {
    fn start(&mut self, layout: &Layout, span: [f64; 2]) -> io::Result<()> {
        let variables = [&layout.variables[..], &layout.carried].concat();
        self.trajectory.start(&Layout { variables, ..layout.clone() }, span)?;
        self.outputs.each(|output| output.start(layout, span))
    }

    fn carry(&mut self, values: &[Vec<f64>]) -> io::Result<()> {
        self.carried = values.to_vec();
        self.outputs.each(|output| output.carry(values))
    }

    fn record(&mut self, t: f64, values: &[Vec<f64>]) -> io::Result<()> {
        match self.carried.is_empty() {
            true => self.trajectory.record(t, values)?,
            false => self.trajectory.record(t, &[values, &self.carried].concat())?,
        }
        self.outputs.each(|output| output.record(t, values))
    }

    fn progress(&mut self, t: f64) -> io::Result<()> {
        let [start, end] = self.span;
        if self.status.report((t - start) / (end - start)).is_break() {
            return Err(io::Error::other("it was interrupted"));
        }
        self.outputs.each(|output| output.progress(t))
    }

    fn finish(&mut self, stop: Option<&str>) -> io::Result<()> {
        self.ending = Some(stop.unwrap_or("complete").to_owned());
        self.outputs.each(|output| output.finish(stop))
    }
}
