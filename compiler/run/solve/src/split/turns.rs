//! Takes split steps: gives each group its turn, and keeps account of the time that it takes.

use super::lanes::InLanes;
use super::plan::{Code, Operator, Plan};
use super::strands::{Seat, Strand};
use crate::session::Session;
use crate::simulation::{self, Course, Observer, Outcome, SplitStep, Splitter, Stop, Tick};
use esmc_model::Splitting;
use esmc_ode::{Absolute, Setup, Tolerances, Work};
use esmc_runtime::{Error, Instance};
use std::fmt;
use std::time::{Duration, Instant};

/// A step that would end within this part of a whole one from its start is none.
const SLIVER: f64 = 1e-9;

/// What one group did in a split run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GroupSummary {
    /// Its components, as they were named.
    pub name: String,
    /// What advanced it.
    pub solver: GroupSolver,
    /// How many independent parts it has: cells, columns, or sets of variables.
    pub parts: usize,
    /// The time that it took, with that of compiling what it was the first to call.
    pub time: Duration,
    /// The work of all its parts. For lanes, the steps include those that were rejected.
    pub work: Work,
}

/// What advances a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GroupSolver {
    /// A Rosenbrock method in lanes.
    Lanes,
    /// The explicit method.
    Explicit,
    /// An implicit method.
    Implicit,
    /// An implicit method with a Krylov solver.
    Krylov,
}

impl fmt::Display for GroupSolver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            GroupSolver::Lanes => f.write_str("Rosenbrock"),
            GroupSolver::Explicit => f.write_str("explicit"),
            GroupSolver::Implicit => f.write_str("implicit"),
            GroupSolver::Krylov => f.write_str("implicit with a Krylov solver"),
        }
    }
}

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

fn try_to_simulate<'p>(
    plan: &'p Plan,
    session: &mut Session,
    u: Vec<f64>,
    course: &Course,
    observer: &mut dyn Observer,
) -> Result<(Outcome, Vec<GroupSummary>), esmc_driver::Error> {
    let seats = |operator: &'p Operator| match &operator.code {
        Code::Lanes(_) => Ok(Vec::new()),
        Code::Strands(strands, method) => {
            strands.iter().map(|code| Seat::new(code, *method, session, course)).collect()
        }
    };
    let mut seats = plan.operators.iter().map(seats).collect::<Result<Vec<_>, _>>()?;
    let mut groups = Vec::new();
    for (operator, seats) in plan.operators.iter().zip(&mut seats) {
        let solver = match &operator.code {
            Code::Lanes(code) => {
                let lanes = InLanes::new(code, &course.setup, session.program().execution, session.crew.clone())?;
                Solver::Lanes(Box::new(lanes))
            }
            Code::Strands(..) => {
                Solver::Strands(seats.iter_mut().map(|seat| Strand::new(seat, &u)).collect::<Result<_, _>>()?)
            }
        };
        groups.push(Group { operator, solver, time: Duration::ZERO });
    }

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

struct Group<'a, 'p> {
    operator: &'p Operator,
    solver: Solver<'a, 'p>,
    time: Duration,
}

enum Solver<'a, 'p> {
    Lanes(Box<InLanes<'p>>),
    Strands(Vec<Strand<'a, 'p>>),
}

impl Group<'_, '_> {
    fn advance(&mut self, leader: &Instance, turn: SplitStep, u: &mut [f64], tick: Tick) -> Result<(), Error> {
        let span = turn.span;
        let began = Instant::now();
        let outcome = match &mut self.solver {
            _ if span[0] >= span[1] => Ok(()),
            Solver::Lanes(lanes) => lanes.advance(leader, turn, u),
            Solver::Strands(strands) => strands.iter_mut().try_for_each(|strand| strand.advance(leader, span, u, tick)),
        };
        self.time += began.elapsed();
        outcome.map_err(|why| Error::Invalid(format!("in the group `{}`: {why}", self.operator.name)))?;
        tick()
    }

    fn summary(&self) -> GroupSummary {
        let mut work = Work::default();
        let (solver, parts) = match &self.solver {
            Solver::Lanes(lanes) => {
                work = lanes.work;
                (GroupSolver::Lanes, lanes.count())
            }
            Solver::Strands(strands) => {
                strands.iter().for_each(|strand| work += strand.work());
                let implicit = if work.products == 0 { GroupSolver::Implicit } else { GroupSolver::Krylov };
                (if work.implicit_steps == 0 { GroupSolver::Explicit } else { implicit }, strands.len())
            }
        };
        GroupSummary { name: self.operator.name.clone(), solver, parts, time: self.time, work }
    }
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

    fn advance(&mut self, leader: &Instance, step: SplitStep, u: &mut [f64], tick: Tick) -> Result<(), Error> {
        let [start, end] = step.span;
        let mut advance = |group: &mut Group, span| group.advance(leader, SplitStep { span, ..step }, u, tick);
        let (last, others) = self.groups.split_last_mut().expect("a split run has a group");
        if self.plan.order == Splitting::Lie {
            others.iter_mut().chain([last]).try_for_each(|group| advance(group, [start, end]))?;
        } else {
            let middle = start + (end - start) / 2.0;
            for group in others.iter_mut() {
                advance(group, [self.first_waits_at.take().unwrap_or(start), middle])?;
            }
            advance(last, [start, end])?;
            // The first group ends this step and begins the next, and one turn does for both if nothing comes between.
            let is_unseen = end < step.horizon;
            self.first_waits_at = (is_unseen && !others.is_empty()).then_some(middle);
            let mut ending = others.iter_mut().skip(usize::from(is_unseen)).rev();
            ending.try_for_each(|group| advance(group, [middle, end]))?;
        }
        self.steps += 1;
        if self.steps.is_power_of_two() {
            let ahead = (self.span[1] - end) / (end - self.span[0]);
            self.plan.operators.iter().flat_map(Operator::executables).for_each(|code| code.foresee(ahead));
        }
        Ok(())
    }
}
