//! The adjoint equation, as an integrator sees it: the weights change at the rate `Jᵀ w`, as the age falls.

use super::slopes::pull;
use crate::iterative::Iterative;
use crate::session::Session;
use esmc_driver::RatesAdjoint;
use esmc_ode::{Blocks, Fill, Linearisation, Matrix, Past, Pattern, System};
use esmc_plan::Call;
use esmc_runtime::{Buffer, BufferMut, Error};
use std::rc::Rc;

/// What the equation keeps from turn to turn.
#[derive(Default)]
pub struct Workspace<'p> {
    /// The state of the run at one age.
    u: Vec<f64>,
    age: f64,
    iterative: Option<Iterative<'p>>,
    /// For each entry of the transposed Jacobian, its place in the model's, and those.
    places: Vec<usize>,
    entries: Vec<f64>,
    /// The last fault.
    pub fault: Option<Error>,
}

/// The equation along some steps of a run. Its own time is the negative of their age.
pub struct Transposed<'a, 'p> {
    pub session: &'a mut Session<'p>,
    calls: &'a RatesAdjoint,
    past: &'a Past,
    /// The times that the model may be shown.
    pub window: [f64; 2],
    duration: f64,
    pub workspace: &'a mut Workspace<'p>,
}

impl<'a, 'p> Transposed<'a, 'p> {
    pub fn new(
        session: &'a mut Session<'p>,
        calls: &'a RatesAdjoint,
        past: &'a Past,
        duration: f64,
        workspace: &'a mut Workspace<'p>,
    ) -> Self {
        workspace.u.resize(session.instance.state_count(), 0.0);
        workspace.age = f64::NAN;
        Transposed { session, calls, past, window: [f64::NAN; 2], duration, workspace }
    }

    /// The rate at which the slopes grow, as the pullback by the inputs has it.
    pub fn input_rates(&mut self, time: f64, weights: &[f64], rates: &mut Vec<f64>) -> Result<(), Error> {
        let t = self.go_to(time);
        pull(&mut self.session.instance, &self.calls.inputs, t, &self.workspace.u, weights, rates)
    }

    /// Fetches the state of the run, and gives the model's time.
    fn go_to(&mut self, time: f64) -> f64 {
        if std::mem::replace(&mut self.workspace.age, -time) != -time {
            self.past.state(-time, &mut self.workspace.u);
        }
        (self.past.origin() - time).max(self.window[0]).min(self.window[1])
    }
}

impl System for Transposed<'_, '_> {
    fn rhs(&mut self, time: f64, weights: &[f64], rates: &mut [f64]) -> bool {
        let t = [self.go_to(time)];
        let instance = &mut self.session.instance;
        let arguments = [&t, &self.workspace.u[..], weights].map(Buffer::F64);
        let outcome = instance
            .find_entry(Call::Vjp)
            .and_then(|entry| instance.call(entry, &arguments, &mut [BufferMut::F64(rates)]));
        outcome.map_err(|error| self.workspace.fault = Some(error)).is_ok()
    }

    fn pattern(&mut self, _: f64, _: &[f64]) -> Option<Pattern> {
        let Pattern { row_start, columns, sums } = self.session.pattern()?;
        let mut places: Vec<usize> = (0..columns.len()).collect();
        places.sort_by_key(|&place| columns[place]);
        let row_of = |place: &usize| row_start.partition_point(|start| start <= place) - 1;
        let start_of = |column: usize| places.partition_point(|&place| columns[place] < column);
        let row_start = (0..row_start.len()).map(start_of).collect();
        let transposed = Pattern { row_start, columns: places.iter().map(row_of).collect(), sums };
        self.workspace.entries.resize(places.len(), 0.0);
        self.workspace.places = places;
        Some(transposed)
    }

    fn jacobian(&mut self, time: f64, _: &[f64], values: &mut [f64]) -> bool {
        let t = self.go_to(time);
        let Workspace { u, places, entries, .. } = &mut *self.workspace;
        let has_value = self.session.jacobian(t, u, entries);
        values.iter_mut().zip(&*places).for_each(|(value, &place)| *value = entries[place]);
        has_value
    }

    fn may_switch(&mut self, _: [f64; 2], _: &[f64], _: &[f64]) -> bool {
        true
    }

    fn rests_on_zero(&self) -> bool {
        false
    }

    fn fill(&mut self) -> Fill {
        self.session.program().iterative.fill()
    }

    fn prepare_products(&mut self) -> bool {
        if self.workspace.iterative.is_none() {
            self.workspace.iterative = self.session.new_iterative(self.duration).ok().map(Iterative::transposed);
        }
        self.workspace.iterative.is_some()
    }

    /// The equation is linear.
    fn product(&mut self, time: f64, _: &[f64], v: &[f64], into: &mut [f64]) -> bool {
        self.rhs(time, v, into)
    }

    fn blocks(&mut self, of: &Linearisation) -> Option<Rc<dyn Blocks>> {
        let t = self.go_to(of.matrix.t);
        let Workspace { u, iterative, .. } = &mut *self.workspace;
        let of_the_run = Linearisation { matrix: Matrix { t, u, c: of.matrix.c }, ..*of };
        iterative.as_mut()?.blocks(&self.session.instance, &of_the_run).ok()
    }
}
