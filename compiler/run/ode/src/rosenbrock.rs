//! The steps of a Rosenbrock method whose attempts the system has compiled.

use crate::landing::Landing;
use crate::newton::Newton;
use crate::rates::Rates;
use crate::stepper::{Stepper, ideal_factor};
use crate::tolerance::Allowance;
use crate::trial::{Setback, Trial};
use crate::vectors::{add_multiple, first_not_finite};
use crate::{Attempted, Compiled};
use std::cell::RefCell;

const MOST_GROWTH: f64 = 6.0;
/// The evaluations of the rates in one attempt.
const STAGES: u64 = 6;
/// A stiff solution that follows its forcing is right at the ends of a step however long that is, but not between them.
/// So this part of the interpolant's last term, which is about what that moves it by, counts as an error too.
const SKEW_AS_ERROR: f64 = 0.05;

pub struct Rosenbrock {
    compiled: RefCell<Box<dyn Compiled>>,
    bow: Vec<f64>,
    skew: Vec<f64>,
}

impl Rosenbrock {
    pub fn new(compiled: Box<dyn Compiled>, size: usize) -> Self {
        Rosenbrock { compiled: RefCell::new(compiled), bow: vec![0.0; size], skew: vec![0.0; size] }
    }

    /// Why an attempt had no result. The system can say so if the way there leaves its domain.
    fn setback(&mut self, rates: &mut Rates, u: &[f64], trial: &mut Trial) -> Setback {
        let culprit = first_not_finite(&trial.state).unwrap_or(0);
        let tried = rates.evaluate(0.0, u, &mut self.bow).and_then(|()| {
            trial.state.copy_from_slice(u);
            add_multiple(&mut trial.state, trial.length, &self.bow);
            rates.evaluate_at(rates.time(trial.length), &trial.state, &mut self.bow)
        });
        tried.map_or_else(Setback::Outside, |()| Setback::Diverged(culprit))
    }
}

impl Stepper for Rosenbrock {
    fn start(&mut self, _: &[f64]) {}

    fn has_memory(&self) -> bool {
        false
    }

    fn error_order(&self) -> usize {
        4
    }

    fn attempt(
        &mut self,
        rates: &mut Rates,
        _: Option<&mut Newton>,
        u: &[f64],
        trial: &mut Trial,
    ) -> Result<(), Setback> {
        let context = &mut *rates.context;
        context.work.rhs_calls += STAGES;
        context.work.jacobians += 1;
        let attempted =
            Attempted { state: &mut trial.state, error: &mut trial.error, bow: &mut self.bow, skew: &mut self.skew };
        let has_value = self.compiled.get_mut().attempt(context.clock.time, trial.length, context.window, u, attempted);
        if !has_value || first_not_finite(&trial.state).is_some() {
            return Err(self.setback(rates, u, trial));
        }
        for (error, skew) in trial.error.iter_mut().zip(&self.skew) {
            *error = error.abs().max(SKEW_AS_ERROR * skew.abs());
        }
        Ok(())
    }

    fn polynomial(&self, u: &[f64], trial: &Trial, powers: &mut Vec<Vec<f64>>) {
        powers.resize_with(3, || vec![0.0; u.len()]);
        for k in 0..u.len() {
            powers[0][k] = (trial.state[k] - u[k]) + self.bow[k];
            powers[1][k] = self.skew[k] - self.bow[k];
            powers[2][k] = -self.skew[k];
        }
    }

    fn keep(&mut self, _: &Allowance, _: &[f64], _: &Trial, error: f64) -> f64 {
        ideal_factor(error, self.error_order()).min(MOST_GROWTH)
    }

    fn correct(&mut self, _: Option<&Landing>) {}

    fn damp(&self, vector: &mut [f64]) {
        self.compiled.borrow_mut().damp(vector);
    }
}
