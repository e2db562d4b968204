//! A simulation's events: where they fall within a step, and firing them.

use super::crossings::{Crossings, Root, Roots};
use esmc_ode::Curve;
use esmc_plan::{Call, Trigger};
use esmc_runtime::{Buffer, BufferMut, Error, Events, Fired, Instance, Moment};

/// An event that fires twice within this part of the run is taken to fire without end.
const ACCUMULATION: f64 = 1e-11;

pub struct Firing {
    events: Events,
    crossings: Crossings,
    /// For each root function, its event and when it last crossed.
    roots: Vec<(usize, f64)>,
    /// The next time that an event needs a step to end at.
    pub next_stop: f64,
    /// How many times an event has fired.
    pub count: u64,
    /// Whether every event's time is known ahead.
    pub is_foreseeable: bool,
    /// The positions of those that fired at the last moment.
    pub last: Vec<usize>,
    is_silent: bool,
}

impl Firing {
    pub fn new(instance: &Instance) -> Result<Self, Error> {
        let events = Events::new(instance)?;
        let roots: Vec<_> = events.root_events(instance).map(|event| (event, f64::NEG_INFINITY)).collect();
        let is_foreseeable =
            instance.interface().events.iter().all(|event| matches!(event.trigger, Trigger::Schedule(_)));
        let crossings = Crossings::new(roots.len());
        let last = Vec::new();
        Ok(Firing {
            next_stop: f64::INFINITY,
            count: 0,
            is_silent: false,
            is_foreseeable,
            last,
            crossings,
            events,
            roots,
        })
    }

    /// From here on nothing fires, as in a stretch between two events.
    pub fn silence(&mut self) {
        self.is_silent = true;
        self.roots.clear();
    }

    pub fn has_roots(&self) -> bool {
        !self.roots.is_empty()
    }

    /// The first crossing of a step, up to a time within it.
    pub fn first_root(&mut self, instance: &mut Instance, curve: &Curve, until: f64) -> Result<Option<Root>, Error> {
        self.crossings.search([curve.time(0.0), until], &mut AlongCurve::new(&self.events, instance, curve))
    }

    /// The same, for a step that may not be kept.
    pub fn foresee_root(&self, instance: &mut Instance, curve: &Curve, until: f64) -> Result<Option<Root>, Error> {
        self.crossings.clone().search([curve.time(0.0), until], &mut AlongCurve::new(&self.events, instance, curve))
    }

    /// The side of a root on which its events fire.
    pub fn landing(&self, instance: &Instance, root: &Root) -> f64 {
        let events = &instance.interface().events;
        let is_right = |event: usize| matches!(events[event].trigger, Trigger::Crossing { right_of_root: true, .. });
        let lands_right = self.roots.iter().zip(&root.signs).any(|(&(event, _), &sign)| sign != 0 && is_right(event));
        root.bracket[usize::from(lands_right)]
    }

    /// Notes a crossing at `t`, in a run of this length.
    pub fn check_accumulation(&mut self, instance: &Instance, root: &Root, t: f64, run: f64) -> Result<(), Error> {
        let least = (ACCUMULATION * run).max(1024.0 * f64::EPSILON * t.abs());
        for ((event, last), _) in self.roots.iter_mut().zip(&root.signs).filter(|(_, sign)| **sign != 0) {
            if t - std::mem::replace(last, t) < least {
                let name = &instance.interface().events[*event].name;
                return Err(Error::Invalid(format!("the event `{name}` fires ever faster, and time cannot pass it")));
            }
        }
        Ok(())
    }

    /// Fires what is due, and returns whether anything has changed.
    pub fn fire(&mut self, instance: &mut Instance, t: f64, u: &mut [f64], moment: Moment) -> Result<bool, Error> {
        let fired = if self.is_silent { &[] } else { self.events.fire(instance, t, u, moment)? };
        self.last.clear();
        self.last.extend((0..fired.len()).filter(|&event| fired[event] != Fired::No));
        self.count += self.last.len() as u64;
        Ok(fired.contains(&Fired::Changed))
    }

    /// Prepares for the next step, which may be the first from a new state.
    pub fn look_ahead(&mut self, instance: &mut Instance, t: f64, u: &[f64], is_new: bool) -> Result<(), Error> {
        if self.is_silent {
            return Ok(());
        }
        if is_new {
            self.crossings.restart(t, |values| self.events.roots(instance, t, u, values))?;
        }
        self.next_stop = self.events.next_stop(instance, t, u)?;
        Ok(())
    }
}

struct AlongCurve<'a> {
    events: &'a Events,
    instance: &'a mut Instance,
    curve: &'a Curve<'a>,
    low: Vec<f64>,
    high: Vec<f64>,
}

impl<'a> AlongCurve<'a> {
    fn new(events: &'a Events, instance: &'a mut Instance, curve: &'a Curve<'a>) -> Self {
        let state = vec![0.0; instance.state_count()];
        AlongCurve { events, instance, curve, low: state.clone(), high: state }
    }
}

impl Roots for AlongCurve<'_> {
    fn values(&mut self, t: f64, values: &mut [f64]) -> Result<(), Error> {
        self.curve.state(self.curve.part(t), &mut self.low);
        self.events.roots(self.instance, t, &self.low, values)
    }

    fn bounds(&mut self, window: [f64; 2], least: &mut [f64], greatest: &mut [f64]) -> Result<(), Error> {
        self.curve.bounds(window.map(|t| self.curve.part(t)), &mut self.low, &mut self.high);
        let arguments = [&window[..], &self.low, &self.high].map(Buffer::F64);
        let entry = self.instance.find_entry(Call::RootBounds)?;
        self.instance.call_despite_faults(entry, &arguments, &mut [least, greatest].map(BufferMut::F64))
    }
}
