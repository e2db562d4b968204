//! Finds a step that meets the tolerances, chooses the method, and says why there is no such step.

use super::{Integrator, Proposal, stepper};
use crate::krylov::Krylov;
use crate::landing::{Landing, land};
use crate::linear::Linear;
use crate::newton::Newton;
use crate::noise::{Attempt, Meter};
use crate::rates::{Clock, Rates};
use crate::rosenbrock::Rosenbrock;
use crate::stepper::ideal_factor;
use crate::trial::Setback;
use crate::{Bounds, Failure, Fill, Method, System};

/// No step is shorter than this part of the run, unless it is told to be.
const SHORTEST_STEP: f64 = 1e-120;
/// An attempt that has no error to go by is followed by one of this part of its length.
const BLIND_CUT: f64 = 0.25;

/// What an attempt came to, if it has a result. `error` is the norm of its error.
pub(super) enum Verdict {
    Passed { error: f64, landing: Option<Landing> },
    Inaccurate { error: f64 },
}

/// What follows from an attempt that has failed.
struct Retreat {
    /// For the length of the next.
    factor: f64,
    /// The element to blame if there is no next.
    culprit: usize,
}

impl Integrator {
    /// Finds a step that meets the tolerances. It takes the place of any that was proposed and not kept.
    pub fn propose(&mut self, system: &mut dyn System, bounds: Bounds) -> Result<(), Failure> {
        self.context.window = bounds.window;
        let steps_ahead = (self.setup.span[1] - self.time()) / self.wanted;
        if self.stiffness.favours_implicit(self.state.len(), steps_ahead) {
            self.turn_implicit(system);
        }
        let wanted = self.wanted;
        match self.search(system, bounds) {
            // Stiffness that sets in at once can stop the explicit method before there is evidence of it.
            Err(Failure::Stalled(_)) if self.turn_implicit(system) => {
                self.wanted = wanted;
                self.search(system, bounds)
            }
            outcome => outcome,
        }
    }

    /// Makes ever shorter attempts until one passes.
    fn search(&mut self, system: &mut dyn System, bounds: Bounds) -> Result<(), Failure> {
        if self.setup.method.needs_jacobian() && self.newton.is_none() {
            self.prepare_newton(system)?;
        }
        if self.setup.method == Method::Rosenbrock && !self.is_compiled {
            let compiled = system.compiled(self.time(), &self.state).ok_or(Failure::NoJacobian)?;
            self.stepper = Box::new(Rosenbrock::new(compiled, self.state.len()));
            self.is_compiled = true;
        }
        self.stepper.choose_light(false);
        let starts_turn = self.is_cold && self.is_resuming;
        if self.is_cold {
            self.warm_up(system)?;
        }
        if starts_turn && self.propose_light(system, bounds) {
            return Ok(());
        }
        let mut failures = 0;
        loop {
            let end = self.choose_length(bounds);
            let retreat = match self.attempt(system, failures) {
                Ok(Verdict::Passed { error, landing }) => {
                    self.proposal = Proposal { error, was_retried: failures > 0, landing, ..Proposal::new(end) };
                    let is_progressing = self.progress.count_attempt(self.time());
                    return if is_progressing { Ok(()) } else { Err(self.stall(self.limiting_element())) };
                }
                Ok(Verdict::Inaccurate { error }) => self.retreat_from_error(error, failures),
                Err(setback) => self.retreat_from_setback(setback),
            };
            self.wanted = self.trial.length * retreat.factor;
            if self.wanted < self.shortest() || !self.progress.count_attempt(self.time()) {
                return Err(self.stall(retreat.culprit));
            }
            failures += 1;
        }
    }

    /// Gives the trial its length, and returns where that ends.
    pub(super) fn choose_length(&mut self, bounds: Bounds) -> Clock {
        let remaining = self.context.clock.until(bounds.end);
        let length = self.wanted.min(bounds.longest);
        // Going a little further, or in two equal steps, spares a sliver.
        if remaining <= 1.001 * length {
            self.trial.length = remaining;
            return Clock::at(bounds.end);
        }
        self.trial.length = length.min(remaining / 2.0);
        self.context.clock.after(self.trial.length)
    }

    /// Fills the trial and judges it, after so many failures in a row.
    pub(super) fn attempt(&mut self, system: &mut dyn System, failures: u32) -> Result<Verdict, Setback> {
        let mut rates = Rates { system, context: &mut self.context };
        self.stepper.attempt(&mut rates, self.newton.as_mut(), &self.state, &mut self.trial)?;
        let error = self.error(system, failures);
        if error <= 1.0 {
            let landing = land(&mut Rates { system, context: &mut self.context }, &self.state, &mut self.trial)?;
            Ok(Verdict::Passed { error, landing })
        } else {
            Ok(Verdict::Inaccurate { error })
        }
    }

