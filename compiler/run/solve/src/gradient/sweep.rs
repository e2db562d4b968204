//! Goes back through the legs of a run.

use super::firings::Made;
use super::flow::Ends;
use super::journal::{Context, Journal, Leg, Mark};
use super::slopes::{Slopes, add, pull};
use super::{Code, Wanted};
use crate::probe::Probe;
use crate::run::{Column, Watch};
use crate::session::Session;
use crate::split::{Group, Operator};
use esmc_plan::{Input, Interface};
use esmc_runtime::{Error, zeros};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

/// What a sweep is of.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub code: &'a Code,
    pub operators: &'a [Operator],
    pub interface: &'a Interface,
    pub journal: &'a Journal,
    pub columns: &'a [Column],
    /// For each column, the weights on its cells in one record after another, or none.
    pub seeds: &'a [Vec<f64>],
    pub watch: Watch<'a>,
}

pub struct Sweep<'a, 's, 'p> {
    task: Task<'a>,
    /// The whole model, which reads the data and fires the events.
    pub leader: Session<'p>,
    groups: Vec<Group<'s, 'p>>,
    /// The context that the leader is known to be in.
    context: Option<Arc<Context>>,
    /// The leg that has been reached, and the state at the start of the one after it.
    reached: usize,
    later: Vec<f64>,
    pub weights: Vec<f64>,
    pub slopes: Slopes,
    /// For each input that data feed, the slope by a factor on each of its cells.
    pub factors: BTreeMap<Input, Vec<f64>>,
}

impl<'a, 's, 'p> Sweep<'a, 's, 'p> {
    pub fn new(task: Task<'a>, leader: Session<'p>, groups: Vec<Group<'s, 'p>>) -> Result<Self, Error> {
        let Wanted { followed, .. } = &task.code.wanted;
        Ok(Sweep {
            weights: zeros(leader.instance.state_count())?,
            slopes: Slopes::new(task.interface, followed)?,
            factors: BTreeMap::new(),
            context: None,
            reached: task.journal.legs.len() - 1,
            later: Vec::new(),
            task,
            leader,
            groups,
        })
    }

    /// The time of the leg that has been reached.
    pub fn time(&self) -> f64 {
        self.task.journal.legs[self.reached].time
    }

    /// Goes from the end of the run to its start.
    pub fn run(&mut self) -> Result<(), Error> {
        let Journal { legs, states, stride, room } = self.task.journal;
        for (position, state) in states.iter().enumerate().rev() {
            let first = position * stride;
            self.reverse(first..legs.len().min(first + stride), state.clone(), room - states.len())?;
        }
        self.settle()
    }

    /// Turns the slopes by the present records of the data into slopes by the factors on them.
    pub fn convert_to_factors(&mut self) {
        for (input, cells) in self.leader.feeds.present() {
            let slopes = self.slopes.take(input);
            let records = self.task.interface.inputs[input.index()].variable.records();
            let factors = self.factors.entry(input).or_insert_with(|| vec![0.0; slopes.len() / records]);
            // A missing value that nothing reads has no slope.
            for (place, (slope, cell)) in slopes.iter().zip(cells).enumerate().filter(|(_, (slope, _))| **slope != 0.0)
            {
                factors[place / records] += slope * cell;
            }
        }
    }

    /// Goes back through some legs, given the state at the start of the first, and room for so many more.
    fn reverse(&mut self, legs: Range<usize>, state: Vec<f64>, room: usize) -> Result<(), Error> {
        if legs.len() == 1 {
            return self.reverse_leg(legs.start, state);
        }
        let stride = legs.len().div_ceil(if legs.len() <= room { room } else { room / 2 }.max(2));
        let mut states = vec![state];
        for first in legs.clone().step_by(stride).take_while(|first| first + stride < legs.end) {
            let mut u = states[states.len() - 1].clone();
            (first..first + stride).try_for_each(|leg| self.replay(leg, &mut u))?;
            states.push(u);
        }
        while let Some(state) = states.pop() {
            let first = legs.start + states.len() * stride;
            self.reverse(first..legs.end.min(first + stride), state, room.saturating_sub(states.len()))?;
        }
        Ok(())
    }

    /// Takes `u` through a leg.
    fn replay(&mut self, position: usize, u: &mut [f64]) -> Result<(), Error> {
        let leg = &self.task.journal.legs[position];
        self.pass_marks(leg, u)?;
        let Some(turn) = leg.turn.as_ref().filter(|turn| turn.span[0] < turn.span[1]) else { return Ok(()) };
        let mut tick = self.tick();
        self.groups[turn.group].replay(&self.leader.instance, turn, u, &mut self.slopes, &mut tick)
    }

