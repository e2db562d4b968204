//! Advances a group whose cells are independent, with a cell or a column in each lane.

use super::lanes_back::Owed;
use super::parabolas::Parabolas;
use super::pieces::{Need, Pieces};
use crate::Execution;
use crate::cells::places;
use crate::crew::Crew;
use crate::follower::Follower;
use crate::simulation::{Forcing, Piece, Turn};
use esmc_driver::{CellIntegrator, Executable, Pullback, compile_completed, lane_integrator};
use esmc_isolate::{Coefficients, Family};
use esmc_ode::{Absolute, Setup, Tolerances, Work};
use esmc_plan::lanes::{Lanes, Method};
use esmc_runtime::lanes::{Integrator, Outcome, Places, Record, Resumption, Weights};
use esmc_runtime::{Error, Instance, zeros};
use esmc_switches::Site;
use std::cell::Cell;

/// After an amount has run away, the absolute tolerances are multiplied by this, but by no less than the second in all.
const CAUTION: f64 = 1e-3;
const LEAST_CAUTION: f64 = 1e-10;
/// The absolute tolerance of a state that is 0 in every cell.
const FINEST: f64 = 1e-30;

/// What all runs of such a group share.
pub struct LaneCode {
    family: Family,
    grid: Executable,
    signals: Vec<Site>,
    pub(super) coefficients: Coefficients,
    /// For an adjoint, that of the coefficients.
    pub(super) pullback: Option<Pullback>,
    cell: Executable,
    lanes: Lanes,
    method: Method,
}

impl LaneCode {
    pub fn new(tapes: CellIntegrator, method: Method, execution: Execution) -> Result<Self, esmc_driver::Error> {
        let CellIntegrator { family, grid, coefficients, integrator, pullback } = tapes;
        Ok(LaneCode {
            grid: compile_completed(grid.tape, execution.backend, &execution.request())?,
            cell: compile_completed(integrator.tape, execution.backend, &integrator.request)?,
            signals: grid.switches.signals,
            lanes: integrator.lanes,
            family,
            coefficients,
            pullback,
            method,
        })
    }

    pub fn executables(&self) -> [&Executable; 2] {
        [&self.grid, &self.cell]
    }
}

