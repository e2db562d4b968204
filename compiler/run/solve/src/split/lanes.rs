//! Advances a group whose cells are independent, with a cell or a column in each lane.

use super::lanes_back::Owed;
use super::member::{Cells, Kind};
use super::parabolas::Parabolas;
use super::pieces::{Need, Pieces};
use crate::Execution;
use crate::crew::Crew;
use crate::follower::Follower;
use crate::simulation::{Forcing, Piece, Turn};
use esmc_driver::{CellIntegrator, Executable, IntegratorTape, Pullback, compile_completed};
use esmc_isolate::{Coefficients, Member};
use esmc_ode::{Setup, Tolerances, Work};
use esmc_plan::lanes::Method;
use esmc_runtime::lanes::Weights;
use esmc_runtime::{Error, Instance};
use esmc_switches::Site;

/// After an amount has run away, the absolute tolerances are multiplied by this, but by no less than the second in all.
const CAUTION: f64 = 1e-3;
const LEAST_CAUTION: f64 = 1e-10;
/// About what a turn of a few attempts takes on Cranelift's code, for each unknown.
const SECONDS_FOR_AN_UNKNOWN: f64 = 1e-7;
/// The same for each coefficient that moves.
const SECONDS_FOR_A_COEFFICIENT: f64 = 1.5e-8;

/// What all runs of such a group share.
pub struct LaneCode {
    members: Vec<Member>,
    grid: Executable,
    signals: Vec<Site>,
    pub(super) coefficients: Coefficients,
    /// For an adjoint, that of the coefficients.
    pub(super) pullback: Option<Pullback>,
    kinds: Vec<Kind>,
    method: Method,
}

impl LaneCode {
    pub fn new(tapes: CellIntegrator, method: Method, execution: Execution) -> Result<Self, esmc_driver::Error> {
        let CellIntegrator { members, grid, coefficients, kinds, pullback } = tapes;
        let compile = |IntegratorTape { tape, lanes, request }| {
            compile_completed(tape, execution.backend, &request).map(|code| Kind { code, lanes })
        };
        Ok(LaneCode {
            grid: compile_completed(grid.tape, execution.backend, &execution.request())?,
            kinds: kinds.into_iter().map(compile).collect::<Result<_, _>>()?,
            signals: grid.switches.signals,
            members,
            coefficients,
            pullback,
            method,
        })
    }

    /// Tells the code of each kind how much it will run in so many turns.
    pub fn expect_turns(&self, turns: f64) {
        let Coefficients { call, own, .. } = &self.coefficients;
        let seconds = turns * (own.moving * self.members[0].family.cells()) as f64 * SECONDS_FOR_A_COEFFICIENT;
        self.grid.interface().entry(call.clone()).into_iter().for_each(|entry| self.grid.expect(entry, seconds));

        for (position, Kind { code, lanes }) in self.kinds.iter().enumerate() {
            // The calls of an attempt that has several are too unlike to guess at.
            let [attempt] = &lanes.attempts[self.method as usize][..] else { continue };
            let cells: usize =
                self.members.iter().filter(|one| one.kind == position).map(|one| one.family.cells()).sum();
            let seconds = turns * (cells * lanes.order.len()) as f64 * SECONDS_FOR_AN_UNKNOWN;
            code.expect(attempt.entry, seconds);
        }
    }

    pub fn executables(&self) -> impl Iterator<Item = &Executable> {
        [&self.grid].into_iter().chain(self.kinds.iter().map(|kind| &kind.code))
    }
}

/// Such a group in one run.
pub struct InLanes<'p> {
    pub(super) code: &'p LaneCode,
    crew: Crew,
    pub(super) grid: Follower,
    pub(super) pieces: Pieces<'p>,
    pub(super) members: Vec<Cells<'p>>,
    tolerances: Tolerances,
    /// Where its last turn ended, and whether that was on the way back through the groups.
    reached: f64,
    was_returning: bool,
    /// The part of the absolute tolerances that the cells are held to.
    pub(super) caution: f64,
    pub(super) owed: Owed,
    pub work: Work,
}

