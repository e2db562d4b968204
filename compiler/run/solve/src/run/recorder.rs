//! Turns the states that a simulation reaches into the records that a sink takes.

use super::budgets::Tally;
use super::layout::carried_beside;
use super::selection::Column;
use super::times::Clock;
use crate::Sink;
use crate::gradient::Scribe;
use crate::probe::{Probe, read};
use crate::simulation::{News, Observer};
use esmc_data::Budget;
use esmc_runtime::{Error, Instance};

pub struct Recorder<'a, 'c> {
    clock: Clock,
    columns: &'a [Column],
    /// Those of the columns, sorted and each once, since several columns may be cells of one variable.
    probes: Vec<Probe>,
    /// Those of the parameters that a restart needs, from the first record on.
    carried: Option<Vec<Probe>>,
    sink: &'a mut dyn Sink,
    tally: Tally,
    scribe: Option<&'a mut Scribe<'c>>,
    /// Those of the tally, once the run has reached its end.
    pub budgets: Vec<Budget>,
}

impl<'a, 'c> Recorder<'a, 'c> {
    pub fn new(
        clock: Clock,
        columns: &'a [Column],
        tally: Tally,
        scribe: Option<&'a mut Scribe<'c>>,
        sink: &'a mut dyn Sink,
    ) -> Self {
        let mut probes: Vec<_> = columns.iter().map(|column| column.probe).collect();
        probes.sort_unstable();
        probes.dedup();
        Recorder { clock, columns, probes, carried: None, sink, tally, scribe, budgets: Vec::new() }
    }

    fn carry(&mut self, instance: &mut Instance, t: f64, u: &[f64]) -> Result<(), String> {
        let find = || carried_beside(instance.interface(), self.columns).into_iter().map(|(_, probe)| probe).collect();
        let probes = self.carried.get_or_insert_with(find);
        if probes.is_empty() {
            return Ok(());
        }
        let fields = read(instance, t, u, probes).map_err(|error| error.to_string())?;
        // A parameter without a default has no value until an event gives it one.
        let unset = |probe: &Probe| vec![f64::NAN; instance.count(probe.variable(instance.interface()))];
        let values = fields.into_iter().zip(&*probes).map(|(field, probe)| field.unwrap_or_else(|_| unset(probe)));
        self.sink.carry(&values.collect::<Vec<_>>()).map_err(|error| error.to_string())
    }
}

impl Observer for Recorder<'_, '_> {
    fn next_time(&self) -> f64 {
        self.clock.next().min(self.tally.next_time())
    }

    fn observe(&mut self, instance: &mut Instance, t: f64, u: &[f64]) -> Result<(), String> {
        // The times to record need not include the end.
        if t >= self.tally.next_time() {
            self.budgets = self.tally.close(u);
            if t < self.clock.next() {
                return Ok(());
            }
        }
        let fields = read(instance, t, u, &self.probes).and_then(|fields| fields.into_iter().collect());
        let fields: Vec<Vec<f64>> = fields.map_err(|error| error.to_string())?;
        let cells = |column: &Column| {
            let field = &fields[self.probes.partition_point(|&probe| probe < column.probe)];
            column.cell.map_or_else(|| field.clone(), |cell| vec![field[cell]])
        };
        let values: Vec<_> = self.columns.iter().map(cells).collect();
        self.carry(instance, t, u)?;
        self.sink.record(t, &values).map_err(|error| error.to_string())?;
        self.scribe.iter_mut().for_each(|scribe| scribe.output(t, u));
        self.clock.advance();
        self.progress(t)
    }

    fn hear(&mut self, news: News) -> Result<(), Error> {
        self.scribe.as_mut().map_or(Ok(()), |scribe| scribe.hear(news))
    }

    fn progress(&mut self, t: f64) -> Result<(), String> {
        self.sink.progress(t).map_err(|error| error.to_string())
    }
}
