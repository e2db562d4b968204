//! Records that are checked once and run many times.

use super::{Circuit, invalid, read};
use crate::Error;
use esmc_circuit::csv;
use esmc_plan::circuit::{Domain, Violation};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

/// Records that a circuit accepts. They stay valid, so running them checks nothing again.
#[derive(Clone, Debug)]
pub struct Batch {
    domain: Arc<Domain>,
    cells: Vec<f32>,
    records: usize,
}

impl Circuit {
    /// Checks records, given one after another. The error names the first record and cell at fault.
    pub fn batch(&self, cells: Vec<f32>) -> Result<Batch, Error> {
        let records = self.count_records(&cells)?;
        self.checked(cells, records).map_err(|violation| invalid("records", violation))
    }

    /// Reads and checks records from a CSV file, one to a line. The error names the line.
    pub fn read_csv(&self, path: impl AsRef<Path>) -> Result<Batch, Error> {
        let (path, bytes) = (path.as_ref().display(), read(path.as_ref())?);
        let rows = csv::read(&bytes, self.input_count()).map_err(|why| invalid("records", format!("{path}, {why}")))?;
        self.checked(rows.cells, rows.lines.len()).map_err(|violation| {
            invalid("records", format!("{path}, line {}: {violation}", rows.lines[violation.record]))
        })
    }

    pub(super) fn checked(&self, cells: Vec<f32>, records: usize) -> Result<Batch, Violation> {
        self.domain().check(&cells, 0)?;
        Ok(Batch { domain: self.domain().clone(), cells, records })
    }

    pub(super) fn count_records(&self, cells: &[f32]) -> Result<usize, Error> {
        let count = cells.len();
        let width = self.input_count();
        if !count.is_multiple_of(width) {
            return Err(invalid("records", format!("{count} cells are not a whole number of records of {width}")));
        }
        Ok(count / width.max(1))
    }
}

/// Reads the weights for a gradient from a CSV file, one to a line.
pub fn read_weights(path: impl AsRef<Path>) -> Result<Vec<f32>, Error> {
    let name = path.as_ref().display();
    let bytes = std::fs::read(&path).map_err(|why| invalid("request", format!("cannot read `{name}`: {why}")))?;
    let rows = csv::read_weights(&bytes).map_err(|why| invalid("request", format!("{name}, {why}")))?;
    match rows.cells.iter().zip(&rows.lines).find(|(weight, _)| !weight.is_finite()) {
        Some((weight, line)) => {
            Err(invalid("request", format!("{name}, line {line}: the weight is {weight}, and must be finite")))
        }
        None => Ok(rows.cells),
    }
}

impl Batch {
    /// The number of records.
    pub fn len(&self) -> usize {
        self.records
    }

    /// Whether there is no record.
    pub fn is_empty(&self) -> bool {
        self.records == 0
    }

    /// The records, one after another.
    pub fn cells(&self) -> &[f32] {
        &self.cells
    }

    /// Writes `values` into every record, from cell `first` on. If a record would be invalid, nothing changes.
    pub fn replace(&mut self, first: usize, values: &[f32]) -> Result<(), Error> {
        let width = self.domain.cells.len();
        let replaced = first..first.saturating_add(values.len());
        if replaced.end > width {
            return Err(invalid("request", format!("a record has the cells 0..{width}, and not {replaced:?}")));
        }
        let write = |cells: &mut [f32]| {
            cells.chunks_exact_mut(width.max(1)).for_each(|record| record[replaced.clone()].copy_from_slice(values));
        };
        let affected = if self.stands_alone(&replaced) { self.records.min(1) } else { self.records };
        let mut trial = self.cells[..affected * width].to_vec();
        write(&mut trial);
        self.domain.check(&trial, 0).map_err(|violation| invalid("records", violation))?;
        write(&mut self.cells);
        Ok(())
    }

    /// Whether no variant ties these cells to the others, so that one record speaks for all.
    fn stands_alone(&self, cells: &Range<usize>) -> bool {
        let mut rules = self.domain.cells.iter().enumerate();
        rules.all(|(cell, rule)| {
            rule.variant.is_none_or(|variant| cells.contains(&cell) == cells.contains(&variant.tag))
        })
    }

    /// Fails unless the records were checked against this circuit's rules.
    pub(super) fn require(&self, circuit: &Circuit) -> Result<(), Error> {
        let domain = circuit.domain();
        if Arc::ptr_eq(&self.domain, domain) || self.domain == *domain {
            return Ok(());
        }
        Err(invalid("request", "the batch was checked for a circuit with other inputs"))
    }
}
