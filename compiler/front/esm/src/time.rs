//! RFC 3339 timestamps, counted as POSIX counts them.
//!
//! The calendar is jiff's, and the grammar is not. Its parser of whole timestamps takes much that RFC 3339 forbids,
//! reads a leap second as the second before, and refuses both a fraction of ten digits and the last day of 9999.

use crate::json::Json;
use jiff::SignedDuration;
use jiff::civil::{DateTime, Time, datetime};

/// The form of a date and a time up to its whole seconds, and that of an offset after its sign. `d` is any digit.
const DATE_AND_TIME: &str = "dddd-dd-ddTdd:dd:dd";
const OFFSET: &str = "dd:dd";

const START_OF_1970: DateTime = datetime(1970, 1, 1, 0, 0, 0, 0);

/// Seconds from 1970, with the fraction kept apart so that a difference is exact.
#[derive(Clone, Copy)]
pub struct Instant {
    whole: i64,
    fraction: f64,
}

impl Instant {
    pub const EPOCH: Instant = Instant { whole: 0, fraction: 0.0 };

    pub fn read(json: &Json) -> Option<Instant> {
        let text = json.text()?;
        parse(&text).or_else(|| json.fail("schema", format!("`{text}` is not a time such as `2019-07-01T00:00:00Z`")))
    }

    pub fn seconds_since(self, origin: Instant) -> f64 {
        (self.whole - origin.whole) as f64 + (self.fraction - origin.fraction)
    }
}

fn parse(text: &str) -> Option<Instant> {
    let text = text.to_ascii_uppercase();
    let (local, rest) = text.split_at_checked(DATE_AND_TIME.len())?;
    let (fraction, zone) = rest.split_at(rest.find(['Z', '+', '-'])?);
    let whole = parse_local(local)?.duration_since(START_OF_1970) - parse_offset(zone)?;
    Some(Instant { whole: whole.as_secs(), fraction: parse_fraction(fraction)? })
}

/// A leap second is refused, since POSIX has no number for it.
fn parse_local(text: &str) -> Option<DateTime> {
    if has_form(text, DATE_AND_TIME) && !text.ends_with("60") { text.parse().ok() } else { None }
}

fn parse_fraction(text: &str) -> Option<f64> {
    match text.as_bytes() {
        [] => Some(0.0),
        [b'.', digits @ ..] if digits.iter().all(u8::is_ascii_digit) => text.parse().ok(),
        _ => None,
    }
}

/// How far a zone is ahead of UTC. Its hours and minutes have the ranges of a time of day.
fn parse_offset(zone: &str) -> Option<SignedDuration> {
    let (sign, amount) = match zone.split_at(1) {
        ("Z", "") => return Some(SignedDuration::ZERO),
        ("+", amount) if has_form(amount, OFFSET) => (1, amount),
        ("-", amount) if has_form(amount, OFFSET) => (-1, amount),
        _ => return None,
    };
    Some(amount.parse::<Time>().ok()?.duration_since(Time::midnight()) * sign)
}

fn has_form(text: &str, form: &str) -> bool {
    let fits = |(found, wanted): (u8, u8)| if wanted == b'd' { found.is_ascii_digit() } else { found == wanted };
    text.len() == form.len() && text.bytes().zip(form.bytes()).all(fits)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds(text: &str) -> Option<f64> {
        parse(text).map(|instant| instant.seconds_since(Instant::EPOCH))
    }

    #[test]
    fn timestamps_count_from_1970() {
        for (text, expected) in [
            ("2000-02-29T12:00:00.25Z", 951_825_600.25),
            ("1970-01-01T01:30:00+01:30", 0.0),
            ("1970-01-01T00:00:00-00:00", 0.0),
            ("1970-01-01T00:00:00-23:59", 86_340.0),
            ("1969-12-31t23:59:59z", -1.0),
            ("1970-01-01T00:00:00.123456789012345Z", 0.123_456_789_012_345),
            ("0000-01-01T00:00:00Z", -62_167_219_200.0),
            ("9999-12-31T23:59:59Z", 253_402_300_799.0),
        ] {
            assert_eq!(seconds(text), Some(expected), "{text}");
        }
    }

    #[test]
    fn other_forms_of_iso_8601_and_impossible_times_are_refused() {
        for text in [
            "2019-02-29T00:00:00Z",
            "2019-13-01T00:00:00Z",
            "2019-01-01T24:00:00Z",
            "2016-12-31T23:59:60Z",
            "2019-01-01T00:00:61Z",
            "2019-01-01",
            "2019-01-01T00:00Z",
            "2019-01-01T00:00:00",
            "2019-01-01 00:00:00Z",
            "20190101T000000.000Z",
            "+002019-01-01T00:00:00Z",
            "2019-01-01T00:00:00.Z",
            "2019-01-01T00:00:00,5Z",
            "2019-01-01T00:00:00.5E3Z",
            "2019-01-01T00:00:00+01",
            "2019-01-01T00:00:00+0100",
            "2019-01-01T00:00:00+24:00",
            "2019-01-01T00:00:00+01:60",
            "2019-01-01T00:00:00+01:00:00",
            "2019-01-01T00:00:00Z[UTC]",
        ] {
            assert_eq!(seconds(text), None, "{text}");
        }
    }
}
