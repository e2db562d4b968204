//! Decides which events are due, and makes their assignments.

use super::resolved::{Resolved, Store, Target, When};
use crate::stops::{just_after, just_before};
use crate::{Buffer, BufferMut, Engine, Error, Instance, check};
use esmc_plan::Call;

/// A model's events, and what one run remembers of them.
pub struct Events {
    events: Vec<Resolved>,
    /// What became of each event at the last moment.
    fired: Vec<Fired>,
    /// For each event, the time before which its condition counts as false.
    held_until: Vec<f64>,
    /// The cells of all conditions, as the call [`Call::Due`] gives them.
    due: Vec<f64>,
    /// The end of the last instant at which conditions were tested.
    tested_until: f64,
    scratch: Scratch,
}

/// Room for observed values, which is kept so that firing allocates nothing.
struct Scratch {
    values: Vec<f64>,
    /// The cells that `values` are about to replace.
    present: Vec<f64>,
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

impl Fired {
    /// How an event stands before its assignments are made.
    fn if_due(is_due: bool) -> Fired {
        if is_due { Fired::Idly } else { Fired::No }
    }
}

impl Events {
    /// Finds what the model's events name among its variables. The result serves any instance of that model.
    pub fn new<E: Engine>(instance: &Instance<E>) -> Result<Self, Error> {
        let declared = &instance.interface().events;
        let events = declared.iter().map(|event| Resolved::new(instance, event)).collect::<Result<Vec<_>, _>>()?;
        let most_cells =
            events.iter().flat_map(Resolved::values).map(|value| cells(instance, value)).max().unwrap_or(0);
        let condition_cells = events.iter().filter_map(Resolved::condition).map(|value| cells(instance, value)).sum();
        Ok(Events {
            fired: vec![Fired::No; events.len()],
            held_until: vec![f64::NEG_INFINITY; events.len()],
            due: vec![0.0; condition_cells],
            tested_until: f64::NAN,
            scratch: Scratch { values: Vec::with_capacity(most_cells), present: Vec::with_capacity(most_cells) },
            events,
        })
    }

    /// For each root function in order, the position of its event.
    pub fn root_events<E: Engine>(&self, instance: &Instance<E>) -> impl Iterator<Item = usize> {
        let counts = self.events.iter().map(|event| root_count(instance, event));
        counts.enumerate().flat_map(|(event, count)| std::iter::repeat_n(event, count))
    }

    /// The number of root functions.
    pub(crate) fn root_count<E: Engine>(&self, instance: &Instance<E>) -> usize {
        self.events.iter().map(|event| root_count(instance, event)).sum()
    }

