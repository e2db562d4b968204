//! Evaluates and fires a model's events, for `esmc run` and for a host's own integrator alike.

use crate::stops::{just_after, just_before};
use crate::{Buffer, BufferMut, Engine, Error, Instance};
use esmc_plan::{Assignment, Call, Event, Input, Schedule, Trigger};

/// A model's events, bound to the variables of an instance.
pub struct Events {
    events: Vec<Bound>,
    fired: Vec<Fired>,
    values: Vec<f64>,
    present: Vec<f64>,
    /// The cells of all conditions, as the call [`Call::Due`] gives them.
    due: Vec<f64>,
    /// The end of the last instant at which conditions were tested.
    tested_until: f64,
}

/// Why the integrator has stopped, which decides what may fire.
#[derive(Clone, Copy, Debug)]
pub enum Moment<'a> {
    /// The run starts: schedules and conditions.
    Start,
    /// A step has ended: the same.
    Step,
    /// A step has ended where a condition that follows the state may have changed: the same again.
    Flip {
        /// The last time before the change.
        before: f64,
        /// Bounds on the state from then on.
        bounds: [&'a [f64]; 2],
        /// What fires now does not fire again before this time.
        once_until: f64,
    },
    /// Crossings, given for each root function the sign that it has just taken, or 0 if it has not crossed.
    Root(&'a [i32]),
}

/// What became of an event at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fired {
    /// It was not due.
    No = 0,
    /// It fired, and left every value as it was.
    Idly = 1,
    /// It changed the state or an input, so the integrator must start again.
    Changed = 2,
}

struct Bound {
    when: When,
    /// Before this time, its condition counts as false.
    held_until: f64,
    saves: Vec<Store>,
    saves_first: bool,
    stores: Vec<Store>,
}

/// A [`Trigger`], with the positions of its observed values.
enum When {
    Schedule(Schedule),
    Condition { value: usize, stops: Vec<usize> },
    Crossing { values: Vec<usize>, direction: i32 },
}

#[derive(Clone, Copy)]
struct Store {
    value: usize,
    target: Target,
}

#[derive(Clone, Copy)]
enum Target {
    State(usize),
    Input(Input, Option<usize>),
}

impl Events {
    /// Finds what the model's events name among its variables. The result serves any instance of that model.
    pub fn new<E: Engine>(instance: &Instance<E>) -> Result<Self, Error> {
        let events =
            instance.interface().events.iter().map(|event| bind(instance, event)).collect::<Result<Vec<_>, _>>()?;
        let stores = events.iter().flat_map(|event| event.saves.iter().chain(&event.stores)).map(|store| store.value);
        let conditions = events.iter().flat_map(|event| event.when.scalars());
        let most = stores.chain(conditions).map(|value| cells(instance, value)).max().unwrap_or(0);
        let (values, present) = (Vec::with_capacity(most), Vec::with_capacity(most));
        let due = vec![0.0; events.iter().map(|event| event.when.condition_count(instance)).sum()];
        Ok(Events { fired: vec![Fired::No; events.len()], events, values, present, due, tested_until: f64::NAN })
    }

    /// For each root function in order, the position of its event.
    pub fn root_events<E: Engine>(&self, instance: &Instance<E>) -> impl Iterator<Item = usize> {
        let counts = self.events.iter().map(|event| event.when.root_count(instance));
        counts.enumerate().flat_map(|(event, count)| std::iter::repeat_n(event, count))
    }

    /// Writes the root functions, whose zeros are the continuous events.
    pub fn roots<E: Engine>(&self, instance: &mut Instance<E>, t: f64, u: &[f64], g: &mut [f64]) -> Result<(), Error> {
        self.check_roots(instance, g.len())?;
        let mut start = 0;
        for &value in self.events.iter().flat_map(|event| event.when.roots()) {
            let end = start + cells(instance, value);
            instance.observe_at(t, u, value, &mut g[start..end])?;
            start = end;
        }
        Ok(())
    }

