//! The Runge-Kutta methods, explicit and diagonally implicit.

use crate::landing::Landing;
use crate::newton::{Equation, Newton};
use crate::rates::{Rates, finite};
use crate::stepper::{Stepper, ideal_factor};
use crate::tableau::{KUTTA43, Stage, TSIT45, Tableau};
use crate::team::Team;
use crate::tolerance::Allowance;
use crate::trial::{Setback, Trial};
use crate::vectors::weighted_sum;

const MOST_GROWTH: f64 = 10.0;

pub struct RungeKutta {
    tableau: Tableau,
    /// The rate at each stage. The first is the last of the step before.
    rates: Vec<Vec<f64>>,
    /// The state of the stage before the last, or for an implicit method the known part of a stage.
    scratch: Vec<f64>,
    team: Team,
}

impl RungeKutta {
    pub fn new(tableau: Tableau, size: usize, team: Team) -> Self {
        let rates = tableau.error.iter().map(|_| vec![0.0; size]).collect();
        RungeKutta { rates, scratch: vec![0.0; size], tableau, team }
    }

    /// The rates at the start and at the end of the last attempt.
    pub fn end_rates(&self) -> [&[f64]; 2] {
        [&self.rates[0], &self.rates[self.tableau.stages.len()]]
    }

    /// The cubic that has the step's values and rates at both ends.
    fn hermite(&self, u: &[f64], trial: &Trial, powers: &mut Vec<Vec<f64>>) {
        powers.resize_with(3, || vec![0.0; u.len()]);
        for k in 0..u.len() {
            let rise = trial.state[k] - u[k];
            let [first, last] = self.end_rates().map(|rates| trial.length * rates[k]);
            powers[0][k] = first;
            powers[1][k] = 3.0 * rise - 2.0 * first - last;
            powers[2][k] = first + last - 2.0 * rise;
        }
    }
}

/// `into = length * Σ weight * rate`, plus `start` if there is one.
fn combine(team: &Team, into: &mut [f64], start: Option<&[f64]>, length: f64, weights: &[f64], rates: &[Vec<f64>]) {
    team.each([into], |range, [into]| {
        let terms = weights.iter().zip(rates).filter(|(weight, _)| **weight != 0.0);
        let terms = terms.map(|(weight, rate)| (length * weight, &rate[range.clone()]));
        weighted_sum(into, terms.chain(start.map(|start| (1.0, &start[range.clone()]))));
    });
}

impl Stepper for RungeKutta {
    fn start(&mut self, du: &[f64]) {
        self.rates[0].copy_from_slice(du);
    }

    fn has_memory(&self) -> bool {
        false
    }

    fn error_order(&self) -> usize {
        self.tableau.error_order
    }

    fn choose_light(&mut self, is_light: bool) {
        if self.tableau.diagonal == 0.0 {
            self.tableau = if is_light { KUTTA43 } else { TSIT45 };
        }
    }

    fn attempt(
        &mut self,
        rates: &mut Rates,
        mut newton: Option<&mut Newton>,
        u: &[f64],
        trial: &mut Trial,
    ) -> Result<(), Setback> {
        let length = trial.length;
        for &Stage { part, weights } in self.tableau.stages {
            let (earlier, later) = self.rates.split_at_mut(weights.len());
            let is_last = weights.len() == self.tableau.stages.len();
            let rate = &mut later[0];
            let Some(newton) = newton.as_deref_mut() else {
                // Only the last stage needs other room than the rest, which so stays in the cache.
                let state = if is_last { &mut trial.state } else { &mut self.scratch };
                combine(&self.team, state, Some(u), length, weights, earlier);
                rates.evaluate_unchecked(part * length, state, rate)?;
                continue;
            };
            combine(&self.team, &mut self.scratch, Some(u), length, weights, earlier);
            // There is no error yet, so its room is free.
            let c = length * self.tableau.diagonal;
            let [base, last_rate] = [&self.scratch, &earlier[weights.len() - 1]];
            self.team.each([&mut trial.error, &mut trial.state], |range, [guess, state]| {
                weighted_sum(guess, [(1.0, &base[range.clone()]), (c, &last_rate[range])]);
                state.copy_from_slice(guess);
            });
            let equation = Equation { offset: part * length, guess: &trial.error, base, c };
            rates.context.allowance.between(u, &trial.state, length);
            newton.solve(rates, &equation, &mut trial.state)?;
            // An evaluation would multiply what is left of Newton's error by the stiffness.
            for ((rate, state), base) in rate.iter_mut().zip(&trial.state).zip(equation.base) {
                *rate = (state - base) / equation.c;
            }
        }
        // The estimate is not damped by the Jacobian, as is usual, since it must hold for the interpolant too.
        combine(&self.team, &mut trial.error, None, length, self.tableau.error, &self.rates);
        if newton.is_none() && !rates.context.domain.is_wary() {
            // Every stage's rate has a part in the error.
            finite(&self.team, &trial.error).and(finite(&self.team, &trial.state))?;
        }
        Ok(())
    }

    fn polynomial(&self, u: &[f64], trial: &Trial, powers: &mut Vec<Vec<f64>>) {
        if self.tableau.dense.is_empty() {
            return self.hermite(u, trial, powers);
        }
        powers.resize_with(4, || vec![0.0; u.len()]);
        for (power, factors) in powers.iter_mut().enumerate() {
            let weights: Vec<f64> = self.tableau.dense.iter().map(|weights| weights[power]).collect();
            combine(&self.team, factors, None, trial.length, &weights, &self.rates);
        }
    }

    fn keep(&mut self, _: &Allowance, _: &[f64], _: &Trial, error: f64) -> f64 {
        self.rates.swap(0, self.tableau.stages.len());
        ideal_factor(error, self.error_order()).min(MOST_GROWTH)
    }

    fn correct(&mut self, landing: Option<&Landing>) {
        if let Some(landing) = landing {
            self.rates[0].copy_from_slice(&landing.rate);
        }
    }

    /// The last two stages are at the same time, so the quotient of their differences costs no evaluation.
    fn stiffness(&self, allowance: &Allowance, trial: &Trial) -> f64 {
        let distance = |a: &[f64], b: &[f64]| -> f64 {
            let scaled = a.iter().zip(b).zip(&allowance.allowed).map(|((a, b), allowed)| (a - b) / allowed);
            scaled.map(|difference| difference * difference).sum::<f64>().sqrt()
        };
        let [.., before, last] = &self.rates[..=self.tableau.stages.len()] else { return 0.0 };
        trial.length * distance(before, last) / distance(&self.scratch, &trial.state)
    }
}
