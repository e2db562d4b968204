//! The records of a source in the model's own time.

use esmc_data::read::{Declared, Failure, Schedule, parse_instant, show_instant};
use esmc_model::units::Unit;
use esmc_model::{DataSource, Model};
use esmc_source::Diagnostic;
use std::ops::RangeInclusive;

/// The most records of one source in a run.
const MOST_RECORDS: i64 = 100_000_000;

/// When the records of a source take effect.
#[derive(Clone, Debug)]
pub struct Timeline {
    pub schedule: Schedule,
    /// The instant at which the model's time is 0, if the document says.
    origin: Option<f64>,
    /// The seconds in one unit of the model's time.
    unit: f64,
}

impl Timeline {
    /// It is none for a source that is read once.
    pub fn of(model: &Model, source: &DataSource) -> Result<Option<Timeline>, Diagnostic> {
        fn given(field: &Option<String>) -> Option<&str> {
            field.as_deref().filter(|text| !text.is_empty())
        }
        let timing = &source.timing;
        let Some(start) = given(&timing.start) else { return Ok(None) };
        let declared = Declared {
            start,
            end: given(&timing.end),
            frequency: given(&timing.frequency),
            file_period: given(&timing.file_period),
            records_per_file: timing.records_per_file,
        };
        let schedule = Schedule::new(&declared).map_err(|why| {
            Diagnostic::invalid("data_source_invalid", format!("the records of `{}` have no times: {why}", source.name))
        })?;
        let unit = model.domain.time_units.as_deref().and_then(|text| Unit::parse(text).ok());
        let unit = unit.and_then(|unit| unit.factor_to(&Unit::second())).unwrap_or(1.0);
        Ok(Some(Timeline { schedule, origin: model.domain.origin.as_deref().and_then(parse_instant), unit }))
    }

    /// The time at which a record takes effect.
    pub fn time(&self, record: i64) -> f64 {
        self.time_of(self.schedule.instant(record))
    }

    fn time_of(&self, instant: f64) -> f64 {
        (instant - self.origin.unwrap_or(0.0)) / self.unit
    }

    fn instant_of(&self, t: f64) -> f64 {
        self.origin.unwrap_or(0.0) + t * self.unit
    }

    /// The record in effect at a time, which is negative before the first. It is none beyond the calendar's years.
    pub fn record_at(&self, t: f64) -> Option<i64> {
        // An instant has fewer bits for the fraction of a second than the time may.
        let near = self.schedule.record_at(self.instant_of(t))?;
        (near - 1..=near + 1).rfind(|&record| self.time(record) <= t)
    }

    /// Whether the source declares a record of this number.
    pub fn has(&self, record: i64) -> bool {
        record >= 0 && self.schedule.instant(record) < self.schedule.end
    }

    /// The record in effect at a time, if the source declares one.
    pub fn first_needed(&self, source: &str, t: f64) -> Result<i64, Failure> {
        let record = self.record_at(t).filter(|&record| record >= 0 && t < self.time_of(self.schedule.end));
        record.ok_or_else(|| Failure::OutOfReach(self.uncovered(source, t)))
    }

    /// The records that are in effect for some time from a start to an end, or at the start if those are the same.
    pub fn needed(&self, source: &str, [start, end]: [f64; 2]) -> Result<RangeInclusive<i64>, Failure> {
        let first = self.first_needed(source, start)?;
        let last = self.record_at(end.next_down().max(start)).filter(|_| end <= self.time_of(self.schedule.end));
        let last = last.ok_or_else(|| self.uncovered(source, end))?;
        if last - first >= MOST_RECORDS {
            let message =
                format!("the run needs {} records of `{source}`, and the limit is {MOST_RECORDS}", last - first);
            return Err(Diagnostic::unsupported("limit_exceeded", message).into());
        }
        Ok(first..=last)
    }

    fn uncovered(&self, source: &str, t: f64) -> Diagnostic {
        let mut covered = format!("from {}", show_instant(self.schedule.instant(0)));
        if self.schedule.end.is_finite() {
            covered += &format!(" until {}", show_instant(self.schedule.end));
        }
        let date = show_instant(self.instant_of(t));
        let message = format!("`{source}` has data {covered}, and t = {t:?} is {date}");
        let finding = Diagnostic::invalid("data_record", message);
        match self.origin {
            Some(_) => finding,
            None => finding.advise("the time counts from 1970 unless the document has `domain.temporal.start`"),
        }
    }
}
