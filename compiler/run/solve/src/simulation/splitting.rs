//! A simulation's two parts in a split run: as the whole, whose steps the groups take, and as one of those groups.

use super::flips::{Proposed, Verdict};
use super::{Course, MOST_CUTS, News, Observer, Simulation, Unobserved};
use crate::session::Session;
use esmc_ode::{Past, Setup, Work};
use esmc_runtime::stops::just_after;
use esmc_runtime::{Error, Instance};

/// An event beyond this part of a step is approached by a step that stops short of it. A nearer one is put in the
/// middle of the next attempt.
const FAR: f64 = 0.2;
const APPROACH: f64 = 0.9;

/// Is called now and then within a split step, and may give a reason to stop.
pub type Tick<'a> = &'a mut dyn FnMut() -> Result<(), Error>;

/// Takes the steps of a split run.
pub trait Splitter {
    /// Where a step from `t` ends if nothing else ends it.
    fn next_end(&self, t: f64) -> f64;

    /// Two ends that are this near each other are one.
    fn sliver(&self) -> f64;

    /// Within a step of at most this length, the state is as good as a straight line.
    fn shortest(&self) -> f64;

    /// Takes `u` through a step, at the inputs of `leader`.
    fn advance(
        &mut self,
        leader: &Instance,
        step: SplitStep,
        u: &mut [f64],
        observer: &mut dyn Observer,
    ) -> Result<(), Error>;
}

/// One step of a split run.
#[derive(Clone, Copy)]
pub struct SplitStep {
    pub span: [f64; 2],
    /// Before this time, which is not before its end, nothing reads the state or changes an input.
    pub horizon: f64,
}

impl Simulation<'_, '_> {
    /// As [`Simulation::propose`]. A split step shows nothing of the state within it, so one that holds an event is
    /// taken again, until it ends before the event or is short enough to be cut there.
    pub(super) fn propose_split(&mut self, splitter: &mut dyn Splitter) -> Result<Option<[f64; 2]>, Error> {
        let start = self.time;
        let regular = splitter.next_end(start);
        let bounds = self.bounds(regular - start)?;
        let mut end = if bounds.end <= regular + splitter.sliver() { bounds.end } else { regular };
        let mut flip = None;
        for _ in 0..MOST_CUTS {
            let horizon = if self.firing.is_foreseeable { bounds.end } else { end };
            let leader = &self.equations.session.instance;
            self.observer.hear(News::Attempt)?;
            self.integrator.adopt(end, |u| {
                splitter.advance(leader, SplitStep { span: [start, end], horizon }, u, self.observer)?;
                self.course.setup.rounding.store(u);
                Ok::<(), Error>(())
            })?;
            let mut step =
                Proposed { integrator: &mut self.integrator, equations: &mut self.equations, window: bounds.window };
            flip = if let Verdict::Triggers(times) = self.flips.examine(&mut step)? { Some(times) } else { None };
            let length = end - start;
            let Some(event) = self.first_event(flip)?.filter(|_| length > splitter.shortest()) else { break };

            self.flips.postpone();
            let part = (event - start) / length;
            let shorter = length * if part > FAR { APPROACH * part } else { 2.0 * part };
            end = (start + shorter.max(splitter.shortest() / 2.0)).max(start.next_up());
        }
        Ok(flip)
    }

    /// When the proposed step's first event would fire, if it has one.
    fn first_event(&mut self, flip: Option<[f64; 2]>) -> Result<Option<f64>, Error> {
        let flip = flip.map(|[_, after]| after);
        if !self.firing.has_roots() {
            return Ok(flip);
        }
        let until = flip.unwrap_or(self.integrator.proposed_end());
        let root = self.firing.foresee_root(&mut self.equations.session.instance, &self.integrator.curve(), until)?;
        Ok(root.map(|root| root.bracket[1]).or(flip))
    }
}

/// The simulation of one group, which keeps its method and the length of its steps from turn to turn.
pub struct Part<'a, 'p> {
    simulation: Simulation<'a, 'p>,
    has_begun: bool,
}

impl<'a, 'p> Part<'a, 'p> {
    pub fn new(
        session: &'a mut Session<'p>,
        u: &[f64],
        course: &'a Course,
        observer: &'a mut Unobserved,
    ) -> Result<Self, Error> {
        let mut simulation = Simulation::new(session, u.to_vec(), course, observer)?;
        simulation.firing.silence();
        Ok(Part { simulation, has_begun: false })
    }

    pub fn session(&mut self) -> &mut Session<'p> {
        self.simulation.equations.session
    }

    pub fn setup(&self) -> &'a Setup {
        &self.simulation.course.setup
    }

    pub fn work(&self) -> Work {
        self.simulation.integrator.work()
    }

    /// As [`esmc_ode::Integrator::take_room_of`].
    pub fn take_room_of(&mut self, other: &mut Part) {
        self.simulation.integrator.take_room_of(&mut other.simulation.integrator);
    }

    /// Takes `u` through one turn.
    pub fn advance(
        &mut self,
        [start, end]: [f64; 2],
        u: &mut [f64],
        has_new_inputs: bool,
        tick: Tick,
    ) -> Result<(), Error> {
        let this = &mut self.simulation;
        if has_new_inputs {
            this.forget_what_inputs_decide();
        }
        if has_new_inputs || this.time != start || !self.has_begun {
            this.forcing.restart(just_after(start));
        }
        // The only group, or the first after a record of output, goes on from where it was.
        if has_new_inputs || this.time != start || this.state != u {
            this.state.copy_from_slice(u);
            this.integrator.resume_at(start, u);
        }
        self.has_begun = true;
        self.go(start, end, false, u, tick)
    }

    /// The same for a turn at any time. With a `past`, its steps are kept there.
    pub fn replay(
        &mut self,
        [start, end]: [f64; 2],
        u: &mut [f64],
        past: &mut Option<Past>,
        tick: Tick,
    ) -> Result<(), Error> {
        let this = &mut self.simulation;
        this.forget_what_inputs_decide();
        this.forcing.restart(just_after(start));
        this.state.copy_from_slice(u);
        this.integrator.start_again(start, u);
        this.paced_at = start;
        this.past = past.take();
        this.past.iter_mut().for_each(Past::clear);
        let outcome = self.go(start, end, true, u, tick);
        *past = self.simulation.past.take();
        outcome
    }

    fn go(&mut self, start: f64, end: f64, may_scout: bool, u: &mut [f64], tick: Tick) -> Result<(), Error> {
        let this = &mut self.simulation;
        this.time = start;
        this.until = end;
        while this.time < end {
            this.check_pace()?;
            if may_scout && this.integrator.wants_scout() {
                this.scout()?;
            }
            this.take_step(None)?;
            tick()?;
        }
        u.copy_from_slice(&this.state);
        Ok(())
    }
}