/// Such a group in one run.
pub struct InLanes<'p> {
    pub(super) code: &'p LaneCode,
    crew: Crew,
    pub(super) grid: Follower,
    pub(super) pieces: Pieces<'p>,
    pub(super) integrator: Integrator,
    tolerances: Tolerances,
    pub(super) places: Places,
    /// The group's states, with the cell as the fastest index.
    pub(super) cells: Vec<f64>,
    /// The largest size that each of those states has had.
    pub(super) peaks: Vec<f64>,
    /// Where its last turn ended.
    reached: f64,
    /// Whether that was on the way back through the groups, and the steps with which the other way's turns start.
    was_returning: bool,
    other_steps: Vec<f64>,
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
        let grid = execution.start(&code.grid)?;
        let places = places(&code.family, code.grid.interface());
        let mut integrator = lane_integrator(code.cell.clone(), code.lanes.clone())?;
        integrator.set_cells(places.cells())?;
        integrator.set_method(Some(code.method));
        // The other groups upset the cells before each turn, much as they did before the last.
        integrator.set_resumption(Resumption::AfterFirstStep);
        let reltol = setup.tolerances.relative;
        let forcing = Forcing::new(&grid, &code.signals, setup.span, reltol);
        Ok(InLanes {
            pieces: Pieces::new(forcing, Parabolas::new(code.coefficients.clone(), places.cells())?, reltol),
            cells: zeros(places.cells() * places.unknowns())?,
            peaks: vec![0.0; code.family.states.len()],
            tolerances: setup.tolerances.clone(),
            grid: Follower::new(grid),
            reached: f64::NAN,
            was_returning: false,
            other_steps: zeros(places.cells())?,
            caution: 1.0,
            owed: Owed::default(),
            work: Work::default(),
            code,
            crew,
            integrator,
            places,
        })
    }

    /// The number of cells or columns.
    pub fn count(&self) -> usize {
        self.places.cells()
    }

    /// Takes `u` through a turn, and notes there how. No input changes before the horizon.
    pub fn advance(&mut self, leader: &Instance, turn: &mut Turn, horizon: f64, u: &mut [f64]) -> Result<(), Error> {
        if self.grid.catch_up(leader)? | (self.reached != turn.span[0]) {
            self.pieces.restart(turn.span[0]);
        }
        self.face(turn);
        loop {
            match self.take_turn(turn, horizon, u) {
                Err(_) if self.caution > LEAST_CAUTION && self.may_have_run_away() => self.caution *= CAUTION,
                outcome => return outcome,
            }
            self.pieces.restart(turn.span[0]);
        }
    }

    /// Takes up the steps of the last turn that came after the same group.
    pub(super) fn face(&mut self, turn: &Turn) {
        if std::mem::replace(&mut self.was_returning, turn.is_returning) != turn.is_returning {
            self.integrator.exchange_next_steps(&mut self.other_steps);
        }
    }

    /// After an error, `u` is as it was.
    fn take_turn(&mut self, turn: &mut Turn, horizon: f64, u: &mut [f64]) -> Result<(), Error> {
        let [start, end] = turn.span;
        // One piece may serve many turns, unless its coefficients follow what the other groups move.
        let horizon = if self.code.coefficients.read_states { end } else { horizon };
        turn.pieces.clear();
        turn.caution = self.caution;
        self.places.gather(u, &mut self.cells);
        self.reached = start;
        while self.reached < end {
            let need = Need { start: self.reached, end, turn: end - start, horizon };
            let piece = self.pieces.cover(&mut self.grid.instance, need, u)?;
            let until = piece.span[1].min(end);
            self.integrate(piece, [self.reached, until], None)?;
            turn.pieces.push(piece);
            self.reached = until;
        }
        self.scatter(u);
        Ok(())
    }

    /// Puts the cells back. An amount that has dipped below 0 within its tolerance rests on 0, as it does in a run that
    /// is not split, since another group may be unable to go on from below.
    pub(super) fn scatter(&self, u: &mut [f64]) {
        let Lanes { order, is_amount, .. } = &self.code.lanes;
        let cells = self.places.cells();
        let u = Cell::from_mut(u).as_slice_of_cells();
        for (&element, &is_amount) in order.iter().zip(is_amount) {
            let floor = if is_amount { -self.integrator.absolute_tolerance(element) } else { 0.0 };
            self.places.visit(u, element, 0..cells, &self.cells[element * cells..], |place, &value| {
                let has_dipped = (floor <= value) & (value < 0.0) & (place.get() >= 0.0);
                place.set(if has_dipped { 0.0 } else { value });
            });
        }
    }

    /// An amount that is below 0 by less than the absolute tolerance can react with itself and fall without end.
    fn may_have_run_away(&self) -> bool {
        let has_stalled = |record: Record| matches!(record.outcome, Outcome::Stalled | Outcome::NotFinite);
        self.code.lanes.is_amount.contains(&true) && self.integrator.records().any(has_stalled)
    }

    /// By default, a state's absolute tolerance follows its largest size, as in a run that is not split.
    fn set_tolerances(&mut self) -> Result<(), Error> {
        let relative = self.tolerances.relative;
        let depth = match self.tolerances.absolute {
            Absolute::Fixed(absolute) => {
                return self.integrator.set_tolerances(None, relative, self.caution * absolute);
            }
            Absolute::Scaled { depth, .. } => self.caution * depth,
        };
        let cells = self.places.cells();
        for (state, peak) in self.code.cell.interface().states.iter().zip(&mut self.peaks) {
            let values = &self.cells[state.offset.constant() as usize * cells..][..state.variable.count(&[]) * cells];
            *peak = values.iter().fold(*peak, |peak, value| peak.max(value.abs()));
            self.integrator.set_tolerances(
                Some(&state.variable.name),
                relative,
                (depth * peak.min(1.0)).max(FINEST),
            )?;
        }
        Ok(())
    }

    /// Takes the cells through a span of the piece that is fitted, and any weights back through that.
    pub(super) fn integrate(&mut self, piece: Piece, span: [f64; 2], weights: Option<Weights>) -> Result<(), Error> {
        self.set_tolerances()?;
        // The cells' own time counts from the middle of the piece.
        let [first, last] = piece.span;
        let span = span.map(|t| (t - first) - (last - first) / 2.0);
        let InLanes { integrator, cells, pieces: Pieces { parabolas, .. }, .. } = self;
        let outcome = self.crew.lend(|threads| match weights {
            Some(weights) => integrator.pull_back(span, cells, weights, parabolas, threads),
            None => integrator.integrate(span, cells, parabolas, threads),
        });
        if let Some(cell) = self.integrator.records().position(|record| record.outcome != Outcome::Done) {
            let cause = self.integrator.cause(cell).unwrap_or_default();
            return Err(Error::Invalid(format!("at {}, {cause}", self.describe(cell))));
        }
        self.work.implicit_steps += self.integrator.records().map(|record| u64::from(record.attempts)).sum::<u64>();
        outcome
    }

    /// A cell's subscripts, such as `x = 3, y = 1`.
    fn describe(&self, mut cell: usize) -> String {
        let subscript = |direction: &esmc_isolate::Direction| {
            let index = cell % direction.len + 1;
            cell /= direction.len;
            format!("{} = {index}", if direction.set.is_empty() { "index" } else { &direction.set })
        };
        self.code.family.directions.iter().map(subscript).collect::<Vec<_>>().join(", ")
    }
}
