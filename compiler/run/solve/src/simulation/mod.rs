//! Takes a model from its start to its end: steps, events and output.
//!
//! Each step is bounded by the `forcing` ahead, proposed by the integrator, searched for `flips` of switches that follow
//! the state and for `crossings` of events, and only then kept. Output at the time of an event shows the values from
//! before it. The `records` of data take effect before both.

mod crossings;
mod equations;
mod firing;
mod flips;
mod forcing;
mod observer;
mod records;
pub mod rounding;
mod sites;
mod splitting;

pub use forcing::Forcing;
pub use observer::{News, Observer, Piece, Turn, Unobserved};
pub use splitting::{Part, SplitStep, Splitter, Tick};

use crate::program::Program;
use crate::session::Session;
use equations::Equations;
use esmc_ode::{Bounds, Failure, Integrator, Past, Setup, Work};
use esmc_runtime::stops::just_after;
use esmc_runtime::{Error, Moment};
use firing::Firing;
use flips::{Flips, Proposed, Verdict};
use forcing::HARMLESS;
use std::fmt;

/// By default no step is longer than this part of the run.
pub const LONGEST_STEP: f64 = 0.01;
/// A scout takes steps of up to this part of the run.
const SCOUT_REACH: f64 = 0.125;
/// Rounding may keep a moving state equal to a number for this part of the run.
const ONE_MEETING_IN_BINARY64: f64 = 1e-11;
const ONE_MEETING_IN_BINARY32: f64 = 1e-6;
/// A step that has been cut this often for its flips is as good as floats allow.
const MOST_CUTS: u32 = 40;
/// After each so many steps, a run counts on going on for up to this many times as long.
const FORESIGHT_STEPS: u64 = 16;
const MOST_FORESIGHT: f64 = 8.0;
/// The pace is measured over this many steps.
const PACE_STEPS: u64 = 100;
/// A run that has this many steps ahead of it at that pace is checked for a switch that traps it.
const TOO_MANY_STEPS: f64 = 2e5;
/// The checks in a row that show that the solution will not leave the switch.
const TRAP_EVIDENCE: u32 = 10;
/// A rule limits the steps if it has caused this many stops, and at least one in each so many steps.
const STAIRCASE_STOPS: u64 = 2000;
const STAIRCASE_STEPS_PER_STOP: u64 = 100;

/// How to integrate, with every choice made.
#[derive(Clone)]
pub struct Course {
    pub setup: Setup,
    pub max_step: Option<f64>,
    pub max_steps: u64,
    /// Whether steps end at the times of output, which is more exact than interpolating.
    pub stop_for_output: bool,
}

/// Why a simulation ended early.
#[derive(Clone, Debug, PartialEq)]
pub struct Stop {
    /// The last time with a good state.
    pub time: f64,
    /// What happened, and in which variable.
    pub reason: String,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "stopped at t = {:?}: {}", self.time, self.reason)
    }
}

/// What a simulation did.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The integrator's work.
    pub work: Work,
    /// How many times an event or an update fired.
    pub firings: u64,
    /// Which rule's jumps have limited the steps, if any rule's have.
    pub staircase: Option<String>,
    /// Why it ended early, if it did.
    pub stop: Option<Stop>,
}

/// How many times the work up to `t` a run may count on doing after it.
pub fn work_ahead([start, end]: [f64; 2], t: f64) -> f64 {
    // The first steps may take far more work than the rest.
    ((end - t) / (t - start)).min(MOST_FORESIGHT)
}

pub fn simulate(session: &mut Session, u: Vec<f64>, course: &Course, observer: &mut dyn Observer) -> Outcome {
    simulate_by(None, session, u, course, observer)
}

/// As [`simulate`]. If there is a splitter, that takes the steps.
pub fn simulate_by(
    splitter: Option<&mut dyn Splitter>,
    session: &mut Session,
    mut u: Vec<f64>,
    course: &Course,
    observer: &mut dyn Observer,
) -> Outcome {
    course.setup.rounding.store(&mut u);
    let stop = |time, error: Error| Stop { time, reason: error.to_string() };
    let mut simulation = match Simulation::new(session, u, course, observer) {
        Ok(simulation) => simulation,
        Err(error) => return Outcome { stop: Some(stop(course.setup.span[0], error)), ..Outcome::default() },
    };
    let result = simulation.run(splitter);
    Outcome {
        work: simulation.integrator.work(),
        firings: simulation.firing.count,
        staircase: simulation.staircase(),
        stop: result.err().map(|error| stop(simulation.time, error)),
    }
}

