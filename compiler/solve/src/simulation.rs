//! Takes a model from its start to its end: steps, events and output.
//!
//! Output at the time of an event shows the values from before it.

use crate::crossings::Crossings;
use crate::session::Session;
use esmc_ode::{Failure, Integrator, Method, Pattern, Problem, Step, Work};
use esmc_plan::Trigger;
use esmc_runtime::{Error, Events, Fired, Instance, Moment};
use std::fmt;

/// By default no step is longer than this part of the run.
const LONGEST_STEP: f64 = 0.01;
/// An event that fires twice within this part of the time is taken to fire without end.
const ACCUMULATION: f64 = 1e-11;

/// Takes the output of a simulation.
pub trait Sink {
    /// The next time that it wants, or infinity.
    fn next_time(&self) -> f64;

    /// Takes the state at that time, or gives a reason to stop.
    fn record(&mut self, instance: &mut Instance, t: f64, u: &[f64]) -> Result<(), String>;

    /// Hears how far the simulation is, and may give a reason to stop.
    fn progress(&mut self, _t: f64) -> Result<(), String> {
        Ok(())
    }
}

/// How to integrate, with every choice made.
#[derive(Clone)]
pub struct Course {
    pub span: [f64; 2],
    pub method: Method,
    pub reltol: f64,
    /// One for each element of the state.
    pub abstol: Vec<f64>,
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
    /// Why it ended early, if it did.
    pub stop: Option<Stop>,
}

pub fn simulate(session: &mut Session, mut u: Vec<f64>, course: &Course, sink: &mut dyn Sink) -> Outcome {
    let mut integrator = Integrator::new(course.method, course.reltol, course.abstol.clone(), course.max_steps);
    let mut t = course.span[0];
    let (result, firings) = match Simulation::new(session, course, sink) {
        Ok(mut simulation) => (simulation.run(&mut integrator, &mut t, &mut u), simulation.firings),
        Err(error) => (Err(error.to_string()), 0),
    };
    Outcome { work: integrator.work(), firings, stop: result.err().map(|reason| Stop { time: t, reason }) }
}

struct Simulation<'a, 'p> {
    session: &'a mut Session<'p>,
    course: &'a Course,
    sink: &'a mut dyn Sink,
    events: Events,
    crossings: Crossings,
    /// For each root function, its event and when it last crossed.
    roots: Vec<(usize, f64)>,
    /// The time and the state to go on from.
    time: f64,
    state: Vec<f64>,
    /// The next time that an event needs a step to end at.
    event_stop: f64,
    /// Why the last step ended the segment: an event, or a reason to stop.
    interruption: Option<Result<(), String>>,
    /// The first fault in a trial since the last step.
    fault: Option<Error>,
    firings: u64,
}

impl<'a, 'p> Simulation<'a, 'p> {
    fn new(session: &'a mut Session<'p>, course: &'a Course, sink: &'a mut dyn Sink) -> Result<Self, Error> {
        let events = Events::new(&session.instance)?;
        let roots: Vec<_> = events.root_events(&session.instance).map(|event| (event, f64::NEG_INFINITY)).collect();
        Ok(Simulation {
            crossings: Crossings::new(roots.len()),
            time: course.span[0],
            state: Vec::new(),
            event_stop: f64::INFINITY,
            interruption: None,
            fault: None,
            firings: 0,
            session,
            course,
            sink,
            events,
            roots,
        })
    }

    fn run(&mut self, integrator: &mut Integrator, t: &mut f64, u: &mut [f64]) -> Result<(), String> {
        let end = self.course.span[1];
        self.state = u.to_vec();
        self.output(*t, &mut |_, to| to.copy_from_slice(u))?;
        if *t < end {
            if let Some(element) = u.iter().position(|value| value.is_nan()) {
                return Err(format!("`{}` has no initial value", self.session.element_name(element)));
            }
            self.fire(Moment::Start).and_then(|_| self.look_ahead(true)).map_err(|error| error.to_string())?;
        }
        while *t < end {
            u.copy_from_slice(&self.state);
            let advanced = if u.is_empty() { self.advance_time(t) } else { integrator.advance(self, t, u, end) };
            advanced.map_err(|failure| self.explain(failure))?;
            if let Some(interruption) = self.interruption.take() {
                *t = self.time;
                interruption?;
                if self.session.inputs_change() {
                    integrator.forget_pattern();
                }
            }
        }
        Ok(())
    }

    /// Takes a step of a model that has no state.
    fn advance_time(&mut self, t: &mut f64) -> Result<(), Failure> {
        let start = std::mem::replace(t, self.next_stop(*t).min(self.course.span[1]));
        self.accept(&mut Step { start, end: *t, state: &[], interpolate: &mut |_, _| {} });
        Ok(())
    }

    /// Gives the sink its times up to `until`, and those that only rounding puts later.
    fn output(&mut self, until: f64, interpolate: &mut dyn FnMut(f64, &mut [f64])) -> Result<(), String> {
        while self.sink.next_time() <= until + 4.0 * f64::EPSILON * until.abs() {
            let t = self.sink.next_time();
            interpolate(t.min(until), &mut self.state);
            self.sink.record(&mut self.session.instance, t, &self.state)?;
        }
        Ok(())
    }

