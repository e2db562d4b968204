//! Advances a group whose cells read one another, by a simulation of its own for each of its strands.

use crate::Execution;
use crate::follower::Following;
use crate::program::{Program, Time};
use crate::session::Session;
use crate::simulation::{Course, Part, Tick, Unobserved, rounding};
use crate::tolerances::scaled;
use esmc_ode::{Absolute, Method, Work};
use esmc_plan::Interface;
use esmc_runtime::{Error, Instance};
use std::ops::Range;

/// What all runs of a strand share.
pub struct StrandCode {
    pub program: Program,
    /// Where its states lie in the whole model's.
    blocks: Vec<Range<usize>>,
}

impl StrandCode {
    pub fn new(
        strand: esmc_driver::Strand,
        whole: &Interface,
        method: Method,
        execution: Execution,
    ) -> Result<Self, esmc_driver::Error> {
        let program = Program::new(&strand.lowered, Time::Advances, execution)?;
        program.compile_for(method)?;
        let block = |&position: &usize| {
            let state = &whole.states[position];
            let start = state.offset.constant() as usize;
            start..start + state.variable.count(&[])
        };
        Ok(StrandCode { blocks: strand.states.iter().map(block).collect(), program })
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
}

impl<'a, 'p> Strand<'a, 'p> {
    pub fn new(Seat { code, session, course, observer }: &'a mut Seat<'p>, u: &[f64]) -> Result<Self, Error> {
        let mut state = Vec::new();
        code.gather(u, &mut state);
        Ok(Strand { part: Part::new(session, &state, course, observer)?, following: Following::default(), code, state })
    }

    pub fn advance(&mut self, leader: &Instance, span: [f64; 2], u: &mut [f64], tick: Tick) -> Result<(), Error> {
        let is_new = self.following.catch_up(leader, self.part.instance())?;
        self.code.gather(u, &mut self.state);
        self.part.advance(span, &mut self.state, is_new, tick)?;
        self.code.scatter(&self.state, u);
        Ok(())
    }

    pub fn work(&self) -> Work {
        self.part.work()
    }
}
