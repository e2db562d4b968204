//! The state of an integration, and how it moves on when a step is kept.
//!
//! [`search`] finds a step, [`light`] may find a cheaper one, [`examine`] lets the caller look into it, and [`scout`]
//! runs ahead.

mod examine;
mod light;
mod scout;
mod search;

pub use examine::Miss;

use crate::bdf::Bdf;
use crate::domain::Domain;
use crate::growth::GrowthWatch;
use crate::landing::Landing;
use crate::newton::Newton;
use crate::noise::Meter;
use crate::progress::Progress;
use crate::rates::{Clock, Context};
use crate::runge_kutta::RungeKutta;
use crate::stepper::Stepper;
use crate::stiffness::StiffnessWatch;
use crate::team::Team;
use crate::tolerance::Allowance;
use crate::trial::Trial;
use crate::{Method, Setup, Work, tableau};

/// The first step is at most this part of the run.
const FIRST_STEP: f64 = 1e-4;
/// A step that is cut to less than this part of its length leaves a past that the next cannot build on.
const SLIVER: f64 = 1e-3;

/// Integrates one system. A step is first [proposed](Self::propose), and counts once it is [kept](Self::keep).
pub struct Integrator {
    /// Its method changes once [`Method::Auto`] has made its choice.
    setup: Setup,
    context: Context,
    state: Vec<f64>,

    stepper: Box<dyn Stepper>,
    /// For an implicit method, once it has asked for the pattern.
    newton: Option<Newton>,
    /// Whether the stepper is one that the system has compiled, for its present inputs.
    is_compiled: bool,
    /// Whether the stepper must start again.
    is_cold: bool,
    /// Whether it may do so with the length that it had.
    is_resuming: bool,
    /// The turns until the lighter method is tried again.
    light_pause: u32,
    /// The length that the tolerances ask for.
    wanted: f64,

    /// The last attempt.
    trial: Trial,
    proposal: Proposal,
    /// The curve of the proposal, if `proposal.has_curve`.
    powers: Vec<Vec<f64>>,

    stiffness: StiffnessWatch,
    noise: Meter,
    progress: Progress,
    growth: GrowthWatch,
    /// Growth before this time has been foreseen, and calls for no further scout.
    scouted_until: f64,
}

/// What goes with the trial that has passed.
struct Proposal {
    end: Clock,
    /// The norm of its error.
    error: f64,
    /// Whether a longer attempt failed first.
    was_retried: bool,
    has_curve: bool,
    landing: Option<Landing>,
    /// Whether it is the lighter method's, which says nothing about the length of the usual one's steps.
    is_light: bool,
    /// Whether the caller has taken the step by means of its own.
    is_adopted: bool,
}

impl Proposal {
    fn new(end: Clock) -> Self {
        Proposal {
            end,
            error: 0.0,
            was_retried: false,
            has_curve: false,
            landing: None,
            is_light: false,
            is_adopted: false,
        }
    }
}

fn stepper(method: Method, size: usize, team: &Team) -> Box<dyn Stepper> {
    let team = team.clone();
    match method {
        // A Rosenbrock method takes this one's place before the first attempt, when the system is at hand.
        Method::Auto | Method::Tsit45 | Method::Rosenbrock => Box::new(RungeKutta::new(tableau::TSIT45, size, team)),
        Method::Esdirk34 => Box::new(RungeKutta::new(tableau::ESDIRK34, size, team)),
        Method::TrBdf2 => Box::new(RungeKutta::new(tableau::TR_BDF2, size, team)),
        Method::Bdf => Box::new(Bdf::new(size, team)),
    }
}

impl Integrator {
    /// Starts from the state `u`, which may be empty.
    pub fn new(setup: Setup, u: &[f64]) -> Self {
        Integrator::with_team(setup, u, Team::default())
    }

