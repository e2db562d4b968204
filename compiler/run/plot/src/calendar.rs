//! Ticks at round dates.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
const MEAN_MONTH: f64 = 30.436875 * DAY as f64;

/// Steps that all have one length, in seconds.
#[rustfmt::skip]
const EVEN_STEPS: [i64; 21] = [
    1, 2, 5, 10, 15, 30, MINUTE, 2 * MINUTE, 5 * MINUTE, 10 * MINUTE, 15 * MINUTE, 30 * MINUTE,
    HOUR, 2 * HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 7 * DAY, 14 * DAY,
];
/// Longer steps, in months.
const MONTH_STEPS: [i64; 16] = [1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 2400, 6000, 12_000, 24_000, 60_000];

/// At most about `most` round instants between two Unix times, each with its label.
pub fn round_dates([from, to]: [f64; 2], most: f64) -> Vec<(f64, String)> {
    let rough = (to - from) / most;
    let (instants, form) = match EVEN_STEPS.into_iter().find(|&step| step as f64 >= rough) {
        Some(step) => {
            let multiples = (from / step as f64).ceil() as i64..=(to / step as f64).floor() as i64;
            let instants = multiples.filter_map(|count| Timestamp::from_second(count * step).ok());
            (instants.collect(), if step < MINUTE { "%H:%M:%S" } else { "%H:%M" })
        }
        None => {
            let fits = MONTH_STEPS.into_iter().find(|&step| step as f64 * MEAN_MONTH >= rough);
            let step = fits.unwrap_or(MONTH_STEPS[MONTH_STEPS.len() - 1]);
            (firsts_of_months([from, to], step), if step < 12 { "%b %Y" } else { "%Y" })
        }
    };
    let labelled = |instant: Timestamp| {
        // A midnight is named by its day.
        let is_day = form.starts_with("%H") && instant.as_second() % DAY == 0;
        (instant.as_second() as f64, instant.strftime(if is_day { "%-d %b" } else { form }).to_string())
    };
    instants.into_iter().map(labelled).collect()
}

/// The starts of the months between two Unix times whose number, from January of the year 0, is a multiple of `step`.
fn firsts_of_months([from, to]: [f64; 2], step: i64) -> Vec<Timestamp> {
    let start_of = |month: i64| {
        let date = Date::new(month.div_euclid(12).try_into().ok()?, month.rem_euclid(12) as i8 + 1, 1).ok()?;
        TimeZone::UTC.to_timestamp(date.into()).ok()
    };
    let near = |time: f64| (1970 * 12 + (time / MEAN_MONTH) as i64).div_euclid(step);
    let candidates = (near(from) - 2..=near(to) + 2).filter_map(|count| start_of(count * step));
    candidates.filter(|instant| (from..=to).contains(&(instant.as_second() as f64))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(from: &str, to: &str) -> String {
        let ends = [from, to].map(|end| format!("{end}Z").parse::<Timestamp>().unwrap().as_second() as f64);
        round_dates(ends, 7.0).into_iter().map(|(_, label)| label).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn ticks_fall_on_round_hours_days_months_and_years() {
        assert_eq!(labels("2016-07-01T00:00", "2016-07-02T00:00"), "1 Jul, 06:00, 12:00, 18:00, 2 Jul");
        assert_eq!(labels("2016-02-27T01:00", "2016-03-02T00:00"), "28 Feb, 29 Feb, 1 Mar, 2 Mar");
        assert_eq!(labels("1969-03-02T00:00", "1970-01-01T00:00"), "May 1969, Jul 1969, Sep 1969, Nov 1969, Jan 1970");
        assert_eq!(labels("1850-01-01T00:00", "2014-12-31T00:00"), "1850, 1900, 1950, 2000");
    }
}
