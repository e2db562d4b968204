//! One group in a run, whichever solver it has.

use super::lanes::InLanes;
use super::plan::{Code, Operator};
use super::strands::{Seat, Strand, in_order};
use crate::gradient::{Ends, Slopes};
use crate::session::Session;
use crate::simulation::{Course, Tick, Turn};
use esmc_ode::Work;
use esmc_runtime::{Error, Instance};
use std::fmt;
use std::time::{Duration, Instant};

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

/// What the groups of a run borrow.
pub struct Seats<'p> {
    operators: &'p [Operator],
    seats: Vec<Vec<Seat<'p>>>,
}

pub struct Group<'a, 'p> {
    operator: &'p Operator,
    position: usize,
    solver: Solver<'a, 'p>,
    time: Duration,
}

enum Solver<'a, 'p> {
    Lanes(Box<InLanes<'p>>),
    Strands(Vec<Strand<'a, 'p>>),
}

impl<'p> Seats<'p> {
    pub fn new(operators: &'p [Operator], leader: &Session, course: &Course) -> Result<Self, esmc_driver::Error> {
        let seats = |operator: &'p Operator| match &operator.code {
            Code::Lanes(_) => Ok(Vec::new()),
            Code::Strands(strands, method) => {
                strands.iter().map(|code| Seat::new(code, *method, leader, course)).collect()
            }
        };
        Ok(Seats { seats: operators.iter().map(seats).collect::<Result<_, _>>()?, operators })
    }

    /// The groups, at the state `u`.
    pub fn groups<'a>(
        &'a mut self,
        leader: &Session,
        course: &Course,
        u: &[f64],
    ) -> Result<Vec<Group<'a, 'p>>, esmc_driver::Error> {
        let mut groups = Vec::new();
        for (operator, seats) in self.operators.iter().zip(&mut self.seats) {
            let solver = match &operator.code {
                Code::Lanes(code) => {
                    let lanes = InLanes::new(code, &course.setup, leader.program().execution, leader.crew.clone())?;
                    Solver::Lanes(Box::new(lanes))
                }
                Code::Strands(..) => {
                    Solver::Strands(seats.iter_mut().map(|seat| Strand::new(seat, u)).collect::<Result<_, _>>()?)
                }
            };
            groups.push(Group { operator, position: groups.len(), solver, time: Duration::ZERO });
        }
        Ok(groups)
    }
}

impl Group<'_, '_> {
    /// A turn of its own that is yet to be taken.
    pub fn turn(&self, span: [f64; 2]) -> Turn {
        Turn::new(self.position, span)
    }

    /// Takes `u` through a turn, and notes there how. No input changes before the horizon.
    pub fn advance(
        &mut self,
        leader: &Instance,
        turn: &mut Turn,
        horizon: f64,
        u: &mut [f64],
        tick: Tick,
    ) -> Result<(), Error> {
        let began = Instant::now();
        let outcome = match &mut self.solver {
            _ if turn.span[0] >= turn.span[1] => Ok(()),
            Solver::Lanes(lanes) => lanes.advance(leader, turn, horizon, u),
            Solver::Strands(strands) => in_order(strands, |one| one.advance(leader, turn.span, u, tick)),
        };
        self.time += began.elapsed();
        self.named(outcome).and_then(|()| tick())
    }

    /// Takes `u` through a turn that a run has taken before.
    pub fn replay(
        &mut self,
        leader: &Instance,
        turn: &Turn,
        u: &mut [f64],
        slopes: &mut Slopes,
        tick: Tick,
    ) -> Result<(), Error> {
        let outcome = match &mut self.solver {
            Solver::Lanes(lanes) => lanes.replay(leader, turn, u, slopes),
            Solver::Strands(strands) => in_order(strands, |one| one.replay(leader, turn.span, u, tick)),
        };
        self.named(outcome)
    }

    /// Takes weights from the end of such a turn to its start.
    pub fn retreat(
        &mut self,
        leader: &Instance,
        turn: &Turn,
        ends: Ends,
        weights: &mut [f64],
        slopes: &mut Slopes,
        tick: Tick,
    ) -> Result<(), Error> {
        let outcome = match &mut self.solver {
            Solver::Lanes(lanes) => lanes.retreat(leader, turn, ends.first, weights, slopes),
            Solver::Strands(strands) => {
                in_order(strands, |one| one.retreat(leader, turn.span, ends, weights, slopes, tick))
            }
        };
        self.named(outcome)
    }

    /// Adds to the slopes whatever it has kept back of them. `u` is any state.
    pub fn settle(&mut self, u: &[f64], slopes: &mut Slopes) -> Result<(), Error> {
        if let Solver::Lanes(lanes) = &mut self.solver { lanes.settle(u, slopes) } else { Ok(()) }
    }

    fn named(&self, outcome: Result<(), Error>) -> Result<(), Error> {
        let Some(name) = &self.operator.name else { return outcome };
        outcome.map_err(|why| Error::Invalid(format!("in the group `{name}`: {why}")))
    }

    pub fn summary(&self) -> GroupSummary {
        let mut work = Work::default();
        let (solver, parts) = match &self.solver {
            Solver::Lanes(lanes) => {
                work = lanes.work;
                (GroupSolver::Lanes, lanes.parts())
            }
            Solver::Strands(strands) => {
                strands.iter().for_each(|strand| work += strand.work());
                let implicit = if work.products == 0 { GroupSolver::Implicit } else { GroupSolver::Krylov };
                (if work.implicit_steps == 0 { GroupSolver::Explicit } else { implicit }, strands.len())
            }
        };
        GroupSummary { name: self.operator.name.clone().unwrap_or_default(), solver, parts, time: self.time, work }
    }
}
