//! An axis of a plot: where a value lies along it, and its labelled ticks.

use crate::calendar::round_dates;
use esmc_data::Dates;

/// Values beyond this are drawn at it, so that a range is finite.
const LARGEST: f64 = 1e300;
/// The most decades on a logarithmic axis.
const DECADES: f64 = 16.0;
const MOST_TICKS: usize = 7;

#[derive(Clone, Copy, Debug)]
pub struct Scale {
    low: f64,
    high: f64,
    logarithmic: bool,
    /// Whether the highest value is at its start.
    is_reversed: bool,
    most_ticks: usize,
    /// For an axis of time that is labelled with dates.
    dates: Option<Dates>,
}

#[derive(Debug)]
pub struct Tick {
    /// From 0 to 1 along the axis.
    pub place: f64,
    pub label: String,
}

impl Scale {
    /// Covers the finite values exactly.
    pub fn linear(values: impl Iterator<Item = f64>) -> Self {
        let finite = values.filter(|value| value.is_finite()).map(|value| value.clamp(-LARGEST, LARGEST));
        let (low, high) = finite
            .fold(None, |so_far, x| Some(so_far.map_or((x, x), |(a, b)| (x.min(a), x.max(b)))))
            .unwrap_or((0.0, 1.0));
        let size = low.abs().max(high.abs());
        // Values that hardly differ still need a range to be drawn in.
        let slack = if size < 1.0 / LARGEST {
            1.0
        } else if high - low > 1e-12 * size {
            0.0
        } else {
            0.05 * size
        };
        Scale {
            low: low - slack,
            high: high + slack,
            logarithmic: false,
            is_reversed: false,
            most_ticks: MOST_TICKS,
            dates: None,
        }
    }

    /// Covers the positive values, in whole decades.
    pub fn logarithmic(values: impl Iterator<Item = f64>) -> Self {
        let linear @ Scale { low, high, .. } = Scale::linear(values.map(f64::log10));
        Scale { low: low.floor().max(high.ceil() - DECADES), high: high.ceil(), logarithmic: true, ..linear }
    }

    /// Leaves a little room at both ends.
    pub fn padded(self) -> Self {
        let slack = 0.03 * (self.high - self.low);
        Scale { low: self.low - slack, high: self.high + slack, ..self }
    }

    pub fn reversed(self) -> Self {
        Scale { is_reversed: true, ..self }
    }

    /// With no more ticks than about so many, but with some.
    pub fn with_most_ticks(self, most: usize) -> Self {
        Scale { most_ticks: most.clamp(2, self.most_ticks), ..self }
    }

    /// The same axis of time with dates, unless it is too short to have ticks at whole seconds.
    pub fn dated(self, dates: Dates) -> Option<Self> {
        let seconds = dates.unix_time(self.high) - dates.unix_time(self.low);
        (seconds >= MOST_TICKS as f64).then_some(Scale { dates: Some(dates), ..self })
    }

    /// From 0 to 1 along the axis; NaN for a value that is not finite.
    pub fn place(&self, value: f64) -> f64 {
        let value = if self.logarithmic && value.is_finite() { value.max(f64::MIN_POSITIVE).log10() } else { value };
        if value.is_finite() { self.along(value, [self.low, self.high]).clamp(0.0, 1.0) } else { f64::NAN }
    }

    fn along(&self, value: f64, [low, high]: [f64; 2]) -> f64 {
        let place = (value - low) / (high - low);
        if self.is_reversed { 1.0 - place } else { place }
    }

    /// A few round values or dates.
    pub fn ticks(&self) -> Vec<Tick> {
        let Some(dates) = self.dates else { return self.round_numbers() };
        let ends = [self.low, self.high].map(|t| dates.unix_time(t));
        let tick = |(time, label)| Tick { place: self.along(time, ends), label };
        round_dates(ends, self.most_ticks as f64).into_iter().map(tick).collect()
    }

    fn round_numbers(&self) -> Vec<Tick> {
        let rough = (self.high - self.low) / self.most_ticks as f64;
        let power = rough.log10().floor() as i32;
        let (digit, power) = [(1.0, power), (2.0, power), (5.0, power)]
            .into_iter()
            .find(|&(digit, power)| digit * 10f64.powi(power) >= rough)
            .unwrap_or((1.0, power + 1));
        let (digit, power) = if self.logarithmic && power < 0 { (1.0, 0) } else { (digit, power) };
        let step = digit * 10f64.powi(power);
        let tick = |count: i64| {
            // Through decimal text, the value is the float nearest to the round number.
            let value: f64 = format!("{}e{power}", count as f64 * digit).parse().unwrap_or(f64::NAN);
            let label = if self.logarithmic { format!("1e{value}") } else { short(value) };
            Tick { place: self.along(value, [self.low, self.high]), label }
        };
        ((self.low / step - 1e-9).ceil() as i64..=(self.high / step + 1e-9).floor() as i64).map(tick).collect()
    }

    /// The characters of the longest label of a tick.
    pub fn longest_label(&self) -> i32 {
        self.ticks().iter().map(|tick| tick.label.len()).max().unwrap_or(0) as i32
    }
}

/// To ten digits, which drops the rounding errors of a sum.
pub fn rounded(value: f64) -> f64 {
    format!("{value:.9e}").parse().unwrap_or(value)
}

/// A number in plain digits if it is of moderate size, and else with an exponent.
pub fn short(value: f64) -> String {
    if value == 0.0 || (1e-4..1e6).contains(&value.abs()) { format!("{value}") } else { format!("{value:e}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(scale: Scale) -> Vec<String> {
        scale.ticks().into_iter().map(|tick| tick.label).collect()
    }

    #[test]
    fn ticks_are_round_numbers() {
        assert_eq!(labels(Scale::linear([0.0, 0.7].into_iter()))[3], "0.3");
        assert_eq!(labels(Scale::linear([-1e-9, 1e-9].into_iter())), ["-1e-9", "-5e-10", "0", "5e-10", "1e-9"]);
        assert_eq!(labels(Scale::logarithmic([0.0, 0.02, 30.0].into_iter())), ["1e-2", "1e-1", "1e0", "1e1", "1e2"]);
    }

    #[test]
    fn any_values_give_an_axis_with_a_few_ticks() {
        let cases: [&[f64]; 6] =
            [&[], &[f64::NAN], &[0.0], &[3.0, 3.0_f64.next_up()], &[f64::MIN, f64::MAX], &[0.0, 5e-324]];
        for values in cases {
            let ticks = Scale::linear(values.iter().copied()).padded().ticks();
            assert!((2..=9).contains(&ticks.len()), "{values:?} gave {ticks:?}");
        }
    }
}
