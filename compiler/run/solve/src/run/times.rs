//! The span of a run, and the times at which it is recorded.

use esmc_source::Diagnostic;

/// When to record.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Times {
    /// At this many evenly spaced times, at least 2, from the start to the end.
    Count(u64),
    /// At the start, at each positive multiple of this after it, and at the end.
    Every(f64),
    /// At these times.
    Listed(Vec<f64>),
}

impl Default for Times {
    fn default() -> Self {
        Times::Count(201)
    }
}

impl Times {
    /// Checks the span against the times. Listed times need none: they run from 0 to the last.
    pub(super) fn span(&self, given: Option<[f64; 2]>) -> Result<[f64; 2], Diagnostic> {
        self.check()?;
        let listed = if let Times::Listed(times) = self { &times[..] } else { &[] };
        let implied = listed.iter().copied().reduce(f64::max).map(|last| [0.0, last]);
        let Some([start, end]) = given.or(implied) else {
            let advice = "give `--span END` or `--span START,END`, or add `time_span` to the document's `solver` block";
            return Err(Diagnostic::invalid("no_time_span", "the run has no time span").advise(advice));
        };
        let refuse = |why: String| Err(Diagnostic::invalid("time_span", why));
        if let Some(time) = listed.iter().find(|time| !(start..=end).contains(*time)) {
            return refuse(format!("the time {time} is not in the span, {start} to {end}"));
        }
        if !(end - start).is_finite() || end < start {
            return refuse(format!("a run cannot go from {start} to {end}"));
        }
        let spacing = match *self {
            Times::Count(count) => (end - start) / (count - 1) as f64,
            Times::Every(period) => period,
            Times::Listed(_) => f64::INFINITY,
        };
        if end > start && spacing < 16.0 * f64::EPSILON * start.abs().max(end.abs()) {
            return refuse(format!("times that are {spacing:e} apart cannot be told apart between {start} and {end}"));
        }
        Ok([start, end])
    }

    fn check(&self) -> Result<(), Diagnostic> {
        let why = match self {
            Times::Count(count) if *count < 2 => format!("evenly spaced times must be at least 2, not {count}"),
            Times::Every(period) if !(*period > 0.0 && period.is_finite()) => {
                format!("the interval between records must be finite and above 0, not {period}")
            }
            Times::Listed(times) if times.is_empty() => "the list of times is empty".to_owned(),
            _ => return Ok(()),
        };
        Err(Diagnostic::invalid("time_span", why))
    }
}

/// Counts through the times, in ascending order.
pub struct Clock {
    times: Times,
    span: [f64; 2],
    recorded: u64,
    next: f64,
}

impl Clock {
    pub fn new(times: &Times, span: [f64; 2]) -> Self {
        let mut clock = Clock { times: times.clone(), span, recorded: 0, next: span[0] };
        if let Times::Listed(times) = &mut clock.times {
            times.sort_by(f64::total_cmp);
            times.dedup();
            clock.next = times.first().copied().unwrap_or(f64::INFINITY);
        }
        clock
    }

    /// The next time, or infinity.
    pub fn next(&self) -> f64 {
        self.next
    }

    /// How many times are still to come.
    pub fn count(mut self) -> usize {
        std::iter::from_fn(|| self.next.is_finite().then(|| self.advance())).count()
    }

    pub fn advance(&mut self) {
        self.recorded += 1;
        let [start, end] = self.span;
        let count = self.recorded as f64;
        let time = match &self.times {
            Times::Listed(times) => {
                return self.next = times.get(self.recorded as usize).copied().unwrap_or(f64::INFINITY);
            }
            _ if self.next >= end => return self.next = f64::INFINITY,
            Times::Count(all) => start + count * (end - start) / (all - 1) as f64,
            Times::Every(period) => start + count * period,
        };
        // 3 × 0.1 is written as 0.3, and a time that only rounding keeps from the end is the end.
        let rounding = 2.0 * f64::EPSILON * time.abs();
        let round = format!("{time:.14e}").parse().ok().filter(|round: &f64| (round - time).abs() <= rounding);
        let near_end = time >= end - 4.0 * f64::EPSILON * start.abs().max(end.abs());
        self.next = if near_end { end } else { round.unwrap_or(time) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn all(times: Times, span: [f64; 2]) -> Vec<f64> {
        let mut clock = Clock::new(&times, span);
        let next = || Some(clock.next()).filter(|time| time.is_finite()).inspect(|_| clock.advance());
        std::iter::from_fn(next).collect()
    }

    #[test]
    fn times_are_round_ascend_and_include_both_ends_once() {
        assert_eq!(all(Times::Every(0.1), [0.0, 0.35]), [0.0, 0.1, 0.2, 0.3, 0.35]);
        assert_eq!(all(Times::Every(0.7), [0.0, 2.1]), [0.0, 0.7, 1.4, 2.1]);
        assert_eq!(all(Times::Count(3), [-1.0, 2.0]), [-1.0, 0.5, 2.0]);
        assert_eq!(all(Times::Count(3), [2.0, 2.0]), [2.0]);
        assert_eq!(all(Times::Listed(vec![3.0, 1.0, 3.0]), [0.0, 5.0]), [1.0, 3.0]);
    }
}
