//! Backward differences of orders 1 to 5, as the numerical differentiation formulas of Shampine and Reichelt, "The
//! MATLAB ODE suite", 1997.
//!
//! The past is a polynomial, kept as its backward differences at the spacing of the present step.

mod renewal;

use crate::landing::Landing;
use crate::newton::{Equation, Newton};
use crate::rates::Rates;
use crate::runge_kutta::RungeKutta;
use crate::stepper::{Stepper, ideal_factor};
use crate::team::Team;
use crate::tolerance::Allowance;
use crate::trial::{Setback, Trial};
use crate::vectors::{add_multiple, weighted_sum};
use renewal::NEW_CAUTION;

const HIGHEST: usize = 5;
/// For each order, how far the formula leans towards its predictor, which lowers its error.
const LEAN: [f64; HIGHEST + 1] = [0.0, -0.185, -1.0 / 9.0, -0.0823, -0.0415, 0.0];
/// `1 + 1/2 + ... + 1/order`.
const HARMONIC: [f64; HIGHEST + 1] = [0.0, 1.0, 1.5, 11.0 / 6.0, 25.0 / 12.0, 137.0 / 60.0];
/// The first steps are held to a finer tolerance at the low orders. Their errors have one sign, and would add up over
/// the many starts that a daily switch causes.
const START_STEPS: usize = 12;
const START_CAUTION: [f64; HIGHEST + 1] = [1.0, 64.0, 8.0, 1.0, 1.0, 1.0];
const MOST_GROWTH: f64 = 10.0;
/// A smaller gain is not worth the steps for which a new length must then be held.
const LEAST_GROWTH: f64 = 1.2;
/// A length this close to the last counts as the same.
const SAME_LENGTH: f64 = 0.1;

pub struct Bdf {
    order: usize,
    /// The differences of the state, from the first up to two beyond the order.
    differences: [Vec<f64>; HIGHEST + 2],
    spacing: f64,
    /// The steps since the start.
    steps: usize,
    /// The steps since the length or the order changed.
    equal_steps: usize,
    base: Vec<f64>,
    /// What makes a new past, once one has been needed, and whether the next step is its.
    renewer: Option<RungeKutta>,
    is_renewing: bool,
    /// The length that its last step would best have had.
    renewal_length: f64,
    /// The steps that have yet to be taken with [`NEW_CAUTION`].
    new_steps: usize,
    team: Team,
}

/// An order, and the factor for the length of the next step at that order.
struct Choice {
    order: usize,
    factor: f64,
}

/// The weight of a difference in the polynomial, this many steps after its newest point.
fn basis(difference: usize, steps: f64) -> f64 {
    (0..difference).map(|m| (steps + m as f64) / (m + 1) as f64).product()
}

impl Bdf {
    pub fn new(size: usize, team: Team) -> Self {
        Bdf {
            order: 1,
            differences: std::array::from_fn(|_| vec![0.0; size]),
            spacing: 1.0,
            steps: 0,
            equal_steps: 0,
            base: vec![0.0; size],
            renewer: None,
            is_renewing: false,
            renewal_length: 0.0,
            new_steps: 0,
            team,
        }
    }

    /// The error of a step counts as this multiple of the first difference beyond its order.
    fn error_constant(&self, order: usize) -> f64 {
        let caution = if self.steps < START_STEPS { START_CAUTION[order] } else { 1.0 };
        let caution = if self.new_steps > 0 { NEW_CAUTION } else { caution };
        caution * (LEAN[order] * HARMONIC[order] + 1.0 / (order + 1) as f64)
    }

    /// Takes the differences of the same polynomial at another spacing.
    fn respace(&mut self, spacing: f64) {
        let ratio = spacing / std::mem::replace(&mut self.spacing, spacing);
        if (ratio - 1.0).abs() > SAME_LENGTH {
            self.equal_steps = 0;
        }
        // `weights[old][back]` starts as the weight of an old difference at a new point, and is differenced in place.
        let mut weights: [[f64; HIGHEST + 1]; HIGHEST + 1] =
            std::array::from_fn(|old| std::array::from_fn(|back| basis(old, -ratio * back as f64)));
        // `shares[new][old]` is the weight of an old difference in a new one.
        let mut shares = [[1.0; HIGHEST + 1]; HIGHEST + 1];
        for new in 1..=self.order {
            for row in &mut weights {
                (0..HIGHEST).for_each(|back| row[back] -= row[back + 1]);
            }
            shares[new] = weights.map(|row| row[0]);
            shares[new][new] = ratio * shares[new - 1][new - 1];
        }
        let order = self.order;
        self.team.each(self.differences.each_mut().map(Vec::as_mut_slice), |_, mut differences| {
            for new in 1..=order {
                let (lower, higher) = differences.split_at_mut(new);
                let difference = &mut *lower[new - 1];
                difference.iter_mut().for_each(|value| *value *= shares[new][new]);
                for (old, values) in (new + 1..=order).zip(higher) {
                    add_multiple(difference, shares[new][old], values);
                }
            }
        });
    }

    /// This order or one beside it, whichever allows the longest next step.
    fn best_order(&self, allowance: &Allowance, error: f64) -> Choice {
        let neighbours = [self.order - 1, self.order + 1].into_iter().filter(|order| (1..=HIGHEST).contains(order));
        let mut best = Choice { order: self.order, factor: ideal_factor(error, self.order + 1) };
        for order in neighbours {
            let error = self.error_constant(order) * allowance.norm(&self.differences[order]);
            let factor = ideal_factor(error, order + 1);
            if factor > best.factor {
                best = Choice { order, factor };
            }
        }
        best
    }

    /// The last attempt's result less its prediction is this multiple of its error.
    fn correction_per_error(&self) -> f64 {
        self.error_constant(self.order).recip()
    }

