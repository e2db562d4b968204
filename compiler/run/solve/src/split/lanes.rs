//! Advances a group whose cells are independent, with a cell or a column in each lane.

use super::parabolas::Parabolas;
use crate::Execution;
use crate::cells::places;
use crate::crew::Crew;
use crate::follower::Follower;
use crate::simulation::{Forcing, SplitStep};
use esmc_driver::{CellIntegrator, Executable, compile_completed, lane_integrator};
use esmc_isolate::{Coefficients, Family};
use esmc_ode::{Absolute, Bounds, Setup, Tolerances, Work};
use esmc_plan::lanes::{Lanes, Method};
use esmc_runtime::lanes::{Integrator, Outcome, Places, Record};
use esmc_runtime::stops::just_after;
use esmc_runtime::{Error, Instance, zeros};
use esmc_switches::Site;
use std::cell::Cell;

/// A piece is not halved to less than this part of its group's turn.
const SHORTEST_PIECE: f64 = 1e-6;
/// Nor is a stride through a crowd of stops, to less than this part of what is left of it.
const SHORTEST_STRIDE: f64 = 0.05;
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
    coefficients: Coefficients,
    cell: Executable,
    lanes: Lanes,
    method: Method,
}

impl LaneCode {
    pub fn new(tapes: CellIntegrator, method: Method, execution: Execution) -> Result<Self, esmc_driver::Error> {
        let CellIntegrator { family, grid, coefficients, integrator } = tapes;
        Ok(LaneCode {
            grid: compile_completed(grid.tape, execution.backend, &execution.request())?,
            cell: compile_completed(integrator.tape, execution.backend, &integrator.request)?,
            signals: grid.switches.signals,
            lanes: integrator.lanes,
            family,
            coefficients,
            method,
        })
    }

    pub fn executables(&self) -> [&Executable; 2] {
        [&self.grid, &self.cell]
    }
}

/// Such a group in one run.
pub struct InLanes<'p> {
    code: &'p LaneCode,
    crew: Crew,
    grid: Follower,
    forcing: Forcing<'p>,
    parabolas: Parabolas,
    integrator: Integrator,
    tolerances: Tolerances,
    places: Places,
    /// The group's states, with the cell as the fastest index.
    cells: Vec<f64>,
    /// The largest size that each of those states has had.
    peaks: Vec<f64>,
    /// Where its last turn ended, and the length of piece to try next.
    reached: f64,
    piece: f64,
    /// The piece that the parabolas are of.
    fitted: [f64; 2],
    /// The part of the absolute tolerances that the cells are held to.
    caution: f64,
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
        Ok(InLanes {
            forcing: Forcing::new(&grid, &code.signals, setup.span, setup.tolerances.relative),
            parabolas: Parabolas::new(code.coefficients.clone(), places.cells())?,
            cells: zeros(places.cells() * places.unknowns())?,
            peaks: vec![0.0; code.family.states.len()],
            tolerances: setup.tolerances.clone(),
            grid: Follower::new(grid),
            reached: f64::NAN,
            piece: f64::INFINITY,
            fitted: [f64::NAN; 2],
            caution: 1.0,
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

    pub fn advance(&mut self, leader: &Instance, turn: SplitStep, u: &mut [f64]) -> Result<(), Error> {
        let mut is_new = self.grid.catch_up(leader)? | (self.reached != turn.span[0]);
        loop {
            if is_new {
                self.forcing.restart(just_after(turn.span[0]));
                self.parabolas.forget();
                self.fitted = [turn.span[0]; 2];
            }
            match self.take_turn(turn, u) {
                Err(_) if self.caution > LEAST_CAUTION && self.may_have_run_away() => self.caution *= CAUTION,
                outcome => return outcome,
            }
            is_new = true;
        }
    }

    /// After an error, `u` is as it was.
    fn take_turn(&mut self, turn: SplitStep, u: &mut [f64]) -> Result<(), Error> {
        let [start, end] = turn.span;
        // One piece may serve many turns, unless its coefficients follow what the other groups move.
        let horizon = if self.code.coefficients.read_states { end } else { turn.horizon };
        self.places.gather(u, &mut self.cells);
        self.reached = start;
        while self.reached < end {
            if self.reached >= self.fitted[1] {
                self.forcing.pass(self.reached);
                self.fitted = [self.reached, self.fit_piece([end, horizon], end - start, u)?];
            }
            let until = self.fitted[1].min(end);
            self.set_tolerances()?;
            self.integrate(until)?;
            self.reached = until;
        }
        self.scatter(u);
        Ok(())
    }

    /// Puts the cells back. An amount that has dipped below 0 within its tolerance rests on 0, as it does in a run that
    /// is not split, since another group may be unable to go on from below.
    fn scatter(&self, u: &mut [f64]) {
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

    /// Fits the coefficients from here for as long as they are smooth, and gives how far that is. That is the end of the
    /// turn, an earlier time, or a later one up to the horizon.
    fn fit_piece(&mut self, [end, horizon]: [f64; 2], turn: f64, u: &[f64]) -> Result<f64, Error> {
        let start = self.reached;
        // What a piece misses counts for as much of a turn as it lasts.
        let allowance = self.tolerances.relative * turn;
        let mut bounds = self.forcing.bounds(&mut self.grid.instance, start, self.piece.min(horizon - start))?;
        let is_held_up = bounds.end < end && self.forcing.is_next_of_a_crowd();
        let stride = if is_held_up { self.stride([bounds.end, end], allowance)? } else { None };
        if let Some(until) = stride {
            bounds = Bounds { end: until, longest: until - start, window: [bounds.window[0], until] };
        }
        let limit = bounds.end.min(horizon);
        let mut length = bounds.longest;
        loop {
            let mut piece_end = if limit - start <= 1.001 * length { limit } else { start + length };
            // A piece that ended within a later turn would cost each cell a step.
            if piece_end > end && piece_end < horizon {
                piece_end = end + ((piece_end - end) / turn).floor() * turn;
            }
            piece_end = piece_end.max(start.next_up());
            let tolerance = allowance / (piece_end - start);
            let fits = self.parabolas.fit(&mut self.grid.instance, [start, piece_end], bounds.window, u, tolerance)?;
            if fits || piece_end - start <= SHORTEST_PIECE * turn || piece_end == start.next_up() {
                self.piece =
                    2.0 * if length < bounds.longest { length } else { self.piece.min(turn.max(horizon - start)) };
                if stride.is_some() {
                    self.forcing.restart(piece_end);
                }
                return Ok(piece_end);
            }
            length = (piece_end - start) / 2.0;
        }
    }

    /// A time between the next stop and the end of the turn, up to which the stops are too slight to cut a piece for.
    /// A sunrise in each column would otherwise cost every cell a step.
    fn stride(&mut self, [stop, end]: [f64; 2], allowance: f64) -> Result<Option<f64>, Error> {
        let start = self.reached;
        let mut until = end;
        while until > stop && until - start > SHORTEST_STRIDE * (end - start) {
            let window = [just_after(start), until];
            if self.forcing.is_slight(&mut self.grid.instance, window, allowance / (until - start))? {
                return Ok(Some(until));
            }
            until = start + (until - start) / 2.0;
        }
        Ok(None)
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

    /// Takes the cells to a time within the piece. Their own time counts from its middle.
    fn integrate(&mut self, until: f64) -> Result<(), Error> {
        let [first, last] = self.fitted;
        let span = [self.reached, until].map(|t| (t - first) - (last - first) / 2.0);
        let outcome =
            self.crew.lend(|threads| self.integrator.integrate(span, &mut self.cells, &self.parabolas, threads));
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