    /// The first time after `t` that an event lists, or that a condition compares the time with; or infinity.
    pub fn next_stop<E: Engine>(&mut self, instance: &mut Instance<E>, t: f64, u: &[f64]) -> Result<f64, Error> {
        let mut next = f64::INFINITY;
        for event in &self.events {
            match &event.when {
                When::Schedule(schedule) => next = next.min(schedule.after(t)),
                When::Condition { stops, .. } => {
                    for &stop in stops {
                        read(instance, t, u, stop, &mut self.values)?;
                        next = self.values.iter().copied().filter(|&time| time > t).fold(next, f64::min);
                    }
                }
                When::Crossing { .. } => {}
            }
        }
        Ok(next)
    }

    /// Decides which events are due, and then fires them in order. After an error, the earlier ones stay applied.
    pub fn fire<E: Engine>(
        &mut self,
        instance: &mut Instance<E>,
        t: f64,
        u: &mut [f64],
        moment: Moment<'_>,
    ) -> Result<&[Fired], Error> {
        self.decide(instance, t, u, moment)?;
        let Events { events, fired, values, present, .. } = self;
        let mut store = |store: &Store| store.apply(instance, t, u, values, present);
        for (event, _) in events.iter().zip(&*fired).filter(|(event, fired)| **fired != Fired::No && event.saves_first)
        {
            event.saves.iter().try_for_each(|save| store(save).map(drop))?;
        }
        for (event, fired) in events.iter().zip(&mut *fired).filter(|(_, fired)| **fired != Fired::No) {
            if !event.saves_first {
                event.saves.iter().try_for_each(|save| store(save).map(drop))?;
            }
            for assignment in &event.stores {
                if store(assignment)? {
                    *fired = Fired::Changed;
                }
            }
        }
        Ok(fired)
    }

    fn decide<E: Engine>(&mut self, instance: &mut Instance<E>, t: f64, u: &[f64], now: Moment) -> Result<(), Error> {
        if let Moment::Root(signs) = now {
            self.check_roots(instance, signs.len())?;
        } else {
            self.test_conditions(instance, t, u, now)?;
        }
        let mut start = 0;
        for (event, fired) in self.events.iter_mut().zip(&mut self.fired) {
            let due = match (&event.when, now) {
                (When::Crossing { direction, .. }, Moment::Root(signs)) => {
                    let signs = &signs[start..][..event.when.root_count(instance)];
                    start += signs.len();
                    signs.iter().any(|&sign| sign != 0 && sign.signum() != -direction)
                }
                (When::Crossing { .. }, _) | (_, Moment::Root(_)) => false,
                (When::Schedule(schedule), _) => schedule.holds(t),
                (When::Condition { value, .. }, _) => {
                    // This also reports the condition's faults.
                    read(instance, t, u, *value, &mut self.values)?;
                    let due = &self.due[start..][..self.values.len()];
                    start += due.len();
                    let any = |cells: &[f64]| cells.iter().any(|&cell| cell != 0.0);
                    let is_due = any(due) && t >= event.held_until;
                    if let (Moment::Flip { once_until, .. }, true) = (now, is_due) {
                        event.held_until = once_until;
                    }
                    is_due || (matches!(now, Moment::Start) && any(&self.values))
                }
            };
            *fired = if due { Fired::Idly } else { Fired::No };
        }
        Ok(())
    }

    fn test_conditions<E: Engine>(
        &mut self,
        instance: &mut Instance<E>,
        t: f64,
        u: &[f64],
        now: Moment,
    ) -> Result<(), Error> {
        if self.due.is_empty() {
            return Ok(());
        }
        let (before, [low, high]) = match now {
            Moment::Flip { before, bounds, .. } => (before.min(just_before(t)), bounds),
            _ => (just_before(t), [u, u]),
        };
        // Two steps may end a float apart. An equality that is met between them is due at the first alone.
        let mut window = [before, just_after(t)];
        if !matches!(now, Moment::Start) && (window[0]..=window[1]).contains(&self.tested_until) {
            window[0] = self.tested_until;
        }
        self.tested_until = window[1];
        let time = [t];
        let arguments = [&time[..], u, &window, low, high].map(Buffer::F64);
        instance.call_despite_faults(instance.find_entry(Call::Due)?, &arguments, &mut [BufferMut::F64(&mut self.due)])
    }