    /// Returns whether the integrator must start again.
    fn take_step(&mut self, step: &mut Step<'_>) -> Result<bool, String> {
        let Simulation { events, crossings, session, state, .. } = self;
        let mut roots = |t: f64, values: &mut [f64]| {
            (step.interpolate)(t, state);
            events.roots(&mut session.instance, t, state, values)
        };
        let root = crossings.search(step.start, step.end, &mut roots).map_err(|error| error.to_string())?;
        self.time = root.as_ref().map_or(step.end, |root| root.bracket[usize::from(self.lands_right(&root.signs))]);
        self.output(self.time, step.interpolate)?;
        self.sink.progress(self.time)?;
        if root.is_none() && self.session.instance.interface().events.is_empty() {
            return Ok(false);
        }
        (step.interpolate)(self.time, &mut self.state);
        if let Some(root) = &root {
            self.check_accumulation(&root.signs)?;
        }
        let ended = self.time == step.end;
        self.fire_all(root.as_ref().map(|root| &root.signs[..]), ended).map_err(|error| error.to_string())
    }

    fn fire_all(&mut self, signs: Option<&[i32]>, step_ended: bool) -> Result<bool, Error> {
        let mut restart = signs.is_some();
        if let Some(signs) = signs {
            self.fire(Moment::Root(signs))?;
        }
        if step_ended {
            restart |= self.fire(Moment::Step)?;
        }
        self.look_ahead(restart)?;
        Ok(restart)
    }

    /// Returns whether anything has changed.
    fn fire(&mut self, moment: Moment<'_>) -> Result<bool, Error> {
        let fired = self.events.fire(&mut self.session.instance, self.time, &mut self.state, moment)?;
        self.firings += fired.iter().filter(|&&fired| fired != Fired::No).count() as u64;
        Ok(fired.contains(&Fired::Changed))
    }

    fn look_ahead(&mut self, restart: bool) -> Result<(), Error> {
        let Simulation { events, crossings, session, state, time, .. } = self;
        if restart {
            crossings.restart(*time, &mut |t, values| events.roots(&mut session.instance, t, state, values))?;
        }
        self.event_stop = events.next_stop(&mut session.instance, *time, state)?;
        Ok(())
    }

    fn lands_right(&self, signs: &[i32]) -> bool {
        let events = &self.session.instance.interface().events;
        let right = |event: usize| matches!(events[event].trigger, Trigger::Crossing { right_of_root: true, .. });
        self.roots.iter().zip(signs).any(|(&(event, _), &sign)| sign != 0 && right(event))
    }

    fn check_accumulation(&mut self, signs: &[i32]) -> Result<(), String> {
        let [start, end] = self.course.span;
        let least = (ACCUMULATION * (end - start)).max(1024.0 * f64::EPSILON * self.time.abs());
        for ((event, last), _) in self.roots.iter_mut().zip(signs).filter(|(_, sign)| **sign != 0) {
            if self.time - std::mem::replace(last, self.time) < least {
                let name = &self.session.instance.interface().events[*event].name;
                return Err(format!("the event `{name}` fires ever faster, and time cannot pass it"));
            }
        }
        Ok(())
    }

    fn explain(&mut self, failure: Failure) -> String {
        let (name, refusal) = (|element| self.session.element_name(element), self.session.no_jacobian());
        let reason = match failure {
            Failure::Undefined => return self.fault.as_ref().map(Error::to_string).unwrap_or_default(),
            Failure::NotFinite(element) => return format!("`{}` or its derivative is not finite", name(element)),
            Failure::Stalled(element) => format!("no step is short enough to follow `{}`", name(element)),
            Failure::TooManySteps(element) => {
                format!("{} steps were not enough; `{}` changes fastest", self.course.max_steps, name(element))
            }
            Failure::NoJacobian => "an implicit method needs the Jacobian".to_owned(),
        };
        refusal.map_or(reason.clone(), |refusal| format!("{reason}, and there is no Jacobian: {refusal}"))
    }
}

impl Problem for Simulation<'_, '_> {
    fn rhs(&mut self, t: f64, u: &[f64], du: &mut [f64]) -> bool {
        let Err(error) = self.session.instance.rhs(t, u, du) else { return true };
        self.fault.get_or_insert(error);
        false
    }

    fn pattern(&mut self) -> Option<Pattern> {
        self.session.pattern(self.time, &self.state)
    }

    fn jacobian(&mut self, t: f64, u: &[f64], values: &mut [f64]) -> bool {
        self.session.jacobian(t, u, values)
    }

    fn next_stop(&mut self, t: f64) -> f64 {
        let Course { span: [start, end], max_step, stop_for_output, .. } = *self.course;
        let needed = self.event_stop.min(if stop_for_output { self.sink.next_time() } else { end }).min(end);
        let longest = max_step.unwrap_or(LONGEST_STEP * (end - start));
        // Going a little further spares a sliver of a step.
        if needed - t <= 1.001 * longest { needed } else { (t + longest).max(t.next_up()) }
    }

    fn accept(&mut self, step: &mut Step<'_>) -> bool {
        self.fault = None;
        self.interruption = self.take_step(step).map(|restart| restart.then_some(())).transpose();
        self.interruption.is_none()
    }
}