    /// The same, with others to share the arithmetic.
    pub fn with_team(setup: Setup, u: &[f64], team: Team) -> Self {
        let [start, _] = setup.span;
        let context = Context {
            clock: Clock::at(start),
            window: setup.span,
            allowance: Allowance::new(setup.tolerances.clone(), u, team.clone()),
            domain: Domain::new(u, team.clone()),
            work: Work::default(),
            team,
        };
        Integrator {
            state: u.to_vec(),
            stepper: stepper(setup.method, u.len(), &context.team),
            newton: None,
            is_compiled: false,
            stiffness: StiffnessWatch::default(),
            is_cold: true,
            is_resuming: false,
            light_pause: 0,
            wanted: FIRST_STEP * setup.duration(),
            trial: Trial { length: 0.0, state: u.to_vec(), error: vec![0.0; u.len()] },
            proposal: Proposal::new(context.clock),
            powers: Vec::new(),
            noise: Meter::new(u.len()),
            growth: GrowthWatch::default(),
            scouted_until: start,
            progress: Progress::new(start),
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

    /// The same where the equations go on as they were, as in a group's next turn. A method that builds on no earlier
    /// steps then starts with the length that it had.
    pub fn resume_at(&mut self, t: f64, u: &[f64]) {
        self.move_to(t, u);
        self.is_resuming = self.work().steps() > 0 && !self.stepper.has_memory();
    }

    /// The same at any time, with nothing kept of the sizes that the elements have had.
    pub fn start_again(&mut self, t: f64, u: &[f64]) {
        self.context.allowance = Allowance::new(self.setup.tolerances.clone(), u, self.context.team.clone());
        self.growth = GrowthWatch::default();
        self.scouted_until = t;
        self.progress = Progress::new(t);
        self.resume_at(t, u);
    }

    /// Exchanges its room for stages with another's, which was used last and so is still in the cache. It does nothing
    /// unless both are explicit and of one size, and it changes no step.
    pub fn take_room_of(&mut self, other: &mut Integrator) {
        let is_explicit = |one: &Integrator| !one.setup.method.is_implicit();
        if is_explicit(self) && is_explicit(other) && self.state.len() == other.state.len() {
            std::mem::swap(&mut self.stepper, &mut other.stepper);
            std::mem::swap(&mut self.trial, &mut other.trial);
            for one in [self, other] {
                one.is_resuming |= !std::mem::replace(&mut one.is_cold, true);
            }
        }
    }

    /// Whether its steps build on earlier ones.
    pub fn has_memory(&self) -> bool {
        self.stepper.has_memory()
    }

    /// Builds nothing on the steps so far, since the rates have jumped.
    pub fn forget_past(&mut self) {
        self.is_cold = true;
    }

    /// Asks for the pattern of the Jacobian again, when it is next needed.
    pub fn forget_pattern(&mut self) {
        self.newton = None;
        self.is_compiled = false;
    }

    /// Proposes a step to `end` that the caller takes by means of its own, from the state that `take` is given. Nothing
    /// judges it, and its curve is a straight line.
    pub fn adopt<E>(&mut self, end: f64, take: impl FnOnce(&mut [f64]) -> Result<(), E>) -> Result<(), E> {
        self.trial.state.copy_from_slice(&self.state);
        take(&mut self.trial.state)?;
        self.trial.length = self.context.clock.until(end);
        self.proposal = Proposal { is_adopted: true, ..Proposal::new(Clock::at(end)) };
        Ok(())
    }

    /// Moves to the end of the proposed step.
    pub fn keep(&mut self) {
        if self.proposal.is_adopted {
            self.forget_past();
        } else {
            self.tell_stepper();
        }
        std::mem::swap(&mut self.state, &mut self.trial.state);
        self.context.clock = self.proposal.end;
        self.count_step();
    }

    /// Lets the method learn from its step, which is being kept.
    fn tell_stepper(&mut self) {
        if self.setup.method == Method::Auto {
            self.stiffness.count(|| self.stepper.stiffness(&self.context.allowance, &self.trial));
        }
        let factor = self.stepper.keep(&self.context.allowance, &self.state, &self.trial, self.proposal.error);
        self.setup.rounding.store(&mut self.trial.state);
        self.stepper.correct(self.proposal.landing.as_ref());
        if !self.proposal.is_light {
            self.plan_next_length(factor);
        }
    }

    /// Sets the wanted length, given the factor that the method asks for after the trial.
    fn plan_next_length(&mut self, factor: f64) {
        let next = self.trial.length * if self.proposal.was_retried { factor.min(1.0) } else { factor };
        let was_cut = self.trial.length < self.wanted;
        if !self.stepper.has_memory() {
            // A step that was cut short says little about a whole one.
            self.wanted = if was_cut && factor >= 1.0 { self.wanted.max(next) } else { next };
        } else if self.trial.length < SLIVER * self.wanted {
            self.is_cold = true;
        } else {
            self.wanted = next;
        }
        self.wanted = self.wanted.min(self.setup.duration());
    }

    /// Tells all that watch the run of the step that has just been kept.
    fn count_step(&mut self) {
        let has_grown = self.context.allowance.reach(&self.state);
        self.growth.count(has_grown && self.time() >= self.scouted_until);
        self.noise.count_step();
        if self.setup.method.is_implicit() {
            self.context.work.implicit_steps += 1;
        } else {
            self.context.work.explicit_steps += 1;
        }
    }
}
