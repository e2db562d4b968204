//! Dates as documents and files write them. An instant is a number of seconds since 1970-01-01T00:00:00Z.

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, date, datetime};

const DAY: f64 = 86_400.0;
const START_OF_1970: DateTime = datetime(1970, 1, 1, 0, 0, 0, 0);

/// The date and time of an instant in UTC, without its fraction of a second, if that is within the years ±9999.
pub fn civil(instant: f64) -> Option<DateTime> {
    let whole = Some(instant.floor()).filter(|whole| whole.is_finite())?;
    START_OF_1970.checked_add(SignedDuration::from_secs(whole as i64)).ok()
}

/// The instant of a date and time in UTC.
pub fn instant_of(civil: DateTime) -> f64 {
    civil.duration_since(START_OF_1970).as_secs() as f64
}

/// An instant as RFC 3339 writes it, to the nearest second.
pub fn show_instant(instant: f64) -> String {
    civil(instant.round()).map_or_else(|| format!("{instant:e} s after 1970"), |civil| format!("{civil}Z"))
}

/// The instant of a date with its year first, such as `2020-02-28`, `2020-2-28 6:00` or `2020-02-28T06:00:00+01:00`.
/// Without a zone it is in UTC.
pub fn parse_instant(text: &str) -> Option<f64> {
    let has_whole_year = text.trim().bytes().take_while(u8::is_ascii_digit).count() == 4;
    let written = Written::parse(text).filter(|_| has_whole_year)?;
    Some(Calendar::Gregorian.midnight(written.day)? + written.seconds)
}

/// A day of any calendar.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Day {
    year: i64,
    month: i64,
    day: i64,
}

/// A day, and the time from its midnight in UTC.
struct Written {
    day: Day,
    seconds: f64,
}

impl Written {
    /// Files pad nothing and put many things between the date and the time, so no parser of ISO 8601 reads them.
    fn parse(text: &str) -> Option<Written> {
        let text = text.trim().to_ascii_uppercase();
        let (date, rest) =
            text.split_at(text.find(|c: char| !matches!(c, '0'..='9' | '-' | '/')).unwrap_or(text.len()));
        let parts: Vec<i16> = date.split(['-', '/']).map(|part| part.parse().ok()).collect::<Option<_>>()?;
        let [year, month, day] = <[i16; 3]>::try_from(parts).ok()?.map(i64::from);

        let rest = rest.trim_start_matches(['T', '_', ' ']);
        let (time, zone) =
            rest.split_at(rest.find(|c: char| !matches!(c, '0'..='9' | ':' | '.')).unwrap_or(rest.len()));
        let zone = zone.trim();
        let ahead = match zone.split_at_checked(1) {
            Some(("+", offset)) => zone_seconds(offset)?,
            Some(("-", offset)) => -zone_seconds(offset)?,
            _ if matches!(zone, "" | "Z" | "UTC" | "GMT") => 0.0,
            _ => zone_seconds(zone)?,
        };
        Some(Written { day: Day { year, month, day }, seconds: clock_seconds(time)? - ahead })
    }
}

/// The seconds of `H`, `H:M` or `H:M:S`, or of nothing.
fn clock_seconds(text: &str) -> Option<f64> {
    let mut parts = text.split_terminator(':');
    let mut seconds = 0.0;
    for (unit, most) in [(3600.0, 24.0), (60.0, 59.0), (1.0, 60.0)] {
        let part = parts.next().map_or(Ok(0.0), str::parse::<f64>).ok()?;
        seconds += unit * Some(part).filter(|part| (0.0..=most).contains(part))?;
    }
    parts.next().is_none().then_some(seconds)
}

/// The seconds of `H`, `H:M` or `HHMM`.
fn zone_seconds(text: &str) -> Option<f64> {
    match text.split_at_checked(2) {
        Some((hours, minutes)) if text.len() == 4 && !text.contains(':') => {
            clock_seconds(&format!("{hours}:{minutes}"))
        }
        _ => clock_seconds(text),
    }
}

/// A calendar of the CF conventions.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Calendar {
    /// Julian until October 1582, and Gregorian from then on.
    Standard,
    Gregorian,
    Julian,
    NoLeap,
    AllLeap,
    Days360,
}