struct Simulation<'a, 'p> {
    program: &'p Program,
    course: &'a Course,
    observer: &'a mut dyn Observer,
    equations: Equations<'a, 'p>,
    integrator: Integrator,
    forcing: Forcing<'p>,
    flips: Flips<'p>,
    firing: Firing,
    /// The time that has been reached, and the state there.
    time: f64,
    state: Vec<f64>,
    /// The time that no step may pass: the end, or for a group of a split run, that of its turn.
    until: f64,
    /// The time at which the pace was last measured.
    paced_at: f64,
    /// How many of the latest checks have found a trap.
    trap_evidence: u32,
    /// The times that the model may be shown in the step that was proposed last.
    window: [f64; 2],
    /// The steps, if they are being kept for an adjoint.
    past: Option<Past>,
}

impl<'a, 'p> Simulation<'a, 'p> {
    fn new(
        session: &'a mut Session<'p>,
        u: Vec<f64>,
        course: &'a Course,
        observer: &'a mut dyn Observer,
    ) -> Result<Self, Error> {
        let program = session.program();
        let Setup { span, ref tolerances, .. } = course.setup;
        Ok(Simulation {
            integrator: Integrator::with_team(course.setup.clone(), &u, session.crew.team()),
            forcing: Forcing::new(&session.instance, &program.switches.signals, span, tolerances.relative),
            flips: Flips::new(&program.switches.switches, u.len()),
            firing: Firing::new(&session.instance)?,
            equations: Equations::new(session, span[1] - span[0])?,
            time: span[0],
            state: u,
            until: span[1],
            paced_at: span[0],
            trap_evidence: 0,
            window: span,
            past: None,
            program,
            course,
            observer,
        })
    }

    fn run(&mut self, mut splitter: Option<&mut dyn Splitter>) -> Result<(), Error> {
        let end = self.course.setup.span[1];
        self.output_here()?;
        if self.time < end {
            if let Some(element) = self.state.iter().position(|value| value.is_nan()) {
                let error = Error::Invalid(format!("`{}` has no initial value", self.element_name(element)));
                return Err(self.blame_data(error));
            }
            self.fire(Moment::Start)?;
            self.restart(just_after(self.time))?;
        }
        while self.time < end {
            self.check_pace()?;
            if self.integrator.wants_scout() && self.firing.is_foreseeable {
                self.scout()?;
            }
            self.take_step(splitter.as_deref_mut())?;
            self.foresee_work();
            self.observer.progress(self.time).map_err(Error::Invalid)?;
        }
        Ok(())
    }

    /// Tells the code how much more it will run, so that a long run gets the best at once.
    fn foresee_work(&self) {
        let steps = self.integrator.work().steps();
        if steps.is_multiple_of(FORESIGHT_STEPS) {
            let ahead = work_ahead(self.course.setup.span, self.time);
            self.program.executables().iter().for_each(|code| code.foresee(ahead));
        }
    }

    fn scout(&mut self) -> Result<(), Error> {
        let [start, end] = self.course.setup.span;
        let bounds =
            self.forcing.bounds(&mut self.equations.session.instance, self.time, SCOUT_REACH * (end - start))?;
        let end = bounds.end.min(self.firing.next_stop).min(self.until);
        let bounds = self.within_records(Bounds { end, ..bounds });
        self.integrator.scout(&mut self.equations, bounds);
        Ok(())
    }

