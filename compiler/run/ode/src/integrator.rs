//! Finds steps that meet the tolerances, chooses the method, and says why an integration failed.

use crate::bdf::Bdf;
use crate::curve::Curve;
use crate::domain::Domain;
use crate::landing::{Landing, land};
use crate::newton::Newton;
use crate::noise::{Attempt, Meter, Rounding};
use crate::rates::{Clock, Context, Rates};
use crate::runge_kutta::RungeKutta;
use crate::stepper::{Setback, Stepper, Trial, ideal_factor};
use crate::stiffness::Evidence;
use crate::tolerance::{Allowance, Tolerances};
use crate::{Failure, Method, System, Work, add_multiple, jumps, scout, tableau};

/// The first step is at most this part of the run.
const FIRST_STEP: f64 = 1e-4;
/// No step is shorter than this part of the run, unless it is told to be.
const SHORTEST_STEP: f64 = 1e-120;
/// A step that is cut to less than this part of its length leaves a past that the next cannot build on.
const SLIVER: f64 = 1e-3;
/// Each time that this many attempts have been made, the time must have grown by this part of what has passed.
const PROGRESS: (u64, f64) = (20_000, 1e-9);

/// How to integrate.
#[derive(Clone, Debug)]
pub struct Setup {
    /// The start and the end.
    pub span: [f64; 2],
    /// The method.
    pub method: Method,
    /// The error that each step may have.
    pub tolerances: Tolerances,
    /// How coarse the model's numbers are.
    pub rounding: Rounding,
}

/// What limits one step.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// A later time that it must not pass. A step that reaches it ends at this very number.
    pub end: f64,
    /// Its greatest length.
    pub longest: f64,
    /// The earliest and the latest time that the system is shown. They keep a step on its own side of a switch.
    pub window: [f64; 2],
}

/// How far a difference in the rates would take the state in one step.
#[derive(Clone, Copy, Debug)]
pub struct Miss {
    /// As a multiple of the tolerance.
    pub size: f64,
    /// The element that it would take furthest.
    pub element: usize,
}

/// Integrates one system. A step is first [proposed](Self::propose), and counts once it is [kept](Self::keep).
pub struct Integrator {
    setup: Setup,
    context: Context,
    state: Vec<f64>,
    stepper: Box<dyn Stepper>,
    newton: Option<Newton>,
    stiffness: Evidence,
    /// Whether the stepper must start again.
    is_cold: bool,
    /// The length that the tolerances ask for.
    wanted: f64,
    trial: Trial,
    proposal: Proposal,
    /// The curve of the proposal, if `proposal.has_curve`.
    powers: Vec<Vec<f64>>,
    noise: Meter,
    growth: scout::Evidence,
    scouted_until: f64,
    /// The attempts since progress was last checked, and the time then.
    checkpoint: (u64, f64),
    /// Why the right-hand side last had no value, if that was since the checkpoint.
    outside: Option<Failure>,
}

/// What goes with the trial that has passed.
struct Proposal {
    end: Clock,
    error: f64,
    was_retried: bool,
    has_curve: bool,
    landing: Option<Landing>,
}

fn stepper(method: Method, size: usize) -> Box<dyn Stepper> {
    match method {
        Method::Auto | Method::Tsit45 => Box::new(RungeKutta::new(tableau::TSIT45, size)),
        Method::Esdirk34 => Box::new(RungeKutta::new(tableau::ESDIRK34, size)),
        Method::TrBdf2 => Box::new(RungeKutta::new(tableau::TR_BDF2, size)),
        Method::Bdf => Box::new(Bdf::new(size)),
    }
}

