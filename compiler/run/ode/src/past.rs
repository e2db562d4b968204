//! The solution over many steps, for an adjoint that goes back along it.

use crate::curve::Curve;
use crate::vectors::weighted_sum;

/// Steps that follow one another. An *age* is a time from some origin, which keeps its digits where the time is large.
pub struct Past {
    origin: f64,
    steps: Vec<PastStep>,
    /// Room from steps that have been forgotten.
    spare: Vec<Vec<f64>>,
}

/// One of those steps.
pub struct PastStep {
    /// Where it starts, and how far it was kept.
    pub ages: [f64; 2],
    /// The times that the system could be shown in it.
    pub window: [f64; 2],
    length: f64,
    /// The factors of its polynomial, from the power 0 on.
    factors: Vec<f64>,
}

impl Past {
    /// No steps.
    pub fn new(origin: f64) -> Self {
        Past { origin, steps: Vec::new(), spare: Vec::new() }
    }

    /// The time at the age 0.
    pub fn origin(&self) -> f64 {
        self.origin
    }

    /// In order.
    pub fn steps(&self) -> &[PastStep] {
        &self.steps
    }

    /// Forgets them.
    pub fn clear(&mut self) {
        self.spare.extend(self.steps.drain(..).map(|step| step.factors));
    }

    /// Adds a step, which is kept up to a time.
    pub fn push(&mut self, curve: &Curve, until: f64, window: [f64; 2]) {
        let start = (curve.start.time - self.origin) + curve.start.rest;
        if let Some(last) = self.steps.last_mut() {
            last.ages[1] = start.max(last.ages[0]);
        }
        let mut factors = self.spare.pop().unwrap_or_default();
        factors.clear();
        factors.reserve_exact(curve.first.len() * (1 + curve.powers.len()));
        factors.extend(curve.first);
        curve.powers.iter().for_each(|power| factors.extend(power));
        let ages = [start, (until - self.origin).max(start)];
        self.steps.push(PastStep { ages, window, length: curve.length, factors });
    }

    /// The position of the first step that reaches an age, or else of the last.
    pub fn position(&self, age: f64) -> usize {
        self.steps.partition_point(|step| step.ages[1] < age).min(self.steps.len().saturating_sub(1))
    }

    /// Writes the state at an age. There must be a step.
    pub fn state(&self, age: f64, u: &mut [f64]) {
        let step = &self.steps[self.position(age)];
        let part = ((age - step.ages[0]) / step.length).clamp(0.0, 1.0);
        let powers = std::iter::successors(Some(1.0), |power| Some(power * part));
        weighted_sum(u, powers.zip(step.factors.chunks(u.len().max(1))));
    }
}
