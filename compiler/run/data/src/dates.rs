//! The date of a model's time.

use crate::Layout;
use jiff::Timestamp;

/// The units of time that count from a date, with their seconds.
const UNITS: [(&str, f64); 4] = [("s", 1.0), ("min", 60.0), ("h", 3600.0), ("day", 86_400.0)];
/// A date says little about a time within fewer seconds than these.
const SHORTEST_SPAN: f64 = 60.0;

/// Tells the date of each time of a run, in UTC and the Gregorian calendar.
#[derive(Clone, Copy, Debug)]
pub struct Dates {
    /// The Unix time at which the model's time is 0.
    origin: f64,
    /// The seconds of its unit.
    unit: f64,
}

impl Dates {
    /// None if the model has no dates, or if the span is under a minute or reaches beyond the year 9999.
    pub fn of(layout: &Layout, [start, end]: [f64; 2]) -> Option<Dates> {
        let origin: Timestamp = layout.origin.as_ref()?.parse().ok()?;
        let (_, unit) = UNITS.into_iter().find(|unit| unit.0 == layout.time_units.as_deref().unwrap_or("s"))?;
        let dates = Dates { origin: origin.as_duration().as_secs_f64(), unit };
        let has_both_ends = dates.text(start).is_some() && dates.text(end).is_some();
        (has_both_ends && (end - start) * unit >= SHORTEST_SPAN).then_some(dates)
    }

    /// The Unix time of a time of the model.
    pub fn unix_time(&self, t: f64) -> f64 {
        self.origin + t * self.unit
    }

    /// Such as `2016-07-01 12:00`, with the seconds unless they are 0.
    pub fn text(&self, t: f64) -> Option<String> {
        let second = Some(self.unix_time(t).round()).filter(|second| second.is_finite())? as i64;
        let form = if second % 60 == 0 { "%Y-%m-%d %H:%M" } else { "%Y-%m-%d %H:%M:%S" };
        Some(Timestamp::from_second(second).ok()?.strftime(form).to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_follows_the_origin_with_its_offset_and_the_unit() {
        let dates = |units: &str, end: f64| {
            let origin = Some("2016-02-28t23:00:00-02:00".into());
            Dates::of(&Layout { origin, time_units: Some(units.into()), ..Layout::default() }, [0.0, end])
        };
        assert_eq!(dates("day", 2.0).unwrap().text(0.5).unwrap(), "2016-02-29 13:00");
        assert_eq!(dates("s", 99.0).unwrap().text(-3601.2).unwrap(), "2016-02-28 23:59:59");
        assert!(dates("s", 1.0).is_none() && dates("day", 1e7).is_none() && dates("m", 99.0).is_none());
    }
}
