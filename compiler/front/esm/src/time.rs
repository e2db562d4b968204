//! RFC 3339 timestamps, counted as POSIX counts them.

use crate::json::Json;

/// Seconds from 1970, with the fraction kept apart so that a difference is exact.
#[derive(Clone, Copy, Default)]
pub struct Instant {
    whole: i64,
    fraction: f64,
}

impl Instant {
    pub fn read(json: &Json) -> Option<Instant> {
        let text = json.text()?;
        parse(&text).or_else(|| json.fail("schema", format!("`{text}` is not a time such as `2019-07-01T00:00:00Z`")))
    }

    pub fn seconds_since(self, origin: Instant) -> f64 {
        (self.whole - origin.whole) as f64 + (self.fraction - origin.fraction)
    }
}

/// The numbers in `text`, where `form` has `d` for each digit.
fn numbers(text: &str, form: &str) -> Option<Vec<i64>> {
    let fits = |(found, wanted): (u8, u8)| if wanted == b'd' { found.is_ascii_digit() } else { found == wanted };
    (text.len() == form.len() && text.bytes().zip(form.bytes()).all(fits)).then_some(())?;
    text.split(|c: char| !c.is_ascii_digit()).map(|digits| digits.parse().ok()).collect()
}

fn parse(text: &str) -> Option<Instant> {
    let text = text.to_ascii_uppercase();
    let (head, tail) = text.split_at_checked(19)?;
    let [year, month, day, hour, minute, second] = numbers(head, "dddd-dd-ddTdd:dd:dd")?[..] else { return None };
    let (fraction, zone) = tail.split_at(tail.find(['Z', '+', '-'])?);
    let is_decimal = |digits: &str| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    let fraction = match fraction {
        "" => 0.0,
        _ => fraction.strip_prefix('.').filter(|digits| is_decimal(digits)).and(fraction.parse().ok())?,
    };
    let offset = match (&zone[..1], numbers(&zone[1..], "dd:dd").as_deref()) {
        _ if zone == "Z" => 0,
        ("+", Some(&[hours @ ..24, minutes @ ..60])) => 60 * hours + minutes,
        ("-", Some(&[hours @ ..24, minutes @ ..60])) => -60 * hours - minutes,
        _ => return None,
    };
    let first = first_day(year, month);
    let is_day = (1..=12).contains(&month) && (1..=first_day(year, month + 1) - first).contains(&day);
    let whole = (((first + day - 1) * 24 + hour) * 60 + minute - offset) * 60 + second;
    (is_day && hour < 24 && minute < 60 && second < 60).then_some(Instant { whole, fraction })
}

/// Days from 1970 to the first of a month. Years are counted from March, which puts a leap day last.
fn first_day(year: i64, month: i64) -> i64 {
    let (year, month) = if month < 3 { (year - 1, month + 9) } else { (year, month - 3) };
    365 * year + year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400) + (153 * month + 2) / 5 - 719_468
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timestamps_count_from_1970() {
        let seconds = |text| parse(text).map(|instant| instant.seconds_since(Instant::default()));
        assert_eq!(seconds("2000-02-29T12:00:00.25Z"), Some(951_825_600.25));
        assert_eq!(seconds("1970-01-01T01:30:00+01:30"), Some(0.0));
        assert_eq!(seconds("1969-12-31t23:59:59z"), Some(-1.0));
        for wrong in ["2019-02-29T00:00:00Z", "2019-01-01T23:59:60Z", "2019-01-01", "2019-01-01T00:00:00.Z"] {
            assert_eq!(seconds(wrong), None, "{wrong}");
        }
    }
}
