//! Runs the steps that some observed values need, and takes each result before a later step can overwrite it.

use super::code::Code;
use super::machine::Machine;
use crate::Wanted;
use esmc_plan::{NO_FAULT, ObservePlan};

/// Working space that is kept, so that a request allocates nothing.
pub(super) struct Agenda {
    /// For each step, whether it must run.
    needed: Vec<bool>,
    /// In the order of their steps.
    pickups: Vec<Pickup>,
}

/// A part of a request, and the step that completes it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Pickup {
    step: usize,
    /// The position among the requests.
    request: usize,
    part: Part,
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

    /// # Safety
    /// The machine was made for this code, and the arguments of `rhs` are bound as [`Machine::run`] demands.
    pub unsafe fn run(&mut self, code: &Code, machine: &mut Machine, wanted: &mut [Wanted]) {
        let plan = &code.plan.observe;
        self.list_pickups(plan, wanted);
        self.mark_needed_steps(plan);
        let mut pickups = self.pickups.iter().peekable();
        for step in (0..plan.steps.len()).filter(|&step| self.needed[step]) {
            // SAFETY: the caller's promise.
            unsafe { machine.run(code, &plan.steps[step..=step]) };
            while let Some(pickup) = pickups.next_if(|pickup| pickup.step == step) {
                // SAFETY: the step that completes this part has just run.
                unsafe { pick_up(code, machine, &mut wanted[pickup.request], pickup.part) };
            }
        }
    }

    fn list_pickups(&mut self, plan: &ObservePlan, wanted: &[Wanted]) {
        self.pickups.clear();
        for (request, one) in wanted.iter().enumerate() {
            let observable = &plan.values[one.index];
            let status = observable.status.as_ref().unwrap_or(&observable.value);
            self.pickups.push(Pickup { step: observable.value.step, request, part: Part::Value });
            self.pickups.push(Pickup { step: status.step, request, part: Part::Status });
        }
        self.pickups.sort_unstable();
    }

    /// A step needs only earlier ones, so one pass backwards finds them all.
    fn mark_needed_steps(&mut self, plan: &ObservePlan) {
        self.needed.fill(false);
        for pickup in &self.pickups {
            self.needed[pickup.step] = true;
        }
        for step in (0..plan.steps.len()).rev() {
            if self.needed[step] {
                plan.needs[step].iter().for_each(|&earlier| self.needed[earlier] = true);
            }
        }
    }
}

/// # Safety
/// The last step that the machine ran is the one that completes this part.
unsafe fn pick_up(code: &Code, machine: &Machine, wanted: &mut Wanted, part: Part) {
    let observable = &code.plan.observe.values[wanted.index];
    match part {
        Part::Status => {
            // SAFETY: the caller's promise.
            wanted.status = observable.status.as_ref().map_or(NO_FAULT, |at| unsafe { machine.status(&at.place) });
        }
        Part::Value => {
            let cells = machine.array(&observable.value.place, &code.interface.observed[wanted.index].shape);
            // SAFETY: that step has left the value's dense cells there.
            wanted.values.copy_from_slice(unsafe { &*cells });
        }
    }
}
