//! The state within one step, as a polynomial in the part of the step that has passed.

use crate::rates::Clock;
use crate::vectors::add_multiple;

/// The highest degree of any method's polynomial.
const HIGHEST: usize = 5;

/// The solution within a step. A *part* is 0 at the step's start and 1 at its end.
pub struct Curve<'a> {
    pub(crate) start: Clock,
    pub(crate) end: f64,
    pub(crate) length: f64,
    pub(crate) first: &'a [f64],
    pub(crate) last: &'a [f64],
    /// The factors of the powers 1 and up.
    pub(crate) powers: &'a [Vec<f64>],
}

impl Curve<'_> {
    /// The time at a part of the step.
    pub fn time(&self, part: f64) -> f64 {
        if part < 1.0 { self.start.after(part * self.length).time.min(self.end) } else { self.end }
    }

    /// The part of the step at a time.
    pub fn part(&self, t: f64) -> f64 {
        if t < self.end { (self.start.until(t) / self.length).clamp(0.0, 1.0) } else { 1.0 }
    }

    /// Writes the state at a part of the step.
    pub fn state(&self, part: f64, u: &mut [f64]) {
        if part >= 1.0 {
            return u.copy_from_slice(self.last);
        }
        self.weighted(&powers_of(part), u);
        // A quantity that has run out by the end does not dip below 0 on the way.
        for ((value, &first), &last) in u.iter_mut().zip(self.first).zip(self.last) {
            if last == 0.0 && first >= 0.0 && *value < 0.0 {
                *value = 0.0;
            }
        }
    }

    /// Writes the rate at which the curve changes, at a part of the step.
    pub(crate) fn rate(&self, part: f64, du: &mut [f64]) {
        du.fill(0.0);
        for ((power, factors), lower) in (1..).zip(self.powers).zip(powers_of(part)) {
            add_multiple(du, f64::from(power) * lower / self.length, factors);
        }
    }

    /// Writes bounds on the state between two parts of the step.
    ///
    /// A polynomial lies within the hull of its Bernstein coefficients, of which the outer two are its ends.
    pub fn bounds(&self, [from, to]: [f64; 2], low: &mut [f64], high: &mut [f64]) {
        let degree = self.powers.len();
        let mut point = vec![0.0; low.len()];
        self.state(from, low);
        high.copy_from_slice(low);
        for taken in 1..=degree {
            if taken == degree {
                self.state(to, &mut point);
            } else {
                self.weighted(&blossom(degree, |place| if place < taken { to } else { from }), &mut point);
            }
            for ((low, high), &value) in low.iter_mut().zip(&mut *high).zip(&point) {
                *low = if value < *low { value } else { *low };
                *high = if value > *high { value } else { *high };
            }
        }
    }

    /// The polynomial, with these numbers in place of the powers 0 and up.
    fn weighted(&self, weights: &[f64], u: &mut [f64]) {
        u.fill(0.0);
        for (factors, &weight) in self.powers.iter().zip(&weights[1..]) {
            add_multiple(u, weight, factors);
        }
        add_multiple(u, 1.0, self.first);
    }
}

fn powers_of(x: f64) -> [f64; HIGHEST + 1] {
    let mut powers = [1.0; HIGHEST + 1];
    (1..=HIGHEST).for_each(|power| powers[power] = powers[power - 1] * x);
    powers
}

/// For each power, the mean of all products of that many of the `degree` arguments.
fn blossom(degree: usize, argument: impl Fn(usize) -> f64) -> [f64; HIGHEST + 1] {
    let mut sums = powers_of(0.0);
    let mut counts = powers_of(0.0);
    for place in 0..degree {
        for power in (1..=degree).rev() {
            sums[power] += sums[power - 1] * argument(place);
            counts[power] += counts[power - 1];
        }
    }
    std::array::from_fn(|power| if power <= degree { sums[power] / counts[power] } else { 0.0 })
}