impl Integrator {
    /// Starts from the state `u`, which may be empty.
    pub fn new(setup: Setup, u: &[f64]) -> Self {
        let [start, end] = setup.span;
        let context = Context {
            clock: Clock::at(start),
            window: setup.span,
            allowance: Allowance::new(setup.tolerances.clone(), u),
            domain: Domain::new(u),
            work: Work::default(),
        };
        Integrator {
            state: u.to_vec(),
            stepper: stepper(setup.method, u.len()),
            newton: None,
            stiffness: Evidence::default(),
            is_cold: true,
            wanted: FIRST_STEP * (end - start),
            trial: Trial { length: 0.0, state: u.to_vec(), error: vec![0.0; u.len()] },
            proposal: Proposal { end: context.clock, error: 0.0, was_retried: false, has_curve: false, landing: None },
            powers: Vec::new(),
            noise: Meter::new(u.len()),
            growth: scout::Evidence::default(),
            scouted_until: start,
            checkpoint: (0, start),
            outside: None,
            context,
            setup,
        }
    }

    /// The time that has been reached.
    pub fn time(&self) -> f64 {
        self.context.clock.time
    }

    /// The state there.
    pub fn state(&self) -> &[f64] {
        &self.state
    }

    /// The work done so far.
    pub fn work(&self) -> Work {
        self.context.work
    }

    /// The length that the next step would have if nothing limited it.
    pub fn wanted_length(&self) -> f64 {
        self.wanted
    }

    /// The element whose error limited the last attempt.
    pub fn limiting_element(&self) -> usize {
        self.context.allowance.worst(&self.trial.error)
    }

    /// Goes on from another time and state, as after an event.
    pub fn move_to(&mut self, t: f64, u: &[f64]) {
        self.context.clock = Clock::at(t);
        self.state.copy_from_slice(u);
        self.context.allowance.reach(u);
        self.forget_past();
    }

    /// Builds nothing on the steps so far, since the rates have jumped.
    pub fn forget_past(&mut self) {
        self.is_cold = true;
    }

    /// Asks for the pattern of the Jacobian again, when it is next needed.
    pub fn forget_pattern(&mut self) {
        self.newton = None;
    }

    /// Whether elements keep outgrowing their scales, so that it is worth [scouting](Self::scout).
    pub fn wants_scout(&self) -> bool {
        self.growth.is_enough()
    }

    /// Runs roughly as far as the bounds allow, and takes the sizes that the elements reach for their scales. Nothing
    /// but the equations may change the state before their end.
    pub fn scout(&mut self, system: &mut dyn System, bounds: Bounds) {
        let scout::Report { peaks, reached, work } = scout::run(&self.setup, system, self.time(), &self.state, bounds);
        self.context.allowance.foresee(&peaks);
        self.context.work.rhs_calls += work.rhs_calls;
        self.context.work.jacobians += work.jacobians;
        self.growth.raise_bar();
        self.scouted_until = reached;
    }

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

    /// The length of the proposed step.
    pub fn proposed_length(&self) -> f64 {
        self.trial.length
    }

    /// The time at the end of the proposed step.
    pub fn proposed_end(&self) -> f64 {
        self.proposal.end.time
    }