    /// The norm of the trial's error. When the noise is due to be measured, that is done first, since it adds to what
    /// is allowed.
    fn error(&mut self, system: &mut dyn System, failures: u32) -> f64 {
        let error = self.norm_of_error();
        let fails = error > 1.0;
        if !self.noise.is_due(self.trial.length, if fails { failures + 1 } else { 0 }) {
            return error;
        }
        let failing = fails.then(|| self.limiting_element());
        let damp = |change: &mut [f64]| match &self.newton {
            Some(newton) => newton.damp(change),
            None => self.stepper.damp(change),
        };
        let attempt = Attempt { start: &self.state, trial: &self.trial, damp: &damp };
        self.noise.measure(&mut Rates { system, context: &mut self.context }, &self.setup.rounding, &attempt, failing);
        self.norm_of_error()
    }

    fn norm_of_error(&mut self) -> f64 {
        self.context.allowance.judge(&self.state, &self.trial.state, self.trial.length, &self.trial.error)
    }

    fn retreat_from_error(&mut self, error: f64, earlier_failures: u32) -> Retreat {
        // The first cuts are cautious. An error that persists is far from its asymptote.
        let least = if earlier_failures < 2 { 0.1 } else { 1e-3 };
        let factor = self.stepper.reject(error, earlier_failures + 1).clamp(least, 0.9);
        Retreat { factor, culprit: self.limiting_element() }
    }

    fn retreat_from_setback(&mut self, setback: Setback) -> Retreat {
        let culprit = match setback {
            Setback::Diverged(element) | Setback::Negative(element) => element,
            Setback::Outside(failure) => {
                self.context.domain.grow_wary(&self.state);
                self.progress.outside = Some(failure);
                0
            }
        };
        Retreat { factor: BLIND_CUT, culprit }
    }

    fn stall(&mut self, culprit: usize) -> Failure {
        self.is_cold = true;
        self.progress.failure(culprit)
    }

    /// Changes the automatic method for an implicit one, and returns whether it has. Without a Jacobian it stays
    /// explicit, and does not ask again.
    fn turn_implicit(&mut self, system: &mut dyn System) -> bool {
        if self.setup.method != Method::Auto {
            return false;
        }
        if self.prepare_newton(system).is_err() {
            self.setup.method = Method::Tsit45;
            return false;
        }
        self.setup.method = Method::Bdf;
        self.stepper = stepper(Method::Bdf, self.state.len(), &self.context.team);
        self.powers.clear();
        self.is_cold = true;
        true
    }

    fn prepare_newton(&mut self, system: &mut dyn System) -> Result<(), Failure> {
        let size = self.state.len();
        let team = &self.context.team;
        let fill = system.fill();
        let pattern = if fill == Fill::Much { None } else { system.pattern(self.time(), &self.state) };
        let is_costly = pattern.as_ref().is_none_or(|pattern| fill == Fill::Unknown && Linear::is_costly(pattern));
        let linear = if is_costly && system.prepare_products() {
            Linear::Iterative(Krylov::new(size, team.clone()))
        } else {
            Linear::direct(&pattern.ok_or(Failure::NoJacobian)?)?
        };
        self.newton = Some(Newton::new(linear, size, team.clone()));
        Ok(())
    }

    /// Starts the stepper from the present state, with a first step that is short beside the fastest change there.
    fn warm_up(&mut self, system: &mut dyn System) -> Result<(), Failure> {
        let is_resuming = std::mem::take(&mut self.is_resuming);
        if !is_resuming {
            self.context.allowance.noise.fill(0.0);
            self.context.allowance.between(&self.state, &self.state, 0.0);
            self.noise = Meter::new(self.state.len());
        }
        self.progress.outside = None;
        // No attempt has been made from here, so the room for its error is free.
        let du = &mut self.trial.error;
        Rates { system, context: &mut self.context }.evaluate(0.0, &self.state, du)?;
        self.stepper.start(du);

        if !is_resuming {
            let allowance = &self.context.allowance;
            let part = ideal_factor(1.0 / allowance.relative(), self.stepper.error_order());
            self.wanted = self.wanted.min(part * allowance.time_scale(&self.state, du)).max(self.shortest());
        }
        self.is_cold = false;
        Ok(())
    }

    fn shortest(&self) -> f64 {
        SHORTEST_STEP * self.setup.duration()
    }
}