    fn check_roots<E: Engine>(&self, instance: &Instance<E>, given: usize) -> Result<(), Error> {
        let needed = self.events.iter().map(|event| event.when.root_count(instance)).sum();
        crate::instance::check_count("the list of root functions", needed, given)
    }
}

impl When {
    fn roots(&self) -> &[usize] {
        if let When::Crossing { values, .. } = self { values } else { &[] }
    }

    fn root_count<E: Engine>(&self, instance: &Instance<E>) -> usize {
        self.roots().iter().map(|&value| cells(instance, value)).sum()
    }

    fn condition_count<E: Engine>(&self, instance: &Instance<E>) -> usize {
        if let When::Condition { value, .. } = self { cells(instance, *value) } else { 0 }
    }

    fn scalars(&self) -> Vec<usize> {
        if let When::Condition { value, stops } = self { [&[*value], &stops[..]].concat() } else { Vec::new() }
    }
}

impl Store {
    /// Returns whether a value that matters has changed.
    fn apply<E: Engine>(
        &self,
        instance: &mut Instance<E>,
        t: f64,
        u: &mut [f64],
        values: &mut Vec<f64>,
        present: &mut Vec<f64>,
    ) -> Result<bool, Error> {
        read(instance, t, u, self.value, values)?;
        let differs = |old: &[f64]| old.iter().zip(values.iter().cycle()).any(|(old, new)| old != new);
        match self.target {
            Target::State(state) => {
                let block = &mut u[instance.state_range(state)];
                let changed = differs(block);
                block.iter_mut().zip(values.iter().cycle()).for_each(|(cell, value)| *cell = *value);
                Ok(changed)
            }
            Target::Input(input, reader) => {
                // A parameter without a default has no value to read before its first update.
                let changed = reader.is_none_or(|at| read(instance, t, u, at, present).is_err() || differs(present));
                if changed {
                    instance.set_input_at(input, values)?;
                }
                Ok(changed)
            }
        }
    }
}

fn cells<E: Engine>(instance: &Instance<E>, value: usize) -> usize {
    instance.count(&instance.interface().observed[value])
}

fn read<E: Engine>(instance: &mut Instance<E>, t: f64, u: &[f64], at: usize, to: &mut Vec<f64>) -> Result<(), Error> {
    to.resize(cells(instance, at), 0.0);
    instance.observe_at(t, u, at, to)
}

fn bind<E: Engine>(instance: &Instance<E>, event: &Event) -> Result<Bound, Error> {
    let find = |names: &[String]| names.iter().map(|name| instance.find_observed(name)).collect::<Result<_, _>>();
    let stores =
        |list: &[Assignment]| list.iter().map(|one| bind_store(instance, event, one)).collect::<Result<_, _>>();
    let when = match &event.trigger {
        Trigger::Schedule(schedule) => When::Schedule(schedule.clone()),
        Trigger::Condition { value, stops } => {
            When::Condition { value: instance.find_observed(value)?, stops: find(stops)? }
        }
        Trigger::Crossing { values, direction, .. } => When::Crossing { values: find(values)?, direction: *direction },
    };
    Ok(Bound {
        when,
        held_until: f64::NEG_INFINITY,
        saves: stores(&event.saves)?,
        saves_first: event.saves_first,
        stores: stores(&event.assignments)?,
    })
}

fn bind_store<E: Engine>(instance: &Instance<E>, event: &Event, assignment: &Assignment) -> Result<Store, Error> {
    let (name, value) = (&assignment.target, instance.find_observed(&assignment.value)?);
    let Some(state) = instance.interface().states.iter().position(|state| state.variable.name == *name) else {
        let present = assignment.present.as_ref().map(|name| instance.find_observed(name)).transpose()?;
        return Ok(Store { value, target: Target::Input(instance.find_input(name)?, present) });
    };
    let (given, needed) = (cells(instance, value), instance.state_range(state).len());
    if given != 1 && given != needed {
        return Err(Error::Invalid(format!("`{}` gives {given} values to `{name}`, which has {needed}", event.name)));
    }
    Ok(Store { value, target: Target::State(state) })
}
