//! Advances a group whose cells read one another, by a simulation of its own for each of its strands.

use crate::follower::Following;
use crate::gradient::{Ends, Flow, Slopes};
use crate::program::Program;
use crate::session::Session;
use crate::simulation::{Course, Part, Tick, Unobserved, rounding};
use crate::tolerances::scaled;
use esmc_driver::RatesAdjoint;
use esmc_ode::{Absolute, Method, Past, Work};
use esmc_plan::{Call, Interface};
use esmc_runtime::{Error, Instance};
use std::ops::Range;
use std::sync::Arc;

/// About what the rates of a turn take on Cranelift's code, for each unknown.
const SECONDS_FOR_AN_UNKNOWN: f64 = 2e-8;

/// What all runs of a strand share.
pub struct StrandCode {
    pub program: Arc<Program>,
    /// Where its states lie in the whole model's.
    blocks: Vec<Range<usize>>,
    adjoint: Option<RatesAdjoint>,
}

impl StrandCode {
    /// `states` are the positions of the program's states in the whole model.
    pub fn new(program: Arc<Program>, adjoint: Option<RatesAdjoint>, states: &[usize], whole: &Interface) -> Self {
        let block = |&position: &usize| {
            let state = &whole.states[position];
            let start = state.offset.constant() as usize;
            start..start + state.variable.count(&[])
        };
        StrandCode { blocks: states.iter().map(block).collect(), program, adjoint }
    }

    /// Tells its code how many turns are ahead.
    pub fn expect_turns(&self, turns: f64) {
        let unknowns: usize = self.blocks.iter().map(Range::len).sum();
        let seconds = turns * unknowns as f64 * SECONDS_FOR_AN_UNKNOWN;
        for code in self.program.executables() {
            code.interface().entry(Call::Rhs).into_iter().for_each(|entry| code.expect(entry, seconds));
        }
    }

    /// Copies its states out of the whole.
    pub fn gather(&self, whole: &[f64], own: &mut Vec<f64>) {
        own.clear();
        self.blocks.iter().for_each(|block| own.extend(&whole[block.clone()]));
    }

    /// Copies them back.
    pub fn scatter(&self, mut own: &[f64], whole: &mut [f64]) {
        for block in &self.blocks {
            whole[block.clone()].copy_from_slice(own.split_off(..block.len()).expect("the blocks fill the state"));
        }
    }
}

/// What the simulation of a strand borrows.
pub struct Seat<'p> {
    code: &'p StrandCode,
    session: Session<'p>,
    course: Course,
    observer: Unobserved,
}

impl<'p> Seat<'p> {
    pub fn new(
        code: &'p StrandCode,
        method: Method,
        leader: &Session,
        whole: &Course,
    ) -> Result<Self, esmc_driver::Error> {
        let session = Session::following(&code.program, leader.crew.clone(), method)?;
        let mut course = whole.clone();
        course.setup.method = method;
        course.setup.rounding.single = rounding::single_states(&code.program, &session.instance);
        if let Absolute::Scaled { depth, .. } = course.setup.tolerances.absolute {
            course.setup.tolerances.absolute = scaled(&session.instance, depth, |_| f64::INFINITY);
        }
        Ok(Seat { code, session, course, observer: Unobserved })
    }
}

/// A strand in one run.
pub struct Strand<'a, 'p> {
    code: &'p StrandCode,
    part: Part<'a, 'p>,
    following: Following,
    state: Vec<f64>,
    /// For an adjoint, the steps of the last turn, and what goes back along them.
    past: Option<Past>,
    flow: Option<Flow<'p>>,
}

/// Gives each strand its turn. Each hands its room on to the next, which then finds it in the cache.
pub fn in_order(
    strands: &mut [Strand],
    mut take_turn: impl FnMut(&mut Strand) -> Result<(), Error>,
) -> Result<(), Error> {
    for position in 0..strands.len() {
        if let Ok([last, strand]) = strands.get_disjoint_mut([position.wrapping_sub(1), position]) {
            strand.part.take_room_of(&mut last.part);
        }
        take_turn(&mut strands[position])?;
    }
    Ok(())
}

impl<'a, 'p> Strand<'a, 'p> {
    pub fn new(Seat { code, session, course, observer }: &'a mut Seat<'p>, u: &[f64]) -> Result<Self, Error> {
        let mut state = Vec::new();
        code.gather(u, &mut state);
        let part = Part::new(session, &state, course, observer)?;
        Ok(Strand { following: Following::new(code.program.inputs_read()), past: None, flow: None, part, code, state })
    }

    pub fn advance(&mut self, leader: &Instance, span: [f64; 2], u: &mut [f64], tick: Tick) -> Result<(), Error> {
        let is_new = self.catch_up(leader)?;
        if let [block] = &self.code.blocks[..] {
            return self.part.advance(span, &mut u[block.clone()], is_new, tick);
        }
        self.code.gather(u, &mut self.state);
        self.part.advance(span, &mut self.state, is_new, tick)?;
        self.code.scatter(&self.state, u);
        Ok(())
    }

    /// The same for a turn at any time.
    pub fn replay(&mut self, leader: &Instance, span: [f64; 2], u: &mut [f64], tick: Tick) -> Result<(), Error> {
        self.take_up(leader, u)?;
        self.part.replay(span, &mut self.state, &mut None, tick)?;
        self.code.scatter(&self.state, u);
        Ok(())
    }

    /// Takes weights from the end of a turn to its start.
    pub fn retreat(
        &mut self,
        leader: &Instance,
        span: [f64; 2],
        ends: Ends,
        whole: &mut [f64],
        slopes: &mut Slopes,
        tick: Tick,
    ) -> Result<(), Error> {
        let [mut weights, mut last] = [Vec::new(), Vec::new()];
        self.code.gather(whole, &mut weights);
        if weights.iter().all(|&weight| weight == 0.0) {
            return Ok(());
        }
        self.code.gather(ends.last, &mut last);
        self.take_up(leader, ends.first)?;
        let setup = self.part.setup();
        self.past.get_or_insert_with(|| Past::new(setup.span[0]));
        self.part.replay(span, &mut self.state, &mut self.past, tick)?;

        let calls = self.code.adjoint.as_ref().expect("the code is for an adjoint");
        let session = self.part.session();
        let flow = self.flow.get_or_insert_with(|| Flow::new(calls, session, setup, &weights));
        let past = self.past.as_ref().expect("the replay gives it back");
        flow.retreat(session, past, (span[1], &last), &mut weights, slopes, tick)?;
        self.code.scatter(&weights, whole);
        Ok(())
    }

    pub fn work(&self) -> Work {
        self.part.work()
    }

    /// Takes its inputs and its states from the whole model.
    fn take_up(&mut self, leader: &Instance, u: &[f64]) -> Result<(), Error> {
        self.code.gather(u, &mut self.state);
        self.catch_up(leader).map(drop)
    }

    /// Takes its inputs alone, and says whether any is new.
    fn catch_up(&mut self, leader: &Instance) -> Result<bool, Error> {
        let instance = &mut self.part.session().instance;
        let is_new = self.following.catch_up(leader, instance)?;
        if instance.is_bordered_pattern_stale() {
            self.flow.iter_mut().for_each(Flow::forget_pattern);
        }
        Ok(is_new)
    }
}
