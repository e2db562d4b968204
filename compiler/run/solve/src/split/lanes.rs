//! Advances a group whose cells are independent, with a cell or a column in each lane.

use super::parabolas::Parabolas;
use crate::Execution;
use crate::cells::places;
use crate::crew::Crew;
use crate::follower::Follower;
use crate::simulation::Forcing;
use esmc_driver::{CellIntegrator, Executable, compile_completed};
use esmc_isolate::{Coefficients, Family};
use esmc_ode::{Absolute, Setup, Tolerances, Work};
use esmc_plan::lanes::{Lanes, Method};
use esmc_runtime::lanes::{Integrator, Outcome, Places};
use esmc_runtime::stops::just_after;
use esmc_runtime::{Error, Instance, zeros};
use esmc_switches::Site;

/// A piece is not halved to less than this part of its group's turn.
const SHORTEST_PIECE: f64 = 1e-6;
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
        let cell = code.cell.clone();
        let new_instance = move || cell.instance().map_err(|error| Error::Exhausted(error.to_string()));
        let mut integrator = Integrator::new(code.lanes.clone(), Box::new(new_instance))?;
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

    pub fn advance(&mut self, leader: &Instance, [start, end]: [f64; 2], u: &mut [f64]) -> Result<(), Error> {
        if self.grid.catch_up(leader)? | (self.reached != start) {
            self.forcing.restart(just_after(start));
            self.parabolas.forget();
        }
        self.places.gather(u, &mut self.cells);
        self.reached = start;
        while self.reached < end {
            let piece_end = self.fit_piece(end, end - start, u)?;
            self.set_tolerances()?;
            self.integrate(piece_end - self.reached)?;
            self.forcing.pass(piece_end);
            self.reached = piece_end;
        }
        self.places.scatter(&self.cells, u);
        Ok(())
    }

    /// Fits the coefficients from here as far towards `end` as they are smooth, and gives how far that is.
    fn fit_piece(&mut self, end: f64, turn: f64, u: &[f64]) -> Result<f64, Error> {
        let start = self.reached;
        let bounds = self.forcing.bounds(&mut self.grid.instance, start, self.piece.min(end - start))?;
        let limit = bounds.end.min(end);
        let mut length = bounds.longest;
        loop {
            let piece_end = if limit - start <= 1.001 * length { limit } else { (start + length).max(start.next_up()) };
            // What a short piece misses counts for as much of the turn as it lasts.
            let tolerance = self.tolerances.relative * turn / (piece_end - start);
            let fits = self.parabolas.fit(&mut self.grid.instance, [start, piece_end], bounds.window, u, tolerance)?;
            if fits || piece_end - start <= SHORTEST_PIECE * turn || piece_end == start.next_up() {
                self.piece = 2.0 * if length < bounds.longest { length } else { self.piece.min(turn) };
                return Ok(piece_end);
            }
            length = (piece_end - start) / 2.0;
        }
    }

    /// By default, a state's absolute tolerance follows its largest size, as in a run that is not split.
    fn set_tolerances(&mut self) -> Result<(), Error> {
        let relative = self.tolerances.relative;
        let depth = match self.tolerances.absolute {
            Absolute::Fixed(absolute) => return self.integrator.set_tolerances(None, relative, absolute),
            Absolute::Scaled { depth, .. } => depth,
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

    /// Takes the cells through a piece. Their time counts from its middle.
    fn integrate(&mut self, length: f64) -> Result<(), Error> {
        let span = [-length / 2.0, length / 2.0];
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