impl Calendar {
    fn named(name: &str) -> Option<Calendar> {
        Some(match &*name.trim().to_ascii_lowercase() {
            "" | "standard" | "gregorian" => Calendar::Standard,
            "proleptic_gregorian" => Calendar::Gregorian,
            "julian" => Calendar::Julian,
            "noleap" | "no_leap" | "365_day" => Calendar::NoLeap,
            "all_leap" | "366_day" => Calendar::AllLeap,
            "360_day" => Calendar::Days360,
            _ => return None,
        })
    }

    /// Whether its counts are of time that really passed. In the others, only the dates that they lead to have meaning.
    fn is_real(self) -> bool {
        matches!(self, Calendar::Standard | Calendar::Gregorian)
    }

    /// For a real calendar, the instant at which a day starts. For another, the seconds since its year 0 began.
    fn midnight(self, day: Day) -> Option<f64> {
        const FIRST_GREGORIAN: Day = Day { year: 1582, month: 10, day: 15 };
        /// The Julian date of the same day.
        const AS_JULIAN: Day = Day { year: 1582, month: 10, day: 5 };
        match self {
            Calendar::Standard if day < FIRST_GREGORIAN => {
                let before = Calendar::Julian.midnight(AS_JULIAN)? - Calendar::Julian.midnight(day)?;
                Some(instant_of(date(1582, 10, 15).into()) - before)
            }
            Calendar::Standard | Calendar::Gregorian => {
                let date = Date::new(day.year.try_into().ok()?, day.month.try_into().ok()?, day.day.try_into().ok()?);
                Some(instant_of(date.ok()?.into()))
            }
            _ if (1..=12).contains(&day.month) && (1..=self.month_len(day.year, day.month)).contains(&day.day) => {
                let months: i64 = (1..day.month).map(|month| self.month_len(day.year, month)).sum();
                Some((self.days_before(day.year) + months + day.day - 1) as f64 * DAY)
            }
            _ => None,
        }
    }

    /// The instant that has the same date and time as a count like those of [`Calendar::midnight`], if any has.
    fn instant(self, seconds: f64) -> Option<f64> {
        if self.is_real() {
            return Some(seconds);
        }
        let number = Some((seconds / DAY).floor()).filter(|days| (0.0..4e6).contains(days))? as i64;
        let year = (number / 366..).find(|&year| self.days_before(year + 1) > number)?;
        let mut day = Day { year, month: 1, day: 1 + number - self.days_before(year) };
        while day.day > self.month_len(year, day.month) {
            day.day -= self.month_len(year, day.month);
            day.month += 1;
        }
        Some(Calendar::Gregorian.midnight(day)? + seconds.rem_euclid(DAY))
    }

    /// For a calendar that is not real, the days from its year 0 to a year.
    fn days_before(self, year: i64) -> i64 {
        match self {
            Calendar::Days360 => 360 * year,
            Calendar::NoLeap => 365 * year,
            Calendar::AllLeap => 366 * year,
            _ => 365 * year + (year + 3).div_euclid(4),
        }
    }

    fn month_len(self, year: i64, month: i64) -> i64 {
        match month {
            _ if self == Calendar::Days360 => 30,
            2 => self.days_before(year + 1) - self.days_before(year) - (365 - 28),
            4 | 6 | 9 | 11 => 30,
            _ => 31,
        }
    }
}

/// The unit of a time coordinate.
#[derive(Clone, Copy)]
enum Step {
    Seconds(f64),
    Months(f64),
}

/// How the numbers of a time coordinate become instants.
pub struct Counting {
    calendar: Calendar,
    reference: Written,
    step: Step,
}