impl<'p> InLanes<'p> {
    pub fn new(
        code: &'p LaneCode,
        setup: &Setup,
        execution: Execution,
        crew: Crew,
    ) -> Result<Self, esmc_driver::Error> {
        let grid = Follower::new(&code.grid, execution)?;
        let cells =
            |member: &'p Member| Cells::new(member, &code.kinds[member.kind], code.grid.interface(), code.method);
        let parabolas = Parabolas::new(code.coefficients.clone(), code.members[0].family.cells())?;
        let reltol = setup.tolerances.relative;
        let forcing = Forcing::new(&grid.instance, &code.signals, setup.span, reltol);
        Ok(InLanes {
            pieces: Pieces::new(forcing, parabolas, reltol),
            members: code.members.iter().map(cells).collect::<Result<_, _>>()?,
            tolerances: setup.tolerances.clone(),
            grid,
            reached: f64::NAN,
            was_returning: false,
            caution: 1.0,
            owed: Owed::default(),
            work: Work::default(),
            code,
            crew,
        })
    }

    /// The number of cells or columns.
    pub(super) fn cells(&self) -> usize {
        self.members[0].places.cells()
    }

    /// The number of parts that take steps of their own.
    pub fn parts(&self) -> usize {
        self.cells() * self.members.len()
    }

    /// Takes `u` through a turn, and notes there how. No input changes before the horizon.
    pub fn advance(&mut self, leader: &Instance, turn: &mut Turn, horizon: f64, u: &mut [f64]) -> Result<(), Error> {
        if self.grid.catch_up(leader)? | (self.reached != turn.span[0]) {
            self.pieces.restart(turn.span[0]);
        }
        self.face(turn)?;
        let mut done = 0;
        loop {
            match self.take_turn(turn, horizon, u, &mut done) {
                Err(_) if self.caution > LEAST_CAUTION && self.members.iter().any(Cells::may_have_run_away) => {
                    self.caution *= CAUTION
                }
                outcome => return outcome,
            }
            self.pieces.restart(turn.span[0]);
        }
    }

    /// Takes up the steps of the last turn that came after the same group.
    pub(super) fn face(&mut self, turn: &Turn) -> Result<(), Error> {
        if std::mem::replace(&mut self.was_returning, turn.is_returning) == turn.is_returning {
            return Ok(());
        }
        self.members.iter_mut().try_for_each(|cells| cells.integrator.exchange_records())
    }

    /// Takes the members after the first `done` through a turn, and counts them. The others stay as they were in `u`.
    fn take_turn(&mut self, turn: &mut Turn, horizon: f64, u: &mut [f64], done: &mut usize) -> Result<(), Error> {
        let [start, end] = turn.span;
        // One piece may serve many turns, unless its coefficients follow what the other groups move.
        let horizon = if self.code.coefficients.read_states { end } else { horizon };
        turn.pieces.clear();
        turn.caution = self.caution;
        self.reached = start;
        while self.reached < end {
            let need = Need { start: self.reached, end, turn: end - start, horizon };
            let piece = self.pieces.cover(&mut self.grid.instance, need, u)?;
            let until = piece.span[1].min(end);
            // Most turns have one piece, and a member then stays in the cache from the first of these to the last.
            for member in *done..self.members.len() {
                if self.reached == start {
                    self.members[member].gather(u);
                }
                self.integrate(member, piece, [self.reached, until], None)?;
                if until == end {
                    self.members[member].scatter(u);
                    *done += 1;
                }
            }
            turn.pieces.push(piece);
            self.reached = until;
        }
        Ok(())
    }

    /// Takes a member through a span of the piece that is fitted, and any weights back through that.
    pub(super) fn integrate(
        &mut self,
        member: usize,
        piece: Piece,
        span: [f64; 2],
        weights: Option<Weights>,
    ) -> Result<(), Error> {
        // The cells' own time counts from the middle of the piece.
        let [first, last] = piece.span;
        let span = span.map(|t| (t - first) - (last - first) / 2.0);
        let cells = &mut self.members[member];
        cells.set_tolerances(&self.tolerances, self.caution)?;
        self.work.implicit_steps += cells.integrate(&self.pieces.parabolas, span, weights, &self.crew)?;
        Ok(())
    }
}
