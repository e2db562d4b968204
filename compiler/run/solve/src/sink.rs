//! Where the records of a run go.

use crate::names::find;
use esmc_data::Layout;
use esmc_driver::Error;
use esmc_runtime::Names;
use std::io;

/// Takes the records of a run. An error from any method ends the run.
pub trait Sink {
    /// Hears what the records will hold, and the start and the end of the run. By then everything that can be checked
    /// ahead has been, so a run that is refused touches no sink.
    fn start(&mut self, _layout: &Layout, _span: [f64; 2]) -> io::Result<()> {
        Ok(())
    }

    /// Takes the cells of each [`carried`](Layout::carried) parameter, if there are any, for the record that follows.
    fn carry(&mut self, _values: &[Vec<f64>]) -> io::Result<()> {
        Ok(())
    }

    /// Takes the cells of each variable of the layout, first index fastest, at a time later than the last.
    fn record(&mut self, t: f64, values: &[Vec<f64>]) -> io::Result<()>;

    /// Hears the time that has been reached, after each step and each record.
    fn progress(&mut self, _t: f64) -> io::Result<()> {
        Ok(())
    }

    /// Hears that a run which has started is over. `stop` is why it ended early, if it did.
    fn finish(&mut self, _stop: Option<&str>) -> io::Result<()> {
        Ok(())
    }
}

/// A sink that keeps the records of the last run in memory. After a run that ends early, it has those up to there.
#[derive(Clone, Debug, Default)]
pub struct Trajectory {
    layout: Layout,
    times: Vec<f64>,
    /// For each variable, its cells in one record after another.
    values: Vec<Vec<f64>>,
}

impl Trajectory {
    /// The variables, with their units and axes.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The time of each record.
    pub fn times(&self) -> &[f64] {
        &self.times
    }

    /// A variable's cells, in one record after another. For a scalar that is its value at each time.
    pub fn values(&self, name: &str) -> Result<&[f64], Error> {
        let names = Names::new(self.layout.variables.iter().map(|variable| &*variable.name));
        Ok(&self.values[find(&names, "recorded variable", name)?])
    }

    /// The values of each variable of the layout.
    pub fn all_values(&self) -> &[Vec<f64>] {
        &self.values
    }

    /// The same, for keeps.
    pub fn into_values(self) -> Vec<Vec<f64>> {
        self.values
    }

    /// A variable's cells in the last record; none if there is no record.
    pub fn last(&self, name: &str) -> Result<&[f64], Error> {
        let values = self.values(name)?;
        let cells = values.len() / self.times.len().max(1);
        Ok(&values[values.len() - cells..])
    }
}

impl Sink for Trajectory {
    fn start(&mut self, layout: &Layout, _: [f64; 2]) -> io::Result<()> {
        let values = vec![Vec::new(); layout.variables.len()];
        *self = Trajectory { layout: layout.clone(), times: Vec::new(), values };
        Ok(())
    }

    fn record(&mut self, t: f64, values: &[Vec<f64>]) -> io::Result<()> {
        // All room is found first, so that a run which outgrows the memory stops with whole records.
        self.times.try_reserve(1)?;
        for (kept, cells) in self.values.iter_mut().zip(values) {
            kept.try_reserve(cells.len())?;
        }
        self.times.push(t);
        for (kept, cells) in self.values.iter_mut().zip(values) {
            kept.extend(cells);
        }
        Ok(())
    }
}
