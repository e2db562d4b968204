//! Fires the events of one instant again, and takes weights back across them.

use super::Code;
use super::jumps::{Cause, Clockwork, Survey};
use super::slopes::{Slopes, dot, pull};
use esmc_plan::{Assignment, Input, Interface, Trigger};
use esmc_runtime::stops::just_after;
use esmc_runtime::{Error, Instance, zeros};
use std::ops::Range;

/// Two gradients of a time are the same if they differ by at most this part.
const SAME: f64 = 1e-6;

/// The events that fired at one instant.
pub struct Firing {
    time: f64,
    events: Vec<usize>,
    timing: Timing,
}

/// What decides the time of an instant.
pub enum Timing {
    Fixed,
    /// Its gradient, as a [`Cause`] has it.
    Moves(Vec<(usize, f64)>),
    /// Things that happen together would part if an input changed, and their order may matter.
    Tied,
}

/// An assignment that has been made.
pub struct Made<'i> {
    assignment: &'i Assignment,
    target: Target,
    /// What the target held before, if anything.
    old: Option<Vec<f64>>,
}

enum Target {
    State(Range<usize>),
    Input(Input),
}

impl Timing {
    /// That of an instant at which nothing has fired yet: the conditions that differ a moment before and a moment after.
    pub fn find(instance: &mut Instance, code: &Code, clock: Clockwork, t: f64, u: &[f64]) -> Result<Timing, Error> {
        let Some(jumps) = code.calls.triggers.as_ref().filter(|_| t > clock.span[0]) else { return Ok(Timing::Fixed) };
        let mut rates = zeros(u.len())?;
        instance.rhs(t.next_down(), u, &mut rates)?;
        let moment = clock.moment(t);
        let mut survey = |shift: f64| {
            Survey::new(instance, jumps, t + shift, u.iter().zip(&rates).map(|(u, rate)| u + shift * rate).collect())
        };
        let [before, after] = [survey(-moment)?, survey(moment)?];
        let mut causes = before.causes(&after, instance, jumps, &rates, moment)?.into_iter();
        Ok(match causes.next() {
            None => Timing::Fixed,
            Some(first) if causes.all(|other| have_one_timing(&first, &other)) => Timing::Moves(first.timing),
            Some(_) => Timing::Tied,
        })
    }
}

fn have_one_timing(a: &Cause, b: &Cause) -> bool {
    let is_same = |(a, b): (&(usize, f64), &(usize, f64))| a.0 == b.0 && (a.1 - b.1).abs() <= SAME * a.1.abs();
    a.timing.len() == b.timing.len() && a.timing.iter().zip(&b.timing).all(is_same)
}

impl Firing {
    pub fn new(interface: &Interface, time: f64, events: &[usize], timing: Timing) -> Self {
        let is_scheduled = |&event: &usize| matches!(interface.events[event].trigger, Trigger::Schedule(_));
        let timing = match timing {
            _ if events.iter().all(is_scheduled) => Timing::Fixed,
            Timing::Moves(_) if events.iter().any(is_scheduled) => Timing::Tied,
            timing => timing,
        };
        Firing { time, events: events.to_vec(), timing }
    }

    /// Makes the assignments, in the order in which a run does.
    pub fn fire<'i>(
        &self,
        interface: &'i Interface,
        instance: &mut Instance,
        u: &mut [f64],
    ) -> Result<Vec<Made<'i>>, Error> {
        let events = self.events.iter().map(|&event| &interface.events[event]);
        let first = events.clone().filter(|event| event.saves_first).flat_map(|event| &event.saves);
        let rest = events.flat_map(|event| event.saves.iter().filter(|_| !event.saves_first).chain(&event.assignments));
        first.chain(rest).map(|assignment| make(assignment, instance, self.time, u)).collect()
    }

    /// Undoes them, and takes the weights from after them to before.
    pub fn retreat(
        &self,
        made: Vec<Made>,
        code: &Code,
        instance: &mut Instance,
        u: &mut [f64],
        weights: &mut [f64],
        slopes: &mut Slopes,
    ) -> Result<(), Error> {
        // What a delay would add to the objective: more of the rates before, and less of those after.
        let mut gain = -self.weighted_rates(instance, u, weights)?;
        let mut gradient = Vec::new();
        for Made { assignment, target, old } in made.into_iter().rev() {
            let mut seeds = match target {
                Target::State(cells) => {
                    u[cells.clone()].copy_from_slice(&old.expect("a state has a value"));
                    weights[cells].iter_mut().map(std::mem::take).collect()
                }
                Target::Input(input) => {
                    old.map_or(Ok(()), |old| instance.set_input_at(input, &old))?;
                    slopes.take(input)
                }
            };
            let pullback = &code.calls.assigned[&assignment.value];
            if seeds.len() != pullback.weights {
                seeds = vec![seeds.iter().sum()];
            }
            pull(instance, pullback, self.time, u, &seeds, &mut gradient)?;
            slopes.add(pullback, &gradient, weights);
            gain += pullback.time.map_or(0.0, |time| gradient[time]);
        }
        gain += self.weighted_rates(instance, u, weights)?;

        match (&self.timing, &code.calls.triggers) {
            (Timing::Moves(timing), Some(jumps)) => slopes.add_sparse(&jumps.levels, gain, timing, weights),
            (Timing::Tied, _) if gain != 0.0 => {
                let name = &instance.interface().events[self.events[0]].name;
                let why = "several conditions are met at the same instant, and a change would part them";
                return Err(Error::Invalid(format!("the time of the event `{name}` has no derivative: {why}")));
            }
            _ => {}
        }
        Ok(())
    }

    /// A jump of the rates at this very time belongs to the turn before, so both sides are taken just after it.
    fn weighted_rates(&self, instance: &mut Instance, u: &[f64], weights: &[f64]) -> Result<f64, Error> {
        if let Timing::Fixed = self.timing {
            return Ok(0.0);
        }
        let mut rates = zeros(u.len())?;
        instance.rhs(just_after(self.time), u, &mut rates)?;
        Ok(dot(weights, &rates))
    }
}

fn make<'i>(assignment: &'i Assignment, instance: &mut Instance, t: f64, u: &mut [f64]) -> Result<Made<'i>, Error> {
    let position = instance.find_observed(&assignment.value)?;
    let mut values = zeros(instance.count(&instance.interface().observed[position]))?;
    instance.observe_at(t, u, position, &mut values)?;
    let states = &instance.interface().states;
    let Some(state) = states.iter().position(|state| state.variable.name == assignment.target) else {
        let input = instance.find_input(&assignment.target)?;
        let old = instance.input(input).map(<[f64]>::to_vec);
        instance.set_input_at(input, &values)?;
        return Ok(Made { assignment, target: Target::Input(input), old });
    };
    let cells = instance.state_range(state);
    let old = Some(u[cells.clone()].to_vec());
    u[cells.clone()].iter_mut().zip(values.iter().cycle()).for_each(|(cell, value)| *cell = *value);
    Ok(Made { assignment, target: Target::State(cells), old })
}
