//! What a run leaves for its adjoint: every leg, and the state at the start of as many as there is room for.

use super::Code;
use super::firings::{Firing, Timing};
use super::jumps::Clockwork;
use crate::simulation::{News, Turn};
use esmc_plan::Input;
use esmc_runtime::{Error, Instance};
use std::sync::Arc;

/// There is room for at least this many states, however large they are.
const FEWEST_STATES: usize = 24;
/// The run fills this part of it. The rest is for the states between two of those.
const SHARE_OF_THE_RUN: f64 = 0.875;
/// The bytes of the steps of one leg, which the sweep holds all at once, and those of one unknown in one step.
const ROOM_FOR_STEPS: usize = 128 << 20;
const STEP_BYTES: usize = 6 * size_of::<f64>();
/// A leg has room for at least this many steps, since a method takes some to get going, and at most for the second.
const STEPS_OF_A_LEG: [usize; 2] = [48, 100_000];

pub struct Journal {
    pub legs: Vec<Leg>,
    /// The state before the marks of every so many legs, from the first on.
    pub states: Vec<Vec<f64>>,
    pub stride: usize,
    /// How many states there is room for.
    pub room: usize,
}

pub struct Leg {
    pub time: f64,
    /// The inputs before the marks.
    pub context: Arc<Context>,
    pub marks: Vec<Mark>,
    /// The last leg has none.
    pub turn: Option<Turn>,
}

/// The inputs that change during a run.
pub struct Context {
    /// A time at which the data have the present records.
    pub data_time: f64,
    pub carried: Vec<(Input, Vec<f64>)>,
}

pub enum Mark {
    /// The record at this position, with its own time.
    Output(usize, f64),
    /// The data take their next records.
    Records,
    Firing(Firing),
}

/// Writes the journal of one run.
pub struct Scribe<'c> {
    code: &'c Code,
    clockwork: Clockwork,
    is_split: bool,
    pub journal: Journal,
    context: Arc<Context>,
    outputs: usize,
    /// For a run that is not split, the steps in the last leg, and the most.
    steps: usize,
    most_steps: usize,
    /// For one that is, the first leg of the step that has not yet been kept.
    first_of_step: usize,
    due: Option<Due>,
}

/// The moment before events may fire.
struct Due {
    time: f64,
    state: Vec<f64>,
    timing: Timing,
}

impl<'c> Scribe<'c> {
    /// For a run from the state `u`, with the inputs of an instance.
    pub fn new(code: &'c Code, clockwork: Clockwork, is_split: bool, instance: &Instance, u: &[f64]) -> Self {
        let context = context(code, instance, clockwork.span[0]);
        let len = u.len().max(1);
        let room = (code.memory / (len * size_of::<f64>())).max(FEWEST_STATES);
        let mut scribe = Scribe {
            journal: Journal { legs: Vec::new(), states: Vec::new(), stride: 1, room },
            most_steps: (ROOM_FOR_STEPS / (len * STEP_BYTES)).clamp(STEPS_OF_A_LEG[0], STEPS_OF_A_LEG[1]),
            outputs: 0,
            steps: 0,
            first_of_step: 0,
            due: None,
            code,
            clockwork,
            is_split,
            context,
        };
        scribe.begin_leg(clockwork.span[0], u);
        scribe
    }

    pub fn output(&mut self, t: f64, u: &[f64]) {
        self.mark(t, u, Mark::Output(self.outputs, t));
        self.outputs += 1;
    }

    pub fn hear(&mut self, news: News) -> Result<(), Error> {
        match news {
            News::Attempt => self.journal.go_back_to(self.first_of_step),
            News::Turn(turn, u) => {
                let end = turn.span[1];
                self.last().turn = Some(turn);
                self.begin_leg(end, u);
            }
            News::Reached(t, u) if self.is_split => {
                self.journal.end_step(self.first_of_step, t, u);
                self.first_of_step = self.journal.legs.len() - 1;
            }
            News::Reached(t, u) => {
                self.steps += 1;
                if self.steps >= self.most_steps {
                    self.reach(t, u);
                }
            }
            News::Records(instance, t, u) => {
                self.mark(t, u, Mark::Records);
                self.context = context(self.code, instance, t);
            }
            News::Due(instance, time, u) if !instance.interface().events.is_empty() => {
                let timing = Timing::find(instance, self.code, self.clockwork, time, u)?;
                self.due = Some(Due { time, state: u.to_vec(), timing });
            }
            News::Due(..) | News::Fired(_, []) => {}
            News::Fired(instance, events) => {
                let Due { time, state, timing } = self.due.take().expect("events are due before they fire");
                let firing = Firing::new(instance.interface(), time, events, timing);
                self.mark(time, &state, Mark::Firing(firing));
                self.context = context(self.code, instance, self.context.data_time);
            }
        }
        Ok(())
    }

    fn last(&mut self) -> &mut Leg {
        self.journal.legs.last_mut().expect("there is a leg from the start")
    }

    fn mark(&mut self, t: f64, u: &[f64], mark: Mark) {
        self.reach(t, u);
        self.last().marks.push(mark);
    }

    /// Ends the last leg of a run that is not split, unless it starts here.
    fn reach(&mut self, t: f64, u: &[f64]) {
        let start = self.last().time;
        if !self.is_split && t > start {
            self.last().turn = Some(Turn::new(0, [start, t]));
            self.begin_leg(t, u);
        }
    }

    fn begin_leg(&mut self, time: f64, u: &[f64]) {
        self.steps = 0;
        self.journal.push(Leg { time, context: self.context.clone(), marks: Vec::new(), turn: None }, u);
    }
}

fn context(code: &Code, instance: &Instance, data_time: f64) -> Arc<Context> {
    let values = |&input: &Input| Some((input, instance.input(input)?.to_vec()));
    Arc::new(Context { data_time, carried: code.wanted.carried.iter().filter_map(values).collect() })
}

impl Journal {
    fn push(&mut self, leg: Leg, u: &[f64]) {
        if self.states.len() as f64 >= SHARE_OF_THE_RUN * self.room as f64 {
            self.states = std::mem::take(&mut self.states).into_iter().step_by(2).collect();
            self.stride *= 2;
        }
        if self.legs.len().is_multiple_of(self.stride) {
            self.states.push(u.to_vec());
        }
        self.legs.push(leg);
    }

    /// Forgets all that follows the marks of a leg.
    fn go_back_to(&mut self, leg: usize) {
        self.legs.truncate(leg + 1);
        self.legs[leg].turn = None;
        self.states.truncate(leg / self.stride + 1);
    }

    /// Keeps the split step that starts at a leg, as far as the time `t` and the state `u`.
    fn end_step(&mut self, first: usize, t: f64, u: &[f64]) {
        let start = self.legs[first].time;
        let end = self.legs[first..].iter().flat_map(|leg| &leg.turn).map(|turn| turn.span[1]).fold(t, f64::max);
        let last = self.legs.len() - 1;
        self.legs[last].time = t;
        if t == end {
            return;
        }
        // An event has cut it, which happens only to a step that is as good as a straight line.
        for turn in self.legs[first..].iter_mut().flat_map(|leg| &mut leg.turn) {
            turn.span = turn.span.map(|time| start + (time - start) / (end - start) * (t - start));
        }
        if last.is_multiple_of(self.stride) {
            self.states[last / self.stride].copy_from_slice(u);
        }
    }
}
