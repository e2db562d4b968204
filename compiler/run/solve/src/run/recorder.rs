//! Turns the states that a simulation reaches into the records that a sink takes.

use super::selection::Column;
use super::times::Clock;
use crate::Sink;
use crate::probe::{Probe, read};
use crate::simulation::Observer;
use esmc_runtime::Instance;

pub struct Recorder<'a> {
    clock: Clock,
    columns: &'a [Column],
    /// Those of the columns, sorted and each once, since several columns may be cells of one variable.
    probes: Vec<Probe>,
    sink: &'a mut dyn Sink,
}

impl<'a> Recorder<'a> {
    pub fn new(clock: Clock, columns: &'a [Column], sink: &'a mut dyn Sink) -> Self {
        let mut probes: Vec<_> = columns.iter().map(|column| column.probe).collect();
        probes.sort_unstable();
        probes.dedup();
        Recorder { clock, columns, probes, sink }
    }
}

impl Observer for Recorder<'_> {
    fn next_time(&self) -> f64 {
        self.clock.next()
    }

    fn observe(&mut self, instance: &mut Instance, t: f64, u: &[f64]) -> Result<(), String> {
        let fields = read(instance, t, u, &self.probes).and_then(|fields| fields.into_iter().collect());
        let fields: Vec<Vec<f64>> = fields.map_err(|error| error.to_string())?;
        let cells = |column: &Column| {
            let field = &fields[self.probes.partition_point(|&probe| probe < column.probe)];
            column.cell.map_or_else(|| field.clone(), |cell| vec![field[cell]])
        };
        let values: Vec<_> = self.columns.iter().map(cells).collect();
        self.sink.record(t, &values).map_err(|error| error.to_string())?;
        self.clock.advance();
        self.progress(t)
    }

    fn progress(&mut self, t: f64) -> Result<(), String> {
        self.sink.progress(t).map_err(|error| error.to_string())
    }
}
