//! Finds where root functions cross zero within a step.
//!
//! Bounds on the functions over a stretch of the step prove that it holds no root, so two crossings cannot cancel.
//!
//! A function that has just fired lies within rounding of zero, and must not fire again on that account. It rests
//! until it has clearly left zero, and is watched closely meanwhile, so that a ball's short last bounces are seen.

use esmc_runtime::Error;
use esmc_runtime::stops::{Finding, Halving};

/// While a function rests, it is looked at after each of these many powers of a quarter of the step.
const CLOSE_SAMPLES: i32 = 20;
/// A stretch that may hold a root is narrowed to this part of the step before its end is looked at.
const FINEST: f64 = 1.0 / (1u64 << 60) as f64;
/// The most windows that are tried in search of one such stretch.
const MOST_WINDOWS: u32 = 200;
/// The most such stretches in one step.
const MOST_STRETCHES: u32 = 200;
/// After that, the functions are too close to 0 for their bounds to tell, and are looked at in this many places.
const SAMPLES: u32 = 32;
/// A dip between such places is narrowed by a third this often.
const DIP_NARROWINGS: u32 = 50;
/// A function has left zero once it is this many times as large as it was on either side of its root.
const CLEARANCE: f64 = 16.0;
/// A function that jumps at its root rests for this part of the step in which it crossed.
const LONGEST_REST: f64 = 1e-8;

/// The root functions within a step.
pub trait Roots {
    /// Writes their values at a time.
    fn values(&mut self, t: f64, values: &mut [f64]) -> Result<(), Error>;

    /// Writes bounds on them between two times.
    fn bounds(&mut self, window: [f64; 2], least: &mut [f64], greatest: &mut [f64]) -> Result<(), Error>;
}

#[derive(Clone, Copy)]
enum Watch {
    /// It has this sign, which is not 0.
    Armed(i32),
    /// It has no sign that counts until it is beyond `band`, or is not 0 at a time after `until`.
    Resting { band: f64, until: f64 },
}

/// The functions at one time.
struct Look {
    t: f64,
    values: Vec<f64>,
}

#[derive(Clone)]
pub struct Crossings {
    watches: Vec<Watch>,
    values: Vec<f64>,
}

/// The first crossing in a step.
pub struct Root {
    /// Neighbouring times, with the root after the first and not after the second.
    pub bracket: [f64; 2],
    /// For each function, the sign that it takes, or 0 if it does not cross here.
    pub signs: Vec<i32>,
}

impl Crossings {
    pub fn new(count: usize) -> Self {
        Crossings { watches: vec![Watch::Resting { band: 0.0, until: f64::INFINITY }; count], values: vec![0.0; count] }
    }

    /// Takes the signs at the start or after an event. A jump across zero is no crossing.
    pub fn restart(&mut self, t: f64, values: impl FnOnce(&mut [f64]) -> Result<(), Error>) -> Result<(), Error> {
        values(&mut self.values)?;
        for watch in self.watches.iter_mut().filter(|watch| matches!(watch, Watch::Armed(_))) {
            *watch = Watch::Resting { band: 0.0, until: f64::INFINITY };
        }
        self.arm(t);
        Ok(())
    }

    /// The first crossing after `start` and not after `end`.
    pub fn search(&mut self, [start, end]: [f64; 2], roots: &mut dyn Roots) -> Result<Option<Root>, Error> {
        if self.watches.is_empty() {
            return Ok(None);
        }
        let length = end - start;
        let close = (1..=CLOSE_SAMPLES).rev().map(|power| start + length / f64::from(1 << power).powi(2));
        let mut stretches = 0;
        let mut left = start;
        let mut looks: Vec<Look> = Vec::new();
        while left < end {
            let is_any_resting = self.watches.iter().any(|watch| matches!(watch, Watch::Resting { .. }));
            let goal = close.clone().find(|&t| is_any_resting && t > left).unwrap_or(end);
            let halving =
                Halving { span: [left, goal], first: goal - left, finest: FINEST * length, budget: MOST_WINDOWS };
            let sampled = (left + length / f64::from(SAMPLES)).max(left.next_up()).min(goal);
            let doubt =
                if stretches < MOST_STRETCHES { self.first_doubt(halving, roots)? } else { Finding::Unsure(left) };
            let right = match doubt {
                Finding::Clear => goal,
                Finding::At([_, right]) => {
                    stretches += 1;
                    right
                }
                Finding::Unsure(reached) => {
                    // The first look is where the bounds gave out.
                    let was_sure = std::mem::replace(&mut stretches, MOST_STRETCHES) < MOST_STRETCHES;
                    if was_sure && reached > left { reached } else { sampled }
                }
            };
            roots.values(right, &mut self.values)?;
            if self.signs().any(|sign| sign != 0) {
                return self.locate([left, right], LONGEST_REST * length, roots).map(Some);
            }
            self.arm(right);
            left = right;
            if stretches >= MOST_STRETCHES {
                looks.push(Look { t: right, values: self.values.clone() });
                if let [.., first, middle, last] = &looks[..]
                    && let Some(beyond) = self.dip([first, middle, last], roots)?
                {
                    return self.locate([first.t, beyond], LONGEST_REST * length, roots).map(Some);
                }
            }
        }
        Ok(None)
    }

