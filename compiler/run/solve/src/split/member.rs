//! The cells of one member of a group in lanes: all of a chemistry's, or the columns of one species.

use super::parabolas::Parabolas;
use crate::cells::places;
use crate::crew::Crew;
use esmc_driver::{Executable, lane_integrator};
use esmc_isolate::{Member, Power};
use esmc_ode::{Absolute, Tolerances};
use esmc_plan::lanes::{Lanes, Method};
use esmc_plan::{Input, Interface};
use esmc_runtime::lanes::{Inputs, Integrator, Outcome, Places, Record, Resumption, Weights};
use esmc_runtime::{Error, zeros};
use std::cell::Cell;

/// The absolute tolerance of a state that is 0 in every cell.
const FINEST: f64 = 1e-30;

/// The code of the members of one kind.
pub struct Kind {
    pub code: Executable,
    pub lanes: Lanes,
}

/// A member in one run.
pub struct Cells<'p> {
    pub member: &'p Member,
    kind: &'p Kind,
    pub integrator: Integrator,
    pub places: Places,
    /// Its states, with the cell as the fastest index.
    pub state: Vec<f64>,
    /// The largest size that each of those has had.
    pub peaks: Vec<f64>,
}

/// The coefficients of a group, as one member's tape has them.
struct Coefficients<'a> {
    parabolas: &'a Parabolas,
    own_rows: [&'a [usize]; 3],
    shared: [Vec<f64>; 3],
}

impl<'p> Cells<'p> {
    pub fn new(
        member: &'p Member,
        kind: &'p Kind,
        grid: &Interface,
        method: Method,
    ) -> Result<Self, esmc_driver::Error> {
        let places = places(&member.family, grid);
        let mut integrator = lane_integrator(kind.code.clone(), kind.lanes.clone())?;
        integrator.set_cells(places.cells())?;
        integrator.set_method(Some(method));
        // The other groups upset the cells before each turn, much as they did before the last.
        integrator.set_resumption(Resumption::AfterFirstStep);
        Ok(Cells {
            state: zeros(places.cells() * places.unknowns())?,
            peaks: vec![0.0; member.family.states.len()],
            member,
            kind,
            integrator,
            places,
        })
    }

    pub fn gather(&mut self, u: &[f64]) {
        self.places.gather(u, &mut self.state);
    }

    /// Puts the cells back. An amount that has dipped below 0 within its tolerance rests on 0, as it does in a run that
    /// is not split, since another group may be unable to go on from below.
    pub fn scatter(&self, u: &mut [f64]) {
        let Lanes { order, is_amount, .. } = &self.kind.lanes;
        let cells = self.places.cells();
        let u = Cell::from_mut(u).as_slice_of_cells();
        for (&element, &is_amount) in order.iter().zip(is_amount) {
            let floor = if is_amount { -self.integrator.absolute_tolerance(element) } else { 0.0 };
            self.places.visit(u, element, 0..cells, &self.state[element * cells..], |place, &value| {
                let has_dipped = (floor <= value) & (value < 0.0) & (place.get() >= 0.0);
                place.set(if has_dipped { 0.0 } else { value });
            });
        }
    }

    /// An amount that is below 0 by less than the absolute tolerance can react with itself and fall without end.
    pub fn may_have_run_away(&self) -> bool {
        let has_stalled = |record: Record| matches!(record.outcome, Outcome::Stalled | Outcome::NotFinite);
        self.kind.lanes.is_amount.contains(&true) && self.integrator.records().any(has_stalled)
    }

    /// By default, a state's absolute tolerance follows its largest size, as in a run that is not split. The cells are
    /// held to the part `caution` of it.
    pub fn set_tolerances(&mut self, tolerances: &Tolerances, caution: f64) -> Result<(), Error> {
        let relative = tolerances.relative;
        let depth = match tolerances.absolute {
            Absolute::Fixed(absolute) => return self.integrator.set_tolerances(None, relative, caution * absolute),
            Absolute::Scaled { depth, .. } => caution * depth,
        };
        let cells = self.places.cells();
        for (state, peak) in self.kind.code.interface().states.iter().zip(&mut self.peaks) {
            let values = &self.state[state.offset.constant() as usize * cells..][..state.variable.count(&[]) * cells];
            *peak = values.iter().fold(*peak, |peak, value| peak.max(value.abs()));
            let absolute = (depth * peak.min(1.0)).max(FINEST);
            self.integrator.set_tolerances(Some(&state.variable.name), relative, absolute)?;
        }
        Ok(())
    }

    /// Takes the cells through a span of the parabolas' time, and any weights back through that. Gives the attempts
    /// made.
    pub fn integrate(
        &mut self,
        parabolas: &Parabolas,
        span: [f64; 2],
        weights: Option<Weights>,
        crew: &Crew,
    ) -> Result<u64, Error> {
        let inputs = self.coefficients(parabolas);
        let outcome = crew.lend(|threads| match weights {
            Some(weights) => self.integrator.pull_back(span, &mut self.state, weights, &inputs, threads),
            None => self.integrator.integrate(span, &mut self.state, &inputs, threads),
        });
        outcome.map_err(|error| self.blame().unwrap_or(error))?;
        Ok(self.integrator.records().map(|record| u64::from(record.attempts)).sum())
    }

    fn coefficients<'a>(&self, parabolas: &'a Parabolas) -> Coefficients<'a>
    where
        'p: 'a,
    {
        let Member { own, shared, .. } = self.member;
        let count = |input: Input| self.kind.code.interface().inputs[input.index()].variable.count(&[]);
        let shared_of = |power: Power| {
            let [_, all] = parabolas.factors(power);
            shared[..count(power.shared())].iter().map(|&place| all[place]).collect()
        };
        let own_rows = Power::ALL.map(|power| &own[..count(power.own())]);
        Coefficients { parabolas, own_rows, shared: Power::ALL.map(shared_of) }
    }

    /// Names the first cell that has failed by its subscripts, such as `x = 3, y = 1`.
    fn blame(&self) -> Option<Error> {
        let mut cell = self.integrator.records().position(|record| record.outcome != Outcome::Done)?;
        let cause = self.integrator.cause(cell)?;
        let subscript = |direction: &esmc_isolate::Direction| {
            let index = cell % direction.len + 1;
            cell /= direction.len;
            format!("{} = {index}", if direction.set.is_empty() { "index" } else { &direction.set })
        };
        let subscripts: Vec<String> = self.member.family.directions.iter().map(subscript).collect();
        Some(Error::Invalid(format!("at {}, {cause}", subscripts.join(", "))))
    }
}

impl Inputs for Coefficients<'_> {
    fn values(&self, input: Input) -> Option<&[f64]> {
        let power = Power::of(input);
        Some(if input == power.own() { self.parabolas.factors(power)[0] } else { &self.shared[power as usize] })
    }

    fn rows(&self, input: Input) -> Option<&[usize]> {
        let power = Power::of(input);
        (input == power.own()).then_some(self.own_rows[power as usize])
    }
}