    fn reverse_leg(&mut self, position: usize, state: Vec<f64>) -> Result<(), Error> {
        let leg = &self.task.journal.legs[position];
        self.reached = position;
        self.foresee_work();
        let mut u = state.clone();
        let mut made = self.pass_marks(leg, &mut u)?;
        let is_weighted = self.weights.iter().any(|&weight| weight != 0.0);
        let mut tick = self.tick();
        tick()?;
        if let Some(turn) = leg.turn.as_ref().filter(|turn| is_weighted && turn.span[0] < turn.span[1]) {
            let ends = Ends { first: &u, last: &self.later };
            let group = &mut self.groups[turn.group];
            group.retreat(&self.leader.instance, turn, ends, &mut self.weights, &mut self.slopes, &mut tick)?;
        }
        self.later = state;

        for mark in leg.marks.iter().rev() {
            match mark {
                Mark::Output(record, t) => self.add_seeds(*record, *t, &u)?,
                Mark::Records => {
                    self.settle()?;
                    self.convert_to_factors();
                    self.enter(&leg.context)?;
                }
                Mark::Firing(firing) => {
                    self.settle()?;
                    let made = made.pop().expect("it has fired again");
                    let Sweep { leader, weights, slopes, .. } = self;
                    firing.retreat(made, self.task.code, &mut leader.instance, &mut u, weights, slopes)?;
                }
            }
        }
        Ok(())
    }

    /// Takes the leader and `u` through the marks of a leg, and gives what each firing among them has assigned.
    fn pass_marks(&mut self, leg: &Leg, u: &mut [f64]) -> Result<Vec<Vec<Made<'a>>>, Error> {
        self.enter(&leg.context)?;
        let mut made = Vec::new();
        for mark in &leg.marks {
            match mark {
                Mark::Output(..) => continue,
                Mark::Records => self.leader.move_data(leg.time)?,
                Mark::Firing(firing) => made.push(firing.fire(self.task.interface, &mut self.leader.instance, u)?),
            }
            self.context = None;
        }
        Ok(made)
    }

    fn enter(&mut self, context: &Arc<Context>) -> Result<(), Error> {
        if self.context.replace(context.clone()).is_none_or(|known| !Arc::ptr_eq(&known, context)) {
            self.leader.move_data(context.data_time)?;
            context.carried.iter().try_for_each(|(input, cells)| self.leader.instance.set_input_at(*input, cells))?;
        }
        Ok(())
    }

    fn settle(&mut self) -> Result<(), Error> {
        self.groups.iter_mut().try_for_each(|group| group.settle(&self.later, &mut self.slopes))
    }

    /// Adds the weights on one record.
    fn add_seeds(&mut self, record: usize, t: f64, u: &[f64]) -> Result<(), Error> {
        let Task { code, interface, columns, seeds, .. } = self.task;
        let mut on_observed = Vec::new();
        for (column, seeds) in columns.iter().zip(seeds).filter(|(_, seeds)| !seeds.is_empty()) {
            let len = column.cell.map_or(column.probe.variable(interface).count(&[]), |_| 1);
            let seeds = &seeds[record * len..][..len];
            let cell = column.cell.unwrap_or(0);
            match column.probe {
                _ if seeds.iter().all(|&seed| seed == 0.0) => {}
                Probe::State(state) => add(&mut self.weights[self.leader.instance.state_range(state)][cell..], seeds),
                Probe::Observed(position) => {
                    let earlier = code.recorded.iter().take_while(|&&other| other < position);
                    let start: usize = earlier.map(|&other| interface.observed[other].count(&[])).sum();
                    on_observed.resize(code.calls.recorded.weights, 0.0);
                    add(&mut on_observed[start + cell..], seeds);
                }
            }
        }
        if !on_observed.is_empty() {
            let mut gradient = Vec::new();
            pull(&mut self.leader.instance, &code.calls.recorded, t, u, &on_observed, &mut gradient)?;
            self.slopes.add(&code.calls.recorded, &gradient, &mut self.weights);
        }
        Ok(())
    }

    /// What tells the caller how far the sweep is.
    fn tick(&self) -> impl FnMut() -> Result<(), Error> + use<'a> {
        let Task { journal: Journal { legs, .. }, watch, .. } = self.task;
        let [start, end] = [legs[0].time, legs[legs.len() - 1].time];
        let done = (end - legs[(self.reached + 1).min(legs.len() - 1)].time) / (end - start);
        move || if watch(done).is_break() { Err(Error::Invalid("it was interrupted".into())) } else { Ok(()) }
    }

    /// Tells the code how much more it will run, so that a long sweep gets the best at once.
    fn foresee_work(&self) {
        let done = self.task.journal.legs.len() - self.reached;
        if done >= 8 && done.is_power_of_two() {
            let ahead = self.reached as f64 / done as f64;
            self.task.operators.iter().flat_map(Operator::executables).for_each(|code| code.foresee(ahead));
        }
    }
}
