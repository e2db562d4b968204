//! Runs the steps that some observed values need, and takes each result before a later step can overwrite it.

use super::{Code, Machine, count};
use crate::Wanted;
use esmc_plan::NO_FAULT;

/// Working space that is kept, so that a request allocates nothing.
pub(super) struct Agenda {
    needed: Vec<bool>,
    /// A step, the position of a request, and which of its parts that step completes; sorted.
    pickups: Vec<(usize, usize, Part)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Value,
    Status,
}

impl Agenda {
    pub fn new(code: &Code) -> Self {
        let plan = &code.plan.observe;
        Agenda { needed: vec![false; plan.steps.len()], pickups: Vec::with_capacity(2 * plan.values.len()) }
    }

    pub fn run(&mut self, code: &Code, machine: &mut Machine, wanted: &mut [Wanted]) {
        self.prepare(code, wanted);
        let (plan, mut pickups) = (&code.plan.observe, self.pickups.iter().peekable());
        for (index, step) in plan.steps.iter().enumerate().filter(|&(index, _)| self.needed[index]) {
            machine.run(code, step);
            while let Some(&(_, position, part)) = pickups.next_if(|pickup| pickup.0 == index) {
                pick_up(code, machine, &mut wanted[position], part);
            }
        }
    }

    fn prepare(&mut self, code: &Code, wanted: &[Wanted]) {
        let plan = &code.plan.observe;
        self.pickups.clear();
        for (position, one) in wanted.iter().enumerate() {
            let observable = &plan.values[one.index];
            self.pickups.push((observable.value.step, position, Part::Value));
            self.pickups.push((observable.status.as_ref().unwrap_or(&observable.value).step, position, Part::Status));
        }
        self.pickups.sort_unstable();
        self.needed.fill(false);
        self.pickups.iter().for_each(|&(step, ..)| self.needed[step] = true);
        for step in (0..plan.steps.len()).rev() {
            if self.needed[step] {
                plan.needs[step].iter().for_each(|&earlier| self.needed[earlier] = true);
            }
        }
    }
}

fn pick_up(code: &Code, machine: &Machine, wanted: &mut Wanted, part: Part) {
    let observable = &code.plan.observe.values[wanted.index];
    match part {
        Part::Status => wanted.status = observable.status.as_ref().map_or(NO_FAULT, |at| machine.status(&at.place)),
        Part::Value => {
            let len = count(&code.interface.observed[wanted.index].shape, &machine.sizes);
            // SAFETY: the step that has just run left the value's dense cells there.
            let cells = unsafe { std::slice::from_raw_parts(machine.address(&observable.value.place).cast(), len) };
            wanted.values.copy_from_slice(cells);
        }
    }
}
