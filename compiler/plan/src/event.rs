//! A model's events and parameter updates, as data.
//!
//! Every expression of an event is an observed value of the model, so any backend that observes can run events.
//!
//! Variables are given by their full names, which outlast the passes that renumber them. The runtime looks each up
//! once, and takes no tail for it.

/// Assignments that are made at an instant.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// The name in messages.
    pub name: String,
    /// When it fires.
    pub trigger: Trigger,
    /// Copies the values that its assignments read through `Pre` into inputs.
    pub saves: Vec<Assignment>,
    /// Whether `saves` come before any event of the instant, as a parameter's rules need, and not just before this one.
    pub saves_first: bool,
    /// In order. Each sees the results of those before it.
    pub assignments: Vec<Assignment>,
}

/// `target = value`, by their full names.
#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    /// A state or an input.
    pub target: String,
    /// An observed value, with the target's cells or one for all of them.
    pub value: String,
    /// For an input whose change matters, the observed value that reads it.
    pub present: Option<String>,
}

/// When an event fires. Expressions are the names of observed values.
#[derive(Clone, Debug, PartialEq)]
pub enum Trigger {
    /// At known times.
    Schedule(Schedule),
    /// At the end of each step at which any cell of an expression is true.
    Condition {
        /// The expression.
        value: String,
        /// What it compares the time with. A step ends at each, or `t == 5` would never hold.
        stops: Vec<String>,
    },
    /// When any cell of some expressions crosses zero.
    Crossing {
        /// The expressions.
        values: Vec<String>,
        /// The sign after the crossings that count, or 0 if both kinds do.
        direction: i32,
        /// Whether to fire just after the root and not just before it.
        right_of_root: bool,
    },
}

/// Listed and periodic times.
#[derive(Clone, Debug, PartialEq)]
pub struct Schedule {
    /// In ascending order.
    pub times: Vec<f64>,
    /// A positive period.
    pub interval: Option<f64>,
    /// The first periodic time. If it is 0, the first is one period later.
    pub offset: f64,
}

impl Schedule {
    /// The first time after `t`, or infinity.
    pub fn after(&self, t: f64) -> f64 {
        let listed = self.times.get(self.times.partition_point(|&time| time <= t)).copied();
        let periodic = self.interval.map(|interval| {
            let first = if self.offset == 0.0 { 1.0 } else { 0.0 };
            let near = ((t - self.offset) / interval).floor().max(first);
            let times = [near, near + 1.0, near + 2.0].map(|count| self.offset + count * interval);
            times.into_iter().find(|&time| time > t).unwrap_or(t.next_up())
        });
        listed.into_iter().chain(periodic).fold(f64::INFINITY, f64::min)
    }

    /// Whether `t` is one of the times.
    pub fn holds(&self, t: f64) -> bool {
        self.after(t.next_down()) == t
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first(schedule: &Schedule, from: f64, count: usize) -> Vec<f64> {
        std::iter::successors(Some(from), |&t| Some(schedule.after(t))).skip(1).take(count).collect()
    }

    #[test]
    fn a_period_starts_at_its_offset_or_else_one_period_after_zero() {
        let every = |offset| Schedule { times: vec![], interval: Some(8.0), offset };
        assert_eq!(first(&every(0.0), -20.0, 2), [8.0, 16.0]);
        assert_eq!(first(&every(3.0), -20.0, 2), [3.0, 11.0]);
        assert_eq!(first(&every(3.0), 11.0, 1), [19.0]);
    }

    #[test]
    fn no_time_is_skipped_or_repeated_by_rounding() {
        let schedule = Schedule { times: vec![0.25], interval: Some(0.1), offset: 0.0 };
        let times = first(&schedule, 0.0, 10_001);
        assert_eq!((times[2], times[10_000]), (0.25, 1000.0));
        assert!(times.iter().all(|&t| schedule.holds(t) && !schedule.holds(t.next_up())));
    }
}
