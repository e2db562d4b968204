//! When the records and the files of a source begin: at its `start`, and whole periods later on the calendar.

use super::dates::{civil, instant_of, parse_instant};

/// A month is about this long, which is where the search for an anchor starts.
const MEAN_MONTH: f64 = 2_629_746.0;

/// The `temporal` block of a source, as the document writes it.
pub struct Declared<'a> {
    /// The instant of the first record.
    pub start: &'a str,
    /// The first instant that the data do not cover.
    pub end: Option<&'a str>,
    /// The period from one record to the next.
    pub frequency: Option<&'a str>,
    /// The period that one file covers.
    pub file_period: Option<&'a str>,
    /// The number of records in a file.
    pub records_per_file: Option<usize>,
}

/// The instants of a source's records, which are numbered from 0, and of its files.
#[derive(Clone, Debug)]
pub struct Schedule {
    start: f64,
    /// The first instant that the data do not cover, which may be infinite.
    pub end: f64,
    records: Period,
    files: Period,
}

/// The part of a schedule that one file covers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FileSpan {
    /// The instant that its name is made from.
    pub anchor: f64,
    /// The number of its first record.
    pub first: i64,
    /// How many records it should have.
    pub count: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Period {
    months: i64,
    seconds: i64,
}

impl Period {
    /// `P[nY][nM][nW][nD][T[nH][nM][nS]]` with whole numbers. jiff's parser takes more, such as signs and fractions.
    fn parse(text: &str) -> Option<Period> {
        let is_plain = text.starts_with('P') && text.bytes().all(|c| c.is_ascii_digit() || c.is_ascii_uppercase());
        let span: jiff::Span = text.parse().ok().filter(|_| is_plain)?;
        let days = 7 * i64::from(span.get_weeks()) + i64::from(span.get_days());
        let minutes = 60 * (24 * days + i64::from(span.get_hours())) + span.get_minutes();
        let months = 12 * i64::from(span.get_years()) + i64::from(span.get_months());
        Some(Period { months, seconds: 60 * minutes + span.get_seconds() })
            .filter(|period| *period != Period::default())
    }

    /// Each anchor is counted from the start, so one on 31 January visits 29 February and then 31 March. Beyond the
    /// calendar's years it is infinite.
    fn anchor(self, start: f64, number: i64) -> f64 {
        let after_months = || {
            let months = jiff::Span::new().try_months(self.months.checked_mul(number)?).ok()?;
            Some(instant_of(civil(start)?.checked_add(months).ok()?) + start.rem_euclid(1.0))
        };
        let moved = if self.months == 0 { Some(start) } else { after_months() };
        moved.map_or(f64::INFINITY.copysign(number as f64), |moved| moved + number as f64 * self.seconds as f64)
    }

    /// The number of the last anchor at or before an instant within the calendar's years.
    fn floor(self, start: f64, instant: f64) -> i64 {
        let mut number = ((instant - start) / (self.months as f64 * MEAN_MONTH + self.seconds as f64)) as i64;
        while self.anchor(start, number) > instant {
            number -= 1;
        }
        while self.anchor(start, number + 1) <= instant {
            number += 1;
        }
        number
    }
}

impl Schedule {
    /// The schedule, or what is wrong with the declaration.
    pub fn new(declared: &Declared) -> Result<Schedule, String> {
        let instant = |text: &str| {
            parse_instant(text).ok_or_else(|| format!("`{text}` is not a time such as `2019-07-01T00:00:00Z`"))
        };
        let period = |text: &str| {
            Period::parse(text).ok_or_else(|| format!("`{text}` is not a period such as `PT3H`, `P1D` or `P1M`"))
        };
        let frequency = declared.frequency.or(declared.file_period);
        let records = period(frequency.ok_or("it has a `start`, and neither a `frequency` nor a `file_period`")?)?;
        let count = declared.records_per_file.map(|count| count.min(i32::MAX as usize) as i64);
        let files = match (declared.file_period, count) {
            (Some(text), _) => period(text)?,
            (None, Some(count)) => {
                Period { months: records.months * count, seconds: records.seconds.saturating_mul(count) }
            }
            (None, None) => records,
        };
        let end = declared.end.map_or(Ok(f64::INFINITY), instant)?;
        let schedule = Schedule { start: instant(declared.start)?, end, records, files };
        let implied = schedule.file_of(0).count;
        match count {
            Some(count) if count != implied => {
                Err(format!("its `records_per_file` is {count}, and its periods put {implied} in the first file"))
            }
            _ => Ok(schedule),
        }
    }

    /// The instant of a record.
    pub fn instant(&self, record: i64) -> f64 {
        self.records.anchor(self.start, record)
    }

    /// The last record at or before an instant, which is negative before the start. It is none beyond the years ±9999.
    pub fn record_at(&self, instant: f64) -> Option<i64> {
        civil(instant).map(|_| self.records.floor(self.start, instant))
    }

    /// The file that holds a record.
    pub fn file_of(&self, record: i64) -> FileSpan {
        let first_from = |instant: f64| self.record_at(instant.next_down()).map_or(i64::MAX, |before| before + 1);
        let instant = self.instant(record);
        let number = civil(instant).map_or(0, |_| self.files.floor(self.start, instant));
        let [anchor, next] = [number, number + 1].map(|number| self.files.anchor(self.start, number));
        let first = first_from(anchor);
        FileSpan { anchor, first, count: first_from(next) - first }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::read::show_instant;

    fn schedule(start: &str, frequency: &str, file_period: &str) -> Result<Schedule, String> {
        let frequency = Some(frequency);
        Schedule::new(&Declared { start, end: None, frequency, file_period: Some(file_period), records_per_file: None })
    }

    #[test]
    fn months_are_counted_from_the_start_on_the_calendar() {
        let monthly = schedule("2020-01-31T06:00:00Z", "P1M", "P1Y").unwrap();
        let instants = [1, 2, 13].map(|record| show_instant(monthly.instant(record)));
        assert_eq!(instants, ["2020-02-29T06:00:00Z", "2020-03-31T06:00:00Z", "2021-02-28T06:00:00Z"]);
        assert_eq!(monthly.record_at(monthly.instant(13) - 1.0), Some(12));
        assert_eq!(monthly.record_at(monthly.instant(0) - 1.0), Some(-1));

        let february = schedule("2020-01-01", "PT5H", "P1M").unwrap().file_of(200);
        assert_eq!(february, FileSpan { anchor: parse_instant("2020-02-01").unwrap(), first: 149, count: 139 });
    }

    #[test]
    fn a_period_is_whole_positive_and_in_order() {
        for text in ["PT0.5H", "-P1D", "P", "PT", "P0D", "P1H", "P1D1M", "1 hour"] {
            assert!(schedule("2020-01-01", text, "P1D").is_err(), "{text}");
        }
    }
}
