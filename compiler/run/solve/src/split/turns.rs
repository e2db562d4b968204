//! Takes split steps, by giving each group its turn.

use super::group::{Group, GroupSummary, Seats};
use super::plan::{Operator, Plan};
use crate::session::Session;
use crate::simulation::{self, Course, News, Observer, Outcome, SplitStep, Splitter, Stop, Turn};
use esmc_model::Splitting;
use esmc_ode::{Absolute, Setup, Tolerances};
use esmc_runtime::{Error, Instance};

/// A step that would end within this part of a whole one from its start is none.
const SLIVER: f64 = 1e-9;

/// As [`simulation::simulate`], in split steps.
pub fn simulate(
    plan: &Plan,
    session: &mut Session,
    u: Vec<f64>,
    course: &Course,
    observer: &mut dyn Observer,
) -> (Outcome, Vec<GroupSummary>) {
    try_to_simulate(plan, session, u, course, observer).unwrap_or_else(|error| {
        let reason = error.report().diagnostics.first().map_or("", |finding| finding.message()).to_owned();
        (Outcome { stop: Some(Stop { time: course.setup.span[0], reason }), ..Outcome::default() }, Vec::new())
    })
}

fn try_to_simulate(
    plan: &Plan,
    session: &mut Session,
    u: Vec<f64>,
    course: &Course,
    observer: &mut dyn Observer,
) -> Result<(Outcome, Vec<GroupSummary>), esmc_driver::Error> {
    plan.operators.iter().for_each(|operator| operator.expect_turns(course.setup.duration() / plan.step));
    let mut seats = Seats::new(&plan.operators, session, course)?;
    let groups = seats.groups(session, course, &u)?;
    let Setup { span, ref tolerances, .. } = course.setup;
    let mut turns = Turns { plan, span, reltol: tolerances.relative, groups, steps: 0, first_waits_at: None };
    // The groups judge their own steps, so the whole needs no tolerance that follows the solution.
    let tolerances = Tolerances { absolute: Absolute::Fixed(1.0), ..course.setup.tolerances.clone() };
    let setup = Setup { tolerances, ..course.setup.clone() };
    let course = Course { setup, stop_for_output: true, ..course.clone() };
    let outcome = simulation::simulate_by(Some(&mut turns), session, u, &course, observer);
    Ok((outcome, turns.groups.iter().map(Group::summary).collect()))
}

struct Turns<'a, 'p> {
    plan: &'p Plan,
    span: [f64; 2],
    reltol: f64,
    groups: Vec<Group<'a, 'p>>,
    /// The steps that have been tried.
    steps: u64,
    /// Where the first group is, if it has left the second half of the last step to this one.
    first_waits_at: Option<f64>,
}

impl Splitter for Turns<'_, '_> {
    /// Steps lie on one grid from the start, whatever else has ended some of them.
    fn next_end(&self, t: f64) -> f64 {
        let start = self.span[0];
        let passed = ((t - start) / self.plan.step + SLIVER).floor();
        (start + (passed + 1.0) * self.plan.step).max(t.next_up())
    }

    fn sliver(&self) -> f64 {
        SLIVER * self.plan.step
    }

    /// A straight line errs by the square of its length.
    fn shortest(&self) -> f64 {
        self.reltol.sqrt() * self.plan.step.min(self.span[1] - self.span[0])
    }

    fn advance(
        &mut self,
        leader: &Instance,
        step: SplitStep,
        u: &mut [f64],
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        let [start, end] = step.span;
        let mut advance = |group: &mut Group, span, is_returning| {
            let mut tick = || observer.progress(start).map_err(Error::Invalid);
            let mut turn = Turn { is_returning, ..group.turn(span) };
            group.advance(leader, &mut turn, step.horizon, u, &mut tick)?;
            observer.hear(News::Turn(turn, u))
        };
        let (last, others) = self.groups.split_last_mut().expect("a split run has a group");
        if self.plan.order == Splitting::Lie {
            others.iter_mut().chain([last]).try_for_each(|group| advance(group, [start, end], false))?;
        } else {
            let middle = start + (end - start) / 2.0;
            for group in others.iter_mut() {
                advance(group, [self.first_waits_at.take().unwrap_or(start), middle], false)?;
            }
            advance(last, [start, end], false)?;
            // The first group ends this step and begins the next, and one turn does for both if nothing comes between.
            let is_unseen = end < step.horizon;
            self.first_waits_at = (is_unseen && !others.is_empty()).then_some(middle);
            let mut ending = others.iter_mut().skip(usize::from(is_unseen)).rev();
            ending.try_for_each(|group| advance(group, [middle, end], true))?;
        }
        self.steps += 1;
        if self.steps.is_power_of_two() {
            let ahead = simulation::work_ahead(self.span, end);
            self.plan.operators.iter().flat_map(Operator::executables).for_each(|code| code.foresee(ahead));
        }
        Ok(())
    }
}