    /// Moves the differences on by the step that was just solved.
    fn advance(&mut self, trial: &Trial) {
        let order = self.order;
        let scale = self.correction_per_error();
        self.team.each(self.differences.each_mut().map(Vec::as_mut_slice), |range, mut differences| {
            let (lower, beyond) = differences.split_at_mut(order + 1);
            for ((beyond, next), error) in beyond[0].iter_mut().zip(&mut *lower[order]).zip(&trial.error[range]) {
                *beyond = scale * error - *next;
                *next = scale * error;
            }
            for difference in (1..=order).rev() {
                let (lower, higher) = differences.split_at_mut(difference);
                add_multiple(lower[difference - 1], 1.0, higher[0]);
            }
        });
        self.steps += 1;
        self.equal_steps += 1;
        self.new_steps = self.new_steps.saturating_sub(1);
    }

    /// Writes the prediction to the trial's state and error, and the known part of the implicit equation to `base`.
    fn predict(&mut self, u: &[f64], leading: f64, trial: &mut Trial) {
        let differences = &self.differences[..self.order];
        self.team.each([&mut trial.state, &mut trial.error, &mut self.base], |range, [state, guess, base]| {
            let of_past = || differences.iter().map(|values| &values[range.clone()]).zip(&HARMONIC[1..]).rev();
            let terms = || of_past().chain([(&u[range.clone()], &HARMONIC[0])]);
            weighted_sum(state, terms().map(|(values, _)| (1.0, values)));
            weighted_sum(base, terms().map(|(values, harmonic)| (1.0 - harmonic / leading, values)));
            guess.copy_from_slice(state);
        });
    }
}

impl Stepper for Bdf {
    fn start(&mut self, du: &[f64]) {
        self.differences.iter_mut().for_each(|values| values.fill(0.0));
        self.differences[0].copy_from_slice(du);
        self.order = 1;
        self.spacing = 1.0;
        self.steps = 0;
        self.equal_steps = 0;
        self.new_steps = 0;
        self.is_renewing = false;
    }

    fn has_memory(&self) -> bool {
        true
    }

    fn error_order(&self) -> usize {
        self.renewer().map_or(self.order + 1, RungeKutta::error_order)
    }

    fn attempt(
        &mut self,
        rates: &mut Rates,
        newton: Option<&mut Newton>,
        u: &[f64],
        trial: &mut Trial,
    ) -> Result<(), Setback> {
        if let Some(renewer) = self.renewer.as_mut().filter(|_| self.is_renewing) {
            return renewer.attempt(rates, newton, u, trial);
        }
        if trial.length != self.spacing {
            self.respace(trial.length);
        }
        let leading = (1.0 - LEAN[self.order]) * HARMONIC[self.order];
        self.predict(u, leading, trial);

        rates.context.allowance.between(u, &trial.state, trial.length);
        let equation =
            Equation { offset: trial.length, base: &self.base, guess: &trial.error, c: trial.length / leading };
        newton.expect("an implicit method has a Jacobian").solve(rates, &equation, &mut trial.state)?;

        let constant = self.error_constant(self.order);
        self.team.each([&mut trial.error], |range, [error]| {
            error.iter_mut().zip(&trial.state[range]).for_each(|(error, state)| *error = constant * (state - *error));
        });
        Ok(())
    }

    fn polynomial(&self, u: &[f64], trial: &Trial, powers: &mut Vec<Vec<f64>>) {
        if let Some(renewer) = self.renewer() {
            return renewer.polynomial(u, trial, powers);
        }
        powers.resize_with(self.order, || vec![0.0; u.len()]);
        powers.iter_mut().for_each(|factors| factors.fill(0.0));
        // The prediction, plus the correction along the polynomial that is 1 at the end and 0 at the points before.
        let mut weights = [0.0; HIGHEST + 1];
        weights[0] = 1.0;
        for difference in 1..=self.order {
            for power in (0..=difference).rev() {
                let raised = if power > 0 { weights[power - 1] } else { 0.0 };
                weights[power] = (raised + (difference - 1) as f64 * weights[power]) / difference as f64;
            }
            for (factors, &weight) in powers.iter_mut().zip(&weights[1..=difference]) {
                add_multiple(factors, weight, &self.differences[difference - 1]);
            }
        }
        for (factors, &weight) in powers.iter_mut().zip(&weights[1..]) {
            add_multiple(factors, weight * self.correction_per_error(), &trial.error);
        }
    }

    fn reject(&mut self, error: f64, in_a_row: u32) -> f64 {
        let factor = ideal_factor(error, self.error_order());
        if self.calls_for_renewal(error, in_a_row) { self.begin_renewal().max(factor) } else { factor }
    }

    fn keep(&mut self, allowance: &Allowance, u: &[f64], trial: &Trial, error: f64) -> f64 {
        if self.is_renewing {
            self.end_renewal(u, trial, error);
            return 1.0;
        }
        self.advance(trial);
        // The differences tell of the other orders only after enough steps of one length.
        if self.equal_steps <= self.order {
            return 1.0;
        }
        let Choice { order, factor } = self.best_order(allowance, error);
        if order != std::mem::replace(&mut self.order, order) {
            self.equal_steps = 0;
        } else if (1.0 - SAME_LENGTH..LEAST_GROWTH).contains(&factor) {
            return 1.0;
        }
        factor.min(MOST_GROWTH)
    }

    fn correct(&mut self, landing: Option<&Landing>) {
        // An element that has come to rest on an edge must not be carried over it by its past.
        for &element in landing.iter().flat_map(|landing| &landing.elements) {
            self.differences.iter_mut().for_each(|values| values[element] = 0.0);
        }
    }
}