    /// Where bounds cannot tell: follows each function that came nearest to 0 at the middle look down to its least, and
    /// gives a time at which it has crossed, if it does.
    fn dip(&mut self, looks: [&Look; 3], roots: &mut dyn Roots) -> Result<Option<f64>, Error> {
        for function in 0..self.watches.len() {
            let Watch::Armed(sign) = self.watches[function] else { continue };
            let [first, middle, last] = looks.map(|look| look.values[function] * f64::from(sign));
            let is_deep = middle < first.min(last) && middle < (first - middle) + (last - middle);
            if middle <= 0.0 || !is_deep {
                continue;
            }
            let [mut left, mut right] = [looks[0].t, looks[2].t];
            for _ in 0..DIP_NARROWINGS {
                let thirds = [left + (right - left) / 3.0, right - (right - left) / 3.0];
                let mut heights = [0.0; 2];
                for (t, height) in thirds.into_iter().zip(&mut heights) {
                    roots.values(t, &mut self.values)?;
                    *height = self.values[function] * f64::from(sign);
                    if *height <= 0.0 {
                        return Ok(Some(t));
                    }
                }
                if heights[0] < heights[1] { right = thirds[1] } else { left = thirds[0] }
            }
        }
        Ok(None)
    }

    /// The first stretch in which an armed function is not proved to keep its sign.
    fn first_doubt(&mut self, halving: Halving, roots: &mut dyn Roots) -> Result<Finding, Error> {
        let mut greatest = vec![0.0; self.values.len()];
        halving.search(|window| {
            roots.bounds(window, &mut self.values, &mut greatest)?;
            let keeps_sign = |(function, watch): (usize, &Watch)| match *watch {
                Watch::Armed(1) => self.values[function] > 0.0,
                Watch::Armed(_) => greatest[function] < 0.0,
                Watch::Resting { .. } => true,
            };
            Ok(self.watches.iter().enumerate().all(keeps_sign))
        })
    }

    fn signs(&self) -> impl Iterator<Item = i32> {
        self.watches.iter().zip(&self.values).map(|(watch, value)| match *watch {
            Watch::Armed(sign) if value * f64::from(sign) <= 0.0 => -sign,
            _ => 0,
        })
    }

    fn arm(&mut self, t: f64) {
        for (watch, value) in self.watches.iter_mut().zip(&self.values) {
            if matches!(*watch, Watch::Resting { band, until } if value.abs() > if t > until { 0.0 } else { band }) {
                *watch = Watch::Armed(value.signum() as i32);
            }
        }
    }

    /// Bisects, which needs no smoothness, and puts the functions that cross to rest.
    fn locate(&mut self, [mut left, mut right]: [f64; 2], rest: f64, roots: &mut dyn Roots) -> Result<Root, Error> {
        let finest = f64::EPSILON * f64::EPSILON * (right - left);
        loop {
            let middle = left + (right - left) / 2.0;
            if middle <= left || middle >= right || right - left < finest {
                break;
            }
            roots.values(middle, &mut self.values)?;
            if self.signs().any(|sign| sign != 0) { right = middle } else { left = middle }
        }
        let mut before = vec![0.0; self.values.len()];
        roots.values(left, &mut before)?;
        roots.values(right, &mut self.values)?;
        let signs: Vec<_> = self.signs().collect();
        for function in (0..signs.len()).filter(|&function| signs[function] != 0) {
            let band = CLEARANCE * before[function].abs().max(self.values[function].abs());
            self.watches[function] = Watch::Resting { band, until: right + rest };
        }
        Ok(Root { bracket: [left, right], signs })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A function that turns at no point within a quarter of 1.
    struct Gentle(fn(f64) -> f64);

    impl Roots for Gentle {
        fn values(&mut self, t: f64, values: &mut [f64]) -> Result<(), Error> {
            values[0] = self.0(t);
            Ok(())
        }

        fn bounds(&mut self, [from, to]: [f64; 2], least: &mut [f64], greatest: &mut [f64]) -> Result<(), Error> {
            let slack = if to - from < 0.25 { 0.0 } else { f64::INFINITY };
            least[0] = self.0(from).min(self.0(to)) - slack;
            greatest[0] = self.0(from).max(self.0(to)) + slack;
            Ok(())
        }
    }

    /// Every crossing of `function` in steps of 1, going on from the given side of each.
    fn crossings(function: fn(f64) -> f64, end: f64, side: usize) -> Vec<(f64, i32)> {
        let mut watch = Crossings::new(1);
        let mut found = Vec::new();
        let mut t = 0.0;
        watch.restart(t, |values| Gentle(function).values(t, values)).unwrap();
        while t < end {
            let Some(root) = watch.search([t, t + 1.0], &mut Gentle(function)).unwrap() else {
                t += 1.0;
                continue;
            };
            t = root.bracket[side];
            found.push((root.bracket[1], root.signs[0]));
            watch.restart(t, |values| Gentle(function).values(t, values)).unwrap();
        }
        found
    }

    #[test]
    fn each_root_fires_once_from_either_side_and_none_at_the_start() {
        use std::f64::consts::PI;
        for side in [0, 1] {
            assert_eq!(crossings(f64::sin, 7.0, side), [(PI.next_up(), -1), ((2.0 * PI).next_up(), 1)]);
            assert_eq!(crossings(|t| t - 2.0, 5.0, side), [(2.0, 1)]);
            assert_eq!(crossings(|t| (300.0 + 1e-3 * t) - 300.0025, 5.0, side).len(), 1);
        }
    }

    #[test]
    fn a_function_that_jumps_fires_at_each_jump() {
        let square = |t: f64| if (1.5..3.25).contains(&t) { 1.0 } else { -1.0 };
        assert_eq!(crossings(square, 5.0, 0), [(1.5, 1), (3.25, -1)]);
    }
}
