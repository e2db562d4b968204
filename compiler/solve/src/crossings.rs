//! Finds where root functions cross zero within a step.
//!
//! A function that has just fired lies within rounding of zero, and must not fire again on that account. It rests
//! until it has clearly left zero, and is watched closely meanwhile, so that a ball's short last bounces are seen.

use esmc_runtime::Error;

/// The points of each step at which signs are compared. Two crossings between neighbouring points cancel.
const SAMPLES: u32 = 4;
/// While a function rests, further points lie at these many powers of a quarter of the step.
const CLOSE_SAMPLES: i32 = 20;
/// A function has left zero once it is this many times as large as it was on either side of its root.
const CLEARANCE: f64 = 16.0;
/// A function that jumps at its root rests for this part of the step in which it crossed.
const LONGEST_REST: f64 = 1e-8;

/// Writes the root functions at a time within the step.
pub type Roots<'a> = dyn FnMut(f64, &mut [f64]) -> Result<(), Error> + 'a;

#[derive(Clone, Copy)]
enum Watch {
    /// It has this sign, which is not 0.
    Armed(i32),
    /// It has no sign that counts until it is beyond `band`, or is not 0 at a time after `until`.
    Resting { band: f64, until: f64 },
}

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
    pub fn restart(&mut self, t: f64, roots: &mut Roots) -> Result<(), Error> {
        roots(t, &mut self.values)?;
        for watch in self.watches.iter_mut().filter(|watch| matches!(watch, Watch::Armed(_))) {
            *watch = Watch::Resting { band: 0.0, until: f64::INFINITY };
        }
        self.arm(t);
        Ok(())
    }

    /// The first crossing after `start` and not after `end`.
    pub fn search(&mut self, start: f64, end: f64, roots: &mut Roots) -> Result<Option<Root>, Error> {
        if self.watches.is_empty() {
            return Ok(None);
        }
        let resting = |watch: &Watch| matches!(*watch, Watch::Resting { until, .. } if until.is_finite());
        let closest = if self.watches.iter().any(resting) { CLOSE_SAMPLES } else { 1 };
        let close = (2..=closest).rev().map(|power| 0.25_f64.powi(power));
        let parts = close.chain((1..SAMPLES).map(|sample| f64::from(sample) / f64::from(SAMPLES)));
        let mut left = start;
        for right in parts.map(|part| start + part * (end - start)).chain([end]) {
            roots(right, &mut self.values)?;
            if self.signs().any(|sign| sign != 0) {
                return self.locate([left, right], LONGEST_REST * (end - start), roots).map(Some);
            }
            self.arm(right);
            left = right;
        }
        Ok(None)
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
    fn locate(&mut self, [mut left, mut right]: [f64; 2], rest: f64, roots: &mut Roots) -> Result<Root, Error> {
        let finest = f64::EPSILON * f64::EPSILON * (right - left);
        loop {
            let middle = left + (right - left) / 2.0;
            if middle <= left || middle >= right || right - left < finest {
                break;
            }
            roots(middle, &mut self.values)?;
            *(if self.signs().any(|sign| sign != 0) { &mut right } else { &mut left }) = middle;
        }
        let mut before = vec![0.0; self.values.len()];
        roots(left, &mut before)?;
        roots(right, &mut self.values)?;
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

    /// Every crossing of `function` in steps of 1, going on from the given side of each.
    fn crossings(function: fn(f64) -> f64, end: f64, side: usize) -> Vec<(f64, i32)> {
        let mut roots = |t: f64, values: &mut [f64]| {
            values[0] = function(t);
            Ok(())
        };
        let (mut watch, mut t, mut found) = (Crossings::new(1), 0.0, Vec::new());
        watch.restart(t, &mut roots).unwrap();
        while t < end {
            let Some(root) = watch.search(t, t + 1.0, &mut roots).unwrap() else {
                t += 1.0;
                continue;
            };
            t = root.bracket[side];
            found.push((root.bracket[1], root.signs[0]));
            watch.restart(t, &mut roots).unwrap();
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