impl Counting {
    /// For `units` such as `hours since 1900-01-01`. It is none for units that give no date, such as `s`.
    pub fn new(units: &str, calendar: &str) -> Result<Option<Counting>, String> {
        let lower = units.to_ascii_lowercase();
        let Some((unit, reference)) = lower.split_once(" since ") else { return Ok(None) };
        let step = match unit.trim() {
            "nanoseconds" | "nanosecond" | "ns" => Step::Seconds(1e-9),
            "microseconds" | "microsecond" | "us" => Step::Seconds(1e-6),
            "milliseconds" | "millisecond" | "msecs" | "msec" | "ms" => Step::Seconds(1e-3),
            "seconds" | "second" | "secs" | "sec" | "s" => Step::Seconds(1.0),
            "minutes" | "minute" | "mins" | "min" => Step::Seconds(60.0),
            "hours" | "hour" | "hrs" | "hr" | "h" => Step::Seconds(3600.0),
            "days" | "day" | "d" => Step::Seconds(DAY),
            "weeks" | "week" => Step::Seconds(7.0 * DAY),
            "months" | "month" => Step::Months(1.0),
            "years" | "year" => Step::Months(12.0),
            _ => return Err(format!("`{units}` starts with no unit of time")),
        };
        let calendar = Calendar::named(calendar).ok_or_else(|| format!("`{calendar}` is no calendar of CF"))?;
        let reference = Written::parse(reference).filter(|written| calendar.midnight(written.day).is_some());
        let reference = reference.ok_or_else(|| format!("`{units}` does not end in a date such as `1900-01-01`"))?;
        Ok(Some(Counting { calendar, reference, step }))
    }

    /// Whether its calendar is the one that documents use.
    pub fn is_real(&self) -> bool {
        self.calendar.is_real()
    }

    /// The instant of a count. It is NaN for a missing count, and for a day such as 30 February.
    pub fn instant(&self, count: f64) -> f64 {
        let Written { day, seconds } = self.reference;
        let moved = match self.step {
            Step::Seconds(unit) => self.calendar.midnight(day).map(|midnight| midnight + count * unit),
            Step::Months(unit) => self.after_months(count * unit),
        };
        moved.and_then(|moved| self.calendar.instant(moved + seconds)).unwrap_or(f64::NAN)
    }

    /// Whole months are those of the calendar, as the makers of monthly files mean them.
    fn after_months(&self, months: f64) -> Option<f64> {
        let from = self.reference.day;
        let whole = Some(months.floor()).filter(|whole| whole.abs() < 1e6)?;
        let number = 12 * from.year + from.month - 1 + whole as i64;
        let first = Day { year: number.div_euclid(12), month: number.rem_euclid(12) + 1, day: 1 };
        let last_possible = (1..=from.day).rev().find_map(|day| self.calendar.midnight(Day { day, ..first }))?;
        Some(last_possible + (months - whole) * 30.0 * DAY)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_lead_to_the_dates_that_cftime_gives() {
        for (units, calendar, count, expected) in [
            ("hours since 1-1-1 00:00:0.0", "", 17_067_072.0, "1948-01-01T00:00:00Z"),
            ("days since 0001-01-01", "proleptic_gregorian", 719_162.5, "1970-01-01T12:00:00Z"),
            ("Minutes since 2016-7-1 0:30 -6:00", "Gregorian", 90.0, "2016-07-01T08:00:00Z"),
            ("seconds since 2020-02-28T00:00:00+0130", "standard", 0.0, "2020-02-27T22:30:00Z"),
            ("days since 1850-01-01", "noleap", 170.0 * 365.0 + 59.0, "2020-03-01T00:00:00Z"),
            ("days since 2019-01-01", "all_leap", 60.0, "2019-03-01T00:00:00Z"),
            ("days since 2000-01-01", "360_day", 390.25, "2001-02-01T06:00:00Z"),
            ("days since 1900-02-28", "julian", 2.0, "1900-03-01T00:00:00Z"),
            ("months since 2020-01-31", "", 1.0, "2020-02-29T00:00:00Z"),
        ] {
            let counting = Counting::new(units, calendar).unwrap().unwrap();
            assert_eq!(show_instant(counting.instant(count)), expected, "{units}");
        }
        assert!(Counting::new("days since 2000-01-01", "360_day").unwrap().unwrap().instant(59.0).is_nan());
        assert!(Counting::new("days since launch", "").is_err());
    }

    #[test]
    fn a_date_whose_order_is_in_doubt_is_not_read() {
        assert_eq!(parse_instant("1970/1/2 1:00"), Some(90_000.0));
        for text in ["01/02/2024", "1-2-3", "2019-02-29", "2020-01-01 1:00 PM", "2020-01-01T25:00", ""] {
            assert_eq!(parse_instant(text), None, "{text}");
        }
    }
}
