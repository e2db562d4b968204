//! Takes split steps: gives each group its turn, and keeps account of the time that it takes.

use super::lanes::InLanes;
use super::plan::{Code, Operator, Plan};
use crate::follower::Following;
use crate::session::Session;
use crate::simulation::{self, Course, Observer, Outcome, Part, Splitter, Stop, Tick, Unobserved};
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
    /// The time that it took, with that of compiling what it was the first to call.
    pub time: Duration,
    /// Its work. For lanes, the steps are those that all cells tried.
    pub work: Work,
}

/// What advances a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GroupSolver {
    /// A Rosenbrock method in lanes, on so many independent cells or columns.
    Lanes(usize),
    /// The explicit method, on the whole state.
    Explicit,
    /// An implicit method, on the whole state.
    Implicit,
    /// An implicit method with a Krylov solver, on the whole state.
    Krylov,
}

impl fmt::Display for GroupSolver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            GroupSolver::Lanes(cells) => write!(f, "Rosenbrock on {cells} independent parts"),
            GroupSolver::Explicit => f.write_str("explicit"),
            GroupSolver::Implicit => f.write_str("implicit"),
            GroupSolver::Krylov => f.write_str("implicit, with a Krylov solver"),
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

fn try_to_simulate(
    plan: &Plan,
    session: &mut Session,
    u: Vec<f64>,
    course: &Course,
    observer: &mut dyn Observer,
) -> Result<(Outcome, Vec<GroupSummary>), esmc_driver::Error> {
    let mut seats =
        plan.operators.iter().map(|operator| Seat::new(operator, session, course)).collect::<Result<Vec<_>, _>>()?;
    let mut groups = Vec::new();
    for (operator, seat) in plan.operators.iter().zip(&mut seats) {
        let solver = match (&operator.code, seat) {
            (Code::Lanes(code), _) => Solver::Lanes(Box::new(InLanes::new(
                code,
                &course.setup,
                session.program().execution,
                session.crew.clone(),
            )?)),
            (Code::Whole(..), seat) => {
                let Seat { session, course, observer } = seat.as_mut().expect("such a group has a seat");
                Solver::Whole(Box::new(Part::new(session, &u, course, observer)?), Following::default())
            }
        };
        groups.push(Group { operator, solver, time: Duration::ZERO });
    }

    let mut turns = Turns { plan, span: course.setup.span, reltol: course.setup.tolerances.relative, groups, steps: 0 };
    // The groups judge their own steps, so the whole needs no tolerance that follows the solution.
    let tolerances = Tolerances { absolute: Absolute::Fixed(1.0), ..course.setup.tolerances.clone() };
    let setup = Setup { tolerances, ..course.setup.clone() };
    let course = Course { setup, stop_for_output: true, ..course.clone() };
    let outcome = simulation::simulate_by(Some(&mut turns), session, u, &course, observer);
    Ok((outcome, turns.groups.iter().map(Group::summary).collect()))
}

/// What the simulation of a group's whole state borrows.
struct Seat<'p> {
    session: Session<'p>,
    course: Course,
    observer: Unobserved,
}

impl<'p> Seat<'p> {
    fn new(operator: &'p Operator, leader: &Session, course: &Course) -> Result<Option<Self>, esmc_driver::Error> {
        let Code::Whole(program, method) = &operator.code else { return Ok(None) };
        let setup = Setup { method: *method, ..course.setup.clone() };
        let session = Session::following(program, leader.crew.clone(), *method)?;
        Ok(Some(Seat { session, course: Course { setup, ..course.clone() }, observer: Unobserved }))
    }
}

struct Turns<'a, 'p> {
    plan: &'p Plan,
    span: [f64; 2],
    reltol: f64,
    groups: Vec<Group<'a, 'p>>,
    /// The steps that have been tried.
    steps: u64,
}

struct Group<'a, 'p> {
    operator: &'p Operator,
    solver: Solver<'a, 'p>,
    time: Duration,
}

enum Solver<'a, 'p> {
    Lanes(Box<InLanes<'p>>),
    Whole(Box<Part<'a, 'p>>, Following),
}

impl Group<'_, '_> {
    fn advance(&mut self, leader: &Instance, span: [f64; 2], u: &mut [f64], tick: Tick) -> Result<(), Error> {
        let began = Instant::now();
        let outcome = match &mut self.solver {
            _ if span[0] >= span[1] => Ok(()),
            Solver::Lanes(lanes) => lanes.advance(leader, span, u),
            Solver::Whole(part, following) => {
                following.catch_up(leader, part.instance()).and_then(|is_new| part.advance(span, u, is_new, tick))
            }
        };
        self.time += began.elapsed();
        outcome.map_err(|why| Error::Invalid(format!("in the group `{}`: {why}", self.operator.name)))?;
        tick()
    }

    fn summary(&self) -> GroupSummary {
        let (solver, work) = match &self.solver {
            Solver::Lanes(lanes) => (GroupSolver::Lanes(lanes.count()), lanes.work),
            Solver::Whole(part, _) => match part.work() {
                work @ Work { implicit_steps: 0, .. } => (GroupSolver::Explicit, work),
                work @ Work { products: 0, .. } => (GroupSolver::Implicit, work),
                work => (GroupSolver::Krylov, work),
            },
        };
        GroupSummary { name: self.operator.name.clone(), solver, time: self.time, work }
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

    fn advance(&mut self, leader: &Instance, [start, end]: [f64; 2], u: &mut [f64], tick: Tick) -> Result<(), Error> {
        let (last, others) = self.groups.split_last_mut().expect("a split run has a group");
        if self.plan.order == Splitting::Lie {
            others.iter_mut().chain([last]).try_for_each(|group| group.advance(leader, [start, end], u, tick))?;
        } else {
            let middle = start + (end - start) / 2.0;
            others.iter_mut().try_for_each(|group| group.advance(leader, [start, middle], u, tick))?;
            last.advance(leader, [start, end], u, tick)?;
            others.iter_mut().rev().try_for_each(|group| group.advance(leader, [middle, end], u, tick))?;
        }
        self.steps += 1;
        if self.steps.is_power_of_two() {
            let ahead = (self.span[1] - end) / (end - self.span[0]);
            self.plan.operators.iter().flat_map(Operator::executables).for_each(|code| code.foresee(ahead));
        }
        Ok(())
    }
}
