//! A model's events, with positions in place of names.
//!
//! The names come from the compiler and are full ones. They are looked up here once, and exactly: a tail of a name is a
//! courtesy to people, and could lead an event to another variable.

use crate::{Engine, Error, Instance};
use esmc_plan::{Assignment, Event, Input, Schedule, Trigger};

/// An [`Event`].
pub(super) struct Resolved {
    pub when: When,
    pub saves: Vec<Store>,
    pub saves_first: bool,
    pub assignments: Vec<Store>,
}

/// A [`Trigger`], with the positions of its observed values.
pub(super) enum When {
    Schedule(Schedule),
    Condition { value: usize, stops: Vec<usize> },
    Crossing { values: Vec<usize>, direction: i32 },
}

/// An [`Assignment`].
pub(super) struct Store {
    /// The position of the observed value.
    pub value: usize,
    pub target: Target,
}

#[derive(Clone, Copy)]
pub(super) enum Target {
    /// The state at this position.
    State(usize),
    /// If its change matters, `present` is the observed value that reads it.
    Input { input: Input, present: Option<usize> },
}

impl Resolved {
    pub fn new(instance: &Instance<impl Engine>, event: &Event) -> Result<Resolved, Error> {
        let resolver = Resolver { instance, event };
        Ok(Resolved {
            when: resolver.when()?,
            saves: resolver.stores(&event.saves)?,
            saves_first: event.saves_first,
            assignments: resolver.stores(&event.assignments)?,
        })
    }

    /// The observed values that are its root functions.
    pub fn roots(&self) -> &[usize] {
        if let When::Crossing { values, .. } = &self.when { values } else { &[] }
    }

    /// The observed value that is its condition.
    pub fn condition(&self) -> Option<usize> {
        if let When::Condition { value, .. } = self.when { Some(value) } else { None }
    }

    /// The observed values that its condition compares the time with.
    pub fn stops(&self) -> &[usize] {
        if let When::Condition { stops, .. } = &self.when { stops } else { &[] }
    }

    /// Every observed value that it reads, other than its root functions.
    pub fn values(&self) -> impl Iterator<Item = usize> {
        let stored = self.saves.iter().chain(&self.assignments).map(|store| store.value);
        stored.chain(self.condition()).chain(self.stops().iter().copied())
    }
}

struct Resolver<'a, E> {
    instance: &'a Instance<E>,
    event: &'a Event,
}

impl<E: Engine> Resolver<'_, E> {
    fn when(&self) -> Result<When, Error> {
        let all = |names: &[String]| names.iter().map(|name| self.observed(name)).collect::<Result<_, _>>();
        Ok(match &self.event.trigger {
            Trigger::Schedule(schedule) => When::Schedule(schedule.clone()),
            Trigger::Condition { value, stops } => When::Condition { value: self.observed(value)?, stops: all(stops)? },
            Trigger::Crossing { values, direction, .. } => {
                When::Crossing { values: all(values)?, direction: *direction }
            }
        })
    }

    fn stores(&self, assignments: &[Assignment]) -> Result<Vec<Store>, Error> {
        assignments.iter().map(|assignment| self.store(assignment)).collect()
    }

    fn store(&self, assignment: &Assignment) -> Result<Store, Error> {
        let value = self.observed(&assignment.value)?;
        let name = &assignment.target;
        if let Some(state) = self.instance.states.exact(name) {
            self.check_fits(value, state, name)?;
            return Ok(Store { value, target: Target::State(state) });
        }
        let present = assignment.present.as_deref().map(|reader| self.observed(reader)).transpose()?;
        let input = Input::new(self.instance.inputs.find_exact("parameter or forcing", name)?);
        Ok(Store { value, target: Target::Input { input, present } })
    }

    /// A state takes one value for all of its cells, or one for each.
    fn check_fits(&self, value: usize, state: usize, name: &str) -> Result<(), Error> {
        let given = self.instance.count(&self.instance.interface().observed[value]);
        let needed = self.instance.state_range(state).len();
        if given == 1 || given == needed {
            return Ok(());
        }
        Err(Error::Invalid(format!("`{}` gives {given} values to `{name}`, which has {needed}", self.event.name)))
    }

    fn observed(&self, name: &str) -> Result<usize, Error> {
        self.instance.observed.find_exact("observed value", name)
    }
}
