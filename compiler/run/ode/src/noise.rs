//! Measures how much of the right-hand side is rounding.
//!
//! Just after sunrise at a Unix time, a rate is so small that one unit in the last place of `t` changes its sixth
//! digit. `1 - cos(t)` leaves 0 in stairs of 1e-16. No step is short enough to follow such noise, so it is added to
//! what a step is allowed.

use crate::jumps::Way;
use crate::rates::Rates;
use crate::trial::Trial;
use crate::vectors::add_multiple;
use std::ops::Range;

/// An estimate of the error magnifies the noise in the rates, and must still be well within what is allowed.
const MARGIN: f64 = 16.0;
/// The noise is measured again after this many steps,
const PERIOD: u32 = 100;
/// or after this many if an attempt fails,
const PERIOD_WHILE_FAILING: u32 = 24;
/// or when steps have grown by this factor, since a stiff element's share does not grow with them.
const REACH: f64 = 16.0;
/// The stair after one that was found is sought within these many steps.
const NEXT_STAIR: [f64; 2] = [2.0, 64.0];

/// How coarse a model's numbers are.
#[derive(Clone, Debug, Default)]
pub struct Rounding {
    /// The elements of the state that are stored in binary32.
    pub single: Vec<Range<usize>>,
    /// Whether any of the model's arithmetic is in binary32.
    pub computes_in_single: bool,
    /// The least change of the time that the model can see, if that is more than the spacing of floats at `t`.
    pub time_grain: f64,
}

impl Rounding {
    /// Rounds a state to the precision in which it is stored.
    pub fn store(&self, u: &mut [f64]) {
        for elements in &self.single {
            u[elements.clone()].iter_mut().for_each(|value| *value = f64::from(*value as f32));
        }
    }

    fn epsilon(&self) -> f64 {
        if self.computes_in_single { f64::from(f32::EPSILON) / 2.0 } else { 2.0 * f64::EPSILON }
    }
}

/// An attempt whose noise is wanted.
pub struct Attempt<'a> {
    pub start: &'a [f64],
    pub trial: &'a Trial,
    /// Turns a change in the rates into what is left of it once the fast elements have relaxed.
    pub damp: &'a dyn Fn(&mut [f64]),
}

pub struct Meter {
    /// The steps since the last measurement.
    age: u32,
    /// The length of the step then.
    length: f64,
    /// For each element, the height of the stairs that were last found. They fade unless they are found again.
    stairs: Vec<f64>,
}

impl Meter {
    pub fn new(size: usize) -> Self {
        Meter { age: PERIOD_WHILE_FAILING, length: f64::INFINITY, stairs: vec![0.0; size] }
    }

    pub fn count_step(&mut self) {
        self.age += 1;
    }

    /// Whether to measure at an attempt of this length, with this many failures in a row, its own included.
    pub fn is_due(&self, length: f64, failures: u32) -> bool {
        let is_suspect = failures > 0 && (self.age >= PERIOD_WHILE_FAILING || failures.is_multiple_of(3));
        is_suspect || self.age >= PERIOD || length > REACH * self.length
    }

    /// Sets the noise in the allowance. `failing` is the element that fails the attempt, if one does.
    pub fn measure(&mut self, rates: &mut Rates, rounding: &Rounding, attempt: &Attempt, failing: Option<usize>) {
        let Attempt { start, trial, damp } = *attempt;
        let stair = failing.and_then(|element| find_stair(rates, attempt, element));
        let fading = 0.5 * (self.length / trial.length).min(1.0);
        for (element, height) in self.stairs.iter_mut().enumerate() {
            *height = stair.as_ref().map_or(0.0, |stair| stair[element].abs()).max(fading * *height);
        }

        let shaken =
            [(0.0, start), (trial.length, &trial.state)].map(|(offset, u)| shake(rates, rounding, offset, u, damp));
        for (element, noise) in rates.context.allowance.noise.iter_mut().enumerate() {
            // The lesser of the two ends, so that a switch beside one of them is not taken for noise.
            *noise = MARGIN * shaken[0][element].min(shaken[1][element]).max(self.stairs[element]);
        }
        self.age = 0;
        self.length = trial.length;
    }
}

/// For each element, how much its rate moves when the last bits of the state and the time are shaken.
fn shake(rates: &mut Rates, rounding: &Rounding, offset: f64, u: &[f64], damp: &dyn Fn(&mut [f64])) -> Vec<f64> {
    let t = rates.time(offset);
    let mut noise = vec![0.0; u.len()];
    let mut unshaken = noise.clone();
    if rates.evaluate_at(t, u, &mut unshaken).is_err() {
        return noise;
    }

    // The signs differ from element to element, or a difference of two would not feel them.
    let mut random = fastrand::Rng::with_seed(rates.context.work.rhs_calls);
    let pattern: Vec<f64> = u.iter().map(|value| value * (1.0 + random.f64()).copysign(random.f64() - 0.5)).collect();
    let grain = rounding.time_grain.max(f64::EPSILON * t.abs());
    let [earliest, latest] = rates.context.window;

    let mut change = noise.clone();
    for direction in [-1.0, 1.0] {
        let mut shaken = u.to_vec();
        add_multiple(&mut shaken, direction * rounding.epsilon(), &pattern);
        if rates.evaluate_at((t + direction * grain).max(earliest).min(latest), &shaken, &mut change).is_ok() {
            add_multiple(&mut change, -1.0, &unshaken);
            damp(&mut change);
            noise.iter_mut().zip(&change).for_each(|(noise, change)| *noise = noise.max(change.abs()));
        }
    }
    noise
}

/// A jump in the rates within the attempt that is high enough to cause an element's error, and that is no switch.
///
/// A lower one would not do. An unstable attempt strays to where the rates are huge, and so is their rounding.
fn find_stair(rates: &mut Rates, attempt: &Attempt, element: usize) -> Option<Vec<f64>> {
    let way = Way { from: attempt.start, to: &attempt.trial.state, length: attempt.trial.length };
    let least = attempt.trial.error[element].abs() / (MARGIN * MARGIN * way.length);
    let jump = way.find_jump(rates, [0.0, 1.0], element, least).filter(|jump| !jump.is_switch(rates))?;

    // Rounding makes one stair after another. A jump that stands alone is a pole, or a switch in disguise.
    let rise = jump.height(element);
    let is_repeated = NEXT_STAIR.into_iter().any(|reach| {
        let next =
            way.find_jump(rates, [jump.after.part + reach / 1024.0, jump.after.part + reach], element, rise / 8.0);
        next.is_some_and(|next| next.height(element) <= 4.0 * rise)
    });
    if !is_repeated {
        return None;
    }
    let mut height = jump.after.du;
    add_multiple(&mut height, -1.0, &jump.before.du);
    (attempt.damp)(&mut height);
    Some(height)
}