    fn take_step(&mut self, splitter: Option<&mut (dyn Splitter + '_)>) -> Result<(), Error> {
        // Find how far the proposed step holds: to its end, to a flip of a condition, or to a root before that.
        let is_split = splitter.is_some();
        let flip = match splitter {
            Some(splitter) => self.propose_split(splitter).map_err(|error| self.blame_data(error))?,
            None => self.propose()?,
        };
        let step_end = self.integrator.proposed_end();
        let until = flip.map_or(step_end, |[_, after]| after);
        let instance = &mut self.equations.session.instance;
        let root = match self.firing.has_roots() {
            true => self.firing.first_root(instance, &self.integrator.curve(), until)?,
            false => None,
        };
        let reached = root.as_ref().map_or(until, |root| self.firing.landing(instance, root));
        self.output_before(reached)?;
        if let Some(past) = &mut self.past {
            past.push(&self.integrator.curve(), reached, self.window);
        }

        if flip.is_some() && reached < until {
            self.flips.postpone();
        }
        let flip = flip.filter(|_| reached == until);

        // A step that an event cuts short counts too, but the integrator goes on from the event.
        let is_cut = root.is_some() || flip.is_some();
        if is_cut {
            let curve = self.integrator.curve();
            curve.state(curve.part(reached), &mut self.state);
            self.course.setup.rounding.store(&mut self.state);
        }
        self.integrator.keep();
        if !is_cut {
            self.state.copy_from_slice(self.integrator.state());
        }
        if std::mem::replace(&mut self.time, reached) == reached && !is_cut {
            return Ok(());
        }
        self.observer.hear(News::Reached(reached, &self.state))?;
        self.take_records(is_split)?;
        self.output_here()?;

        // Fire what is due there, and go on from what that leaves.
        if let Some(root) = &root {
            let [start, end] = self.course.setup.span;
            self.firing.check_accumulation(&self.equations.session.instance, root, reached, end - start)?;
            self.fire(Moment::Root(&root.signs))?;
        }
        let has_changed = match flip {
            Some([before, _]) => {
                let bounds = [self.flips.low.clone(), self.flips.high.clone()];
                let Setup { span: [start, end], rounding, .. } = &self.course.setup;
                let meeting =
                    if rounding.computes_in_single { ONE_MEETING_IN_BINARY32 } else { ONE_MEETING_IN_BINARY64 };
                let once_until = reached + meeting * (end - start);
                self.fire(Moment::Flip { before, bounds: [&bounds[0], &bounds[1]], once_until })?
            }
            None if reached == step_end => self.fire(Moment::Step)?,
            // The conditions have not been tested at this instant, so a stop within it is still to come.
            None => return self.restart(reached),
        };
        if has_changed || is_cut { self.restart(just_after(reached)) } else { self.go_on() }
    }

    /// Has the integrator propose a step that no switch spoils. Gives the times between which an event's
    /// condition may change, if there are any.
    fn propose(&mut self) -> Result<Option<[f64; 2]>, Error> {
        let [start, end] = self.course.setup.span;
        let longest = self.course.max_step.unwrap_or(LONGEST_STEP * (end - start));
        let mut bounds = self.bounds(self.integrator.wanted_length().min(longest))?;
        self.window = bounds.window;
        for _ in 0..MOST_CUTS {
            if let Err(failure) = self.integrator.propose(&mut self.equations, bounds) {
                let error = self.explain(failure);
                return Err(self.blame_data(error));
            }
            let mut step =
                Proposed { integrator: &mut self.integrator, equations: &mut self.equations, window: bounds.window };
            match self.flips.examine(&mut step)? {
                Verdict::Sound => break,
                Verdict::TooLong(length) => bounds.longest = length,
                Verdict::Triggers(times) => return Ok(Some(times)),
            }
        }
        Ok(None)
    }

    /// What limits a step that would have this length.
    fn bounds(&mut self, length: f64) -> Result<Bounds, Error> {
        let bounds = self.forcing.bounds(&mut self.equations.session.instance, self.time, length)?;
        let output = if self.course.stop_for_output { self.observer.next_time() } else { self.until };
        let end = bounds.end.min(self.firing.next_stop).min(output).min(self.until);
        // A turn may end where the data change, and its own instance does not know of that.
        let [earliest, latest] = bounds.window;
        let is_turn = self.until < self.course.setup.span[1];
        let window = [earliest, if is_turn { latest.min(self.until.next_down()).max(earliest) } else { latest }];
        Ok(self.within_records(Bounds { end, window, ..bounds }))
    }

    /// Returns whether anything has changed.
    fn fire(&mut self, moment: Moment<'_>) -> Result<bool, Error> {
        let instance = &mut self.equations.session.instance;
        self.observer.hear(News::Due(instance, self.time, &self.state))?;
        let has_changed = self.firing.fire(instance, self.time, &mut self.state, moment)?;
        self.observer.hear(News::Fired(instance, &self.firing.last))?;
        if has_changed && self.equations.session.inputs_change() {
            self.integrator.forget_pattern();
        }
        Ok(has_changed)
    }

    /// Goes on from a new state or new inputs, and looks for stops from a time.
    fn restart(&mut self, from: f64) -> Result<(), Error> {
        self.integrator.move_to(self.time, &self.state);
        self.forcing.restart(from);
        self.firing.look_ahead(&mut self.equations.session.instance, self.time, &self.state, true)
    }

    /// Goes on from the end of a step. Only a jump that matters costs the method its past.
    fn go_on(&mut self) -> Result<(), Error> {
        if let Some(stop) = self.forcing.pass(self.time).filter(|stop| stop.may_jump()) {
            let cost = self.integrator.jump(&mut self.equations, stop.sides).size;
            let costly = self.integrator.wanted_length() / cost;
            // A jump that leaves the rates as they are may still change their derivatives.
            if self.past.is_none() {
                self.forcing.learn(&mut self.equations.session.instance, &stop, costly)?;
            }
            if cost > HARMLESS {
                self.integrator.forget_past();
            }
        }
        self.firing.look_ahead(&mut self.equations.session.instance, self.time, &self.state, false)
    }

    /// Gives the observer its times within the proposed step, before `until`.
    fn output_before(&mut self, until: f64) -> Result<(), Error> {
        while self.observer.next_time() < until {
            let t = self.observer.next_time();
            let curve = self.integrator.curve();
            curve.state(curve.part(t), &mut self.state);
            self.course.setup.rounding.store(&mut self.state);
            self.observer.observe(&mut self.equations.session.instance, t, &self.state).map_err(Error::Invalid)?;
        }
        Ok(())
    }

    /// Gives the observer the present time, and those that only rounding puts later.
    fn output_here(&mut self) -> Result<(), Error> {
        while self.observer.next_time() <= self.time + 4.0 * f64::EPSILON * self.time.abs() {
            let t = self.observer.next_time();
            self.observer.observe(&mut self.equations.session.instance, t, &self.state).map_err(Error::Invalid)?;
        }
        Ok(())
    }

    /// Ends a run that is out of steps, or that a switch holds to steps too short to finish with.
    fn check_pace(&mut self) -> Result<(), Error> {
        let steps = self.integrator.work().steps();
        if steps >= self.course.max_steps {
            let limit = self
                .staircase()
                .unwrap_or_else(|| format!("`{}` limits them", self.element_name(self.integrator.limiting_element())));
            return Err(Error::Invalid(format!("{steps} steps were not enough; {limit}")));
        }
        if steps == 0 || !steps.is_multiple_of(PACE_STEPS) {
            return Ok(());
        }
        let steps_ahead = PACE_STEPS as f64 * (self.course.setup.span[1] - self.time) / (self.time - self.paced_at);
        self.paced_at = self.time;
        let trap = if steps_ahead > TOO_MANY_STEPS { self.trap() } else { None };
        // A check may miss, so one that finds nothing only weakens the evidence.
        self.trap_evidence = if trap.is_some() { self.trap_evidence + 1 } else { self.trap_evidence / 2 };
        trap.filter(|_| self.trap_evidence >= TRAP_EVIDENCE).map_or(Ok(()), Err)
    }

    /// Names the switch that the solution is trapped at, if it is.
    fn trap(&mut self) -> Option<Error> {
        if self.program.switches.switches.is_empty() || !self.integrator.is_trapped(&mut self.equations) {
            return None;
        }
        let rule = self.program.describe_rule(self.flips.undecided(&self.equations)?.rule.index());
        let why = "each side of it drives the solution to the other; give it a narrow ramp, or hysteresis by events";
        Some(Error::Invalid(format!("a switch in {rule} chatters: {why}")))
    }

    fn staircase(&self) -> Option<String> {
        let (&rule, &stops) = self.forcing.jumps_by_rule.iter().max_by_key(|&(&rule, &stops)| (stops, rule))?;
        let limits = stops >= STAIRCASE_STOPS.min(self.course.max_steps / STAIRCASE_STEPS_PER_STOP)
            && stops * STAIRCASE_STEPS_PER_STOP >= self.integrator.work().steps();
        limits
            .then(|| format!("{} has switched {stops} times, which limits the steps", self.program.describe_rule(rule)))
    }

    fn element_name(&self, element: usize) -> String {
        self.equations.session.element_name(element)
    }

    fn explain(&mut self, failure: Failure) -> Error {
        let reason = match failure {
            Failure::Undefined => return self.equations.fault.take().unwrap_or(Error::Bug("a fault was lost".into())),
            Failure::NotFinite(element) => {
                return Error::Invalid(format!("`{}` or its derivative is not finite", self.element_name(element)));
            }
            Failure::NoMemory => return Error::Exhausted("there is no memory for the factors of the Jacobian".into()),
            Failure::Stalled(_) if let Some(trap) = self.trap() => return trap,
            Failure::Stalled(element) => format!("no step is short enough to follow `{}`", self.element_name(element)),
            Failure::NoJacobian => "an implicit method needs the Jacobian".to_owned(),
        };
        let refusal = self.equations.session.no_jacobian();
        Error::Invalid(
            refusal.map_or(reason.clone(), |refusal| format!("{reason}, and there is no Jacobian: {refusal}")),
        )
    }
}