    /// Writes the root functions, whose zeros are the continuous events.
    pub fn roots<E: Engine>(&self, instance: &mut Instance<E>, t: f64, u: &[f64], g: &mut [f64]) -> Result<(), Error> {
        self.check_roots(instance, g.len())?;
        let mut start = 0;
        for &value in self.events.iter().flat_map(Resolved::roots) {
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
            if let When::Schedule(schedule) = &event.when {
                next = next.min(schedule.after(t));
            }
            for &stop in event.stops() {
                let times = read(instance, t, u, stop, &mut self.scratch.values)?;
                next = times.iter().copied().filter(|&time| time > t).fold(next, f64::min);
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
        match moment {
            Moment::Root(signs) => self.mark_crossings(instance, signs)?,
            _ => self.mark_schedules_and_conditions(instance, t, u, moment)?,
        }
        self.save_before_all(instance, t, u)?;
        self.assign_in_order(instance, t, u)?;
        Ok(&self.fired)
    }

    fn mark_crossings<E: Engine>(&mut self, instance: &Instance<E>, mut signs: &[i32]) -> Result<(), Error> {
        self.check_roots(instance, signs.len())?;
        for (event, fired) in self.events.iter().zip(&mut self.fired) {
            let (own, rest) = signs.split_at(root_count(instance, event));
            signs = rest;
            *fired = Fired::if_due(match event.when {
                When::Crossing { direction, .. } => own.iter().any(|&sign| sign != 0 && sign.signum() != -direction),
                When::Schedule(_) | When::Condition { .. } => false,
            });
        }
        Ok(())
    }

    fn mark_schedules_and_conditions<E: Engine>(
        &mut self,
        instance: &mut Instance<E>,
        t: f64,
        u: &[f64],
        moment: Moment,
    ) -> Result<(), Error> {
        self.test_conditions(instance, t, u, moment)?;
        let mut due = &self.due[..];
        for (position, event) in self.events.iter().enumerate() {
            self.fired[position] = Fired::if_due(match &event.when {
                When::Crossing { .. } => false,
                When::Schedule(schedule) => schedule.holds(t),
                When::Condition { value, .. } => {
                    // Reading the condition also reports its faults, which `Call::Due` passes over.
                    let values = read(instance, t, u, *value, &mut self.scratch.values)?;
                    let (own, rest) = due.split_at(values.len());
                    due = rest;
                    let is_due = any_holds(own) && t >= self.held_until[position];
                    if is_due && let Moment::Flip { once_until, .. } = moment {
                        self.held_until[position] = once_until;
                    }
                    is_due || (matches!(moment, Moment::Start) && any_holds(values))
                }
            });
        }
        Ok(())
    }

    /// Fills `due` for the instant around `t`.
    fn test_conditions<E: Engine>(
        &mut self,
        instance: &mut Instance<E>,
        t: f64,
        u: &[f64],
        moment: Moment,
    ) -> Result<(), Error> {
        if self.due.is_empty() {
            return Ok(());
        }
        let (mut from, [low, high]) = match moment {
            Moment::Flip { before, bounds, .. } => (before.min(just_before(t)), bounds),
            _ => (just_before(t), [u, u]),
        };
        let until = just_after(t);
        // Two steps may end a float apart. An equality that is met between them is due at the first alone.
        if !matches!(moment, Moment::Start) && (from..=until).contains(&self.tested_until) {
            from = self.tested_until;
        }
        self.tested_until = until;

        let time = [t];
        let window = [from, until];
        let arguments = [&time[..], u, &window, low, high].map(Buffer::F64);
        instance.call_despite_faults(instance.find_entry(Call::Due)?, &arguments, &mut [BufferMut::F64(&mut self.due)])
    }

    /// Makes the copies that must see the values from before any event of this instant.
    fn save_before_all<E: Engine>(&mut self, instance: &mut Instance<E>, t: f64, u: &mut [f64]) -> Result<(), Error> {
        for (event, &fired) in self.events.iter().zip(&self.fired) {
            if fired != Fired::No && event.saves_first {
                self.scratch.store_all(&event.saves, instance, t, u)?;
            }
        }
        Ok(())
    }

    fn assign_in_order<E: Engine>(&mut self, instance: &mut Instance<E>, t: f64, u: &mut [f64]) -> Result<(), Error> {
        for (event, fired) in self.events.iter().zip(&mut self.fired) {
            if *fired == Fired::No {
                continue;
            }
            if !event.saves_first {
                self.scratch.store_all(&event.saves, instance, t, u)?;
            }
            if self.scratch.store_all(&event.assignments, instance, t, u)? {
                *fired = Fired::Changed;
            }
        }
        Ok(())
    }

    fn check_roots<E: Engine>(&self, instance: &Instance<E>, given: usize) -> Result<(), Error> {
        check::count("the list of root functions", self.root_count(instance), given)
    }
}

impl Scratch {
    /// Makes assignments in order, and returns whether a value that matters has changed.
    fn store_all<E: Engine>(
        &mut self,
        stores: &[Store],
        instance: &mut Instance<E>,
        t: f64,
        u: &mut [f64],
    ) -> Result<bool, Error> {
        let mut has_changed = false;
        for store in stores {
            has_changed |= self.store(store, instance, t, u)?;
        }
        Ok(has_changed)
    }

    fn store<E: Engine>(
        &mut self,
        store: &Store,
        instance: &mut Instance<E>,
        t: f64,
        u: &mut [f64],
    ) -> Result<bool, Error> {
        let values = read(instance, t, u, store.value, &mut self.values)?;
        let differs = |old: &[f64]| old.iter().zip(values.iter().cycle()).any(|(old, new)| old != new);
        match store.target {
            Target::State(state) => {
                let block = &mut u[instance.state_range(state)];
                let has_changed = differs(block);
                for (cell, value) in block.iter_mut().zip(values.iter().cycle()) {
                    *cell = *value;
                }
                Ok(has_changed)
            }
            Target::Input { input, present } => {
                // A parameter without a default has no value to read before its first update.
                let old = present.and_then(|reader| read(instance, t, u, reader, &mut self.present).ok());
                let has_changed = old.is_none_or(differs);
                if has_changed {
                    instance.set_input_at(input, values)?;
                }
                Ok(has_changed)
            }
        }
    }
}

fn any_holds(cells: &[f64]) -> bool {
    cells.iter().any(|&cell| cell != 0.0)
}

/// The number of cells of the observed value at a position.
fn cells<E: Engine>(instance: &Instance<E>, value: usize) -> usize {
    instance.count(&instance.interface().observed[value])
}

fn root_count<E: Engine>(instance: &Instance<E>, event: &Resolved) -> usize {
    event.roots().iter().map(|&value| cells(instance, value)).sum()
}

/// Computes the observed value at a position, into `room`.
fn read<'a, E: Engine>(
    instance: &mut Instance<E>,
    t: f64,
    u: &[f64],
    value: usize,
    room: &'a mut Vec<f64>,
) -> Result<&'a [f64], Error> {
    room.resize(cells(instance, value), 0.0);
    instance.observe_at(t, u, value, room)?;
    Ok(room)
}