    /// The solution within the proposed step.
    pub fn curve(&mut self) -> Curve<'_> {
        if !std::mem::replace(&mut self.proposal.has_curve, true) {
            self.stepper.polynomial(&self.state, &self.trial, &mut self.powers);
        }
        Curve {
            start: self.context.clock,
            end: self.proposal.end.time,
            length: self.trial.length,
            first: &self.state,
            last: &self.trial.state,
            powers: &self.powers,
        }
    }

    /// How far the proposed step's curve is from obeying the equation, at a part of the step.
    pub fn defect(&mut self, system: &mut dyn System, part: f64) -> Miss {
        let mut u = self.state.clone();
        let mut slope = u.clone();
        let curve = self.curve();
        curve.state(part, &mut u);
        curve.rate(part, &mut slope);

        let length = self.trial.length;
        let mut defect = vec![0.0; u.len()];
        let mut rates = Rates { system, context: &mut self.context };
        if rates.evaluate(part * length, &u, &mut defect).is_err() {
            return Miss { size: f64::INFINITY, element: 0 };
        }
        add_multiple(&mut defect, -1.0, &slope);
        self.miss(defect, length)
    }

    /// How far the jump in the rates between two times would take the present state, in a step of the wanted length.
    pub fn jump(&mut self, system: &mut dyn System, times: [f64; 2]) -> Miss {
        let mut rates = Rates { system, context: &mut self.context };
        let [before, after] = times.map(|t| {
            let mut du = vec![0.0; self.state.len()];
            rates.evaluate_at(t, &self.state, &mut du).map(|()| du)
        });
        let (Ok(before), Ok(mut jump)) = (before, after) else { return Miss { size: f64::INFINITY, element: 0 } };
        add_multiple(&mut jump, -1.0, &before);
        self.miss(jump, self.wanted)
    }

    /// Whether the state is at a switch whose two sides each drive it towards the other.
    pub fn is_trapped(&mut self, system: &mut dyn System) -> bool {
        jumps::is_trapped(&mut Rates { system, context: &mut self.context }, &self.state, self.wanted).unwrap_or(false)
    }

    fn miss(&self, mut difference: Vec<f64>, length: f64) -> Miss {
        if let Some(newton) = &self.newton {
            newton.damp(&mut difference);
        }
        let allowance = &self.context.allowance;
        Miss { size: length * allowance.norm(&difference), element: allowance.worst(&difference) }
    }

    /// Moves to the end of the proposed step.
    pub fn keep(&mut self) {
        let Proposal { end, error, was_retried, .. } = self.proposal;
        if self.setup.method == Method::Auto {
            self.stiffness.count(|| self.stepper.stiffness(&self.context.allowance, &self.trial));
        }
        let factor = self.stepper.keep(&self.context.allowance, error);
        self.setup.rounding.store(&mut self.trial.state);
        self.stepper.correct(&self.trial.state, self.proposal.landing.as_ref());

        let next = self.trial.length * if was_retried { factor.min(1.0) } else { factor };
        let was_cut = self.trial.length < self.wanted;
        if !self.stepper.has_memory() {
            // A step that was cut short says little about a whole one.
            self.wanted = if was_cut && factor >= 1.0 { self.wanted.max(next) } else { next };
        } else if self.trial.length < SLIVER * self.wanted {
            self.is_cold = true;
        } else {
            self.wanted = next;
        }
        self.wanted = self.wanted.min(self.setup.span[1] - self.setup.span[0]);

        std::mem::swap(&mut self.state, &mut self.trial.state);
        self.context.clock = end;
        let has_grown = self.context.allowance.reach(&self.state);
        self.growth.count(has_grown && end.time >= self.scouted_until);
        self.noise.count_step();
        let work = &mut self.context.work;
        *(if self.setup.method.is_implicit() { &mut work.implicit_steps } else { &mut work.explicit_steps }) += 1;
    }

    /// Changes the automatic method for an implicit one. Without a Jacobian it stays explicit, and does not ask again.
    fn turn_implicit(&mut self, system: &mut dyn System) -> bool {
        if self.setup.method != Method::Auto {
            return false;
        }
        self.setup.method = if self.prepare_newton(system).is_ok() { Method::Bdf } else { Method::Tsit45 };
        if self.setup.method == Method::Bdf {
            self.stepper = stepper(Method::Bdf, self.state.len());
            self.powers.clear();
            self.is_cold = true;
        }
        self.setup.method == Method::Bdf
    }

    fn prepare_newton(&mut self, system: &mut dyn System) -> Result<(), Failure> {
        let pattern = system.pattern(self.time(), &self.state).ok_or(Failure::NoJacobian)?;
        self.newton = Some(Newton::new(&pattern)?);
        Ok(())
    }

    fn warm_up(&mut self, system: &mut dyn System) -> Result<(), Failure> {
        self.context.allowance.noise.fill(0.0);
        self.context.allowance.between(&self.state, &self.state, 0.0);
        self.noise = Meter::new(self.state.len());
        self.outside = None;
        let mut du = vec![0.0; self.state.len()];
        Rates { system, context: &mut self.context }.evaluate(0.0, &self.state, &mut du)?;
        self.stepper.start(&self.state, &du);

        let allowance = &self.context.allowance;
        let part = ideal_factor(1.0 / allowance.relative(), self.stepper.error_order());
        self.wanted = self.wanted.min(part * allowance.time_scale(&self.state, &du)).max(self.shortest());
        self.is_cold = false;
        Ok(())
    }

    fn shortest(&self) -> f64 {
        SHORTEST_STEP * (self.setup.span[1] - self.setup.span[0])
    }

    /// Makes ever shorter attempts until one passes.
    fn search(&mut self, system: &mut dyn System, bounds: Bounds) -> Result<(), Failure> {
        if self.setup.method.is_implicit() && self.newton.is_none() {
            self.prepare_newton(system)?;
        }
        if self.is_cold {
            self.warm_up(system)?;
        }
        for failures in 0.. {
            let end = self.choose_length(bounds);
            let mut rates = Rates { system, context: &mut self.context };
            let attempt = self.stepper.attempt(&mut rates, self.newton.as_mut(), &self.state, &mut self.trial);
            let error = attempt.map(|()| self.error(system, failures));
            let mut rates = Rates { system, context: &mut self.context };
            let landed = error.and_then(|error| {
                Ok((error, if error <= 1.0 { land(&mut rates, &self.state, &mut self.trial)? } else { None }))
            });
            let (culprit, factor) = match landed {
                Ok((error, landing)) if error <= 1.0 => {
                    self.proposal = Proposal { end, error, was_retried: failures > 0, has_curve: false, landing };
                    let is_stalled = !self.is_progressing();
                    return if is_stalled { Err(self.stall(self.limiting_element())) } else { Ok(()) };
                }
                Ok((error, _)) => {
                    // The first cut is cautious. An error that persists is far from its asymptote.
                    let least = if failures < 2 { 0.1 } else { 1e-3 };
                    let factor = ideal_factor(error, self.stepper.error_order()).clamp(least, 0.9);
                    self.stepper.reject(failures + 1);
                    (self.limiting_element(), factor)
                }
                Err(Setback::Diverged(element) | Setback::Negative(element)) => (element, 0.25),
                Err(Setback::Outside(failure)) => {
                    self.outside = Some(failure);
                    (0, 0.25)
                }
            };
            self.wanted = self.trial.length * factor;
            if self.wanted < self.shortest() || !self.is_progressing() {
                return Err(self.stall(culprit));
            }
        }
        unreachable!("the attempts do not run out")
    }

    fn stall(&mut self, culprit: usize) -> Failure {
        self.is_cold = true;
        self.outside.unwrap_or(Failure::Stalled(culprit))
    }

    /// Counts an attempt. Short steps may succeed for ever on the brink of a pole or a fault, and get nowhere.
    fn is_progressing(&mut self) -> bool {
        self.checkpoint.0 += 1;
        if self.checkpoint.0 < PROGRESS.0 {
            return true;
        }
        let now = self.time();
        let (_, before) = std::mem::replace(&mut self.checkpoint, (0, now));
        let is_progressing = now - before > PROGRESS.1 * (now - self.setup.span[0]);
        self.outside = self.outside.filter(|_| !is_progressing);
        is_progressing
    }

    /// Gives the trial its length, and returns where that ends.
    fn choose_length(&mut self, bounds: Bounds) -> Clock {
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

    /// The norm of the trial's error, after so many failures in a row.
    fn error(&mut self, system: &mut dyn System, failures: u32) -> f64 {
        let error = self.norm_of_error();
        let fails = error > 1.0;
        if !self.noise.is_due(self.trial.length, if fails { failures + 1 } else { 0 }) {
            return error;
        }
        let failing = fails.then(|| self.limiting_element());
        let damp = |change: &mut [f64]| self.newton.iter().for_each(|newton| newton.damp(change));
        let attempt = Attempt { start: &self.state, trial: &self.trial, damp: &damp };
        self.noise.measure(&mut Rates { system, context: &mut self.context }, &self.setup.rounding, &attempt, failing);
        self.norm_of_error()
    }

    fn norm_of_error(&mut self) -> f64 {
        self.context.allowance.between(&self.state, &self.trial.state, self.trial.length);
        self.context.allowance.norm(&self.trial.error)
    }
}
