//! A running model, as the integrator sees it.

use crate::session::Session;
use esmc_ode::{Attempted, Blocks, Compiled, Fill, Linearisation, Pattern, System};
use esmc_plan::Call;
use esmc_runtime::lanes::{Trials, Tried};
use esmc_runtime::stops::{Concern, Stops};
use esmc_runtime::{Buffer, BufferMut, Error};
use std::rc::Rc;

pub struct Equations<'a, 'p> {
    pub session: &'a mut Session<'p>,
    /// The last fault of the right-hand side.
    pub fault: Option<Error>,
    /// For each cell of each switch that follows the state, whether it may flip within the last bounds asked about.
    pub undecided: Vec<f64>,
    straddles: Option<usize>,
    stops: Stops,
    /// The length of the run.
    duration: f64,
}

impl<'a, 'p> Equations<'a, 'p> {
    pub fn new(session: &'a mut Session<'p>, duration: f64) -> Result<Self, Error> {
        let cells = session.program().switches.switches.iter().map(|site| site.cells).sum();
        Ok(Equations {
            fault: None,
            undecided: esmc_runtime::zeros(cells)?,
            straddles: session.instance.find_entry(Call::Straddles).ok(),
            stops: Stops::new(&session.instance),
            session,
            duration,
        })
    }

    /// Fills [`Equations::undecided`].
    pub fn straddle(&mut self, window: [f64; 2], low: &[f64], high: &[f64]) -> Result<(), Error> {
        let Some(entry) = self.straddles else { return Ok(()) };
        let arguments = [&window, low, high].map(Buffer::F64);
        self.session.instance.call_despite_faults(entry, &arguments, &mut [BufferMut::F64(&mut self.undecided)])
    }

    fn try_may_switch(&mut self, times: [f64; 2], low: &[f64], high: &[f64]) -> Result<bool, Error> {
        self.straddle(times, low, high)?;
        self.stops.survey(&mut self.session.instance, times)?;
        let in_forcing = self.stops.concerns(&|_, _| 0.0).any(|(_, concern)| concern > Concern::Balance);
        Ok(in_forcing || self.undecided.iter().any(|&cell| cell != 0.0))
    }
}

impl System for Equations<'_, '_> {
    fn rhs(&mut self, t: f64, u: &[f64], du: &mut [f64]) -> bool {
        let Err(error) = self.session.instance.rhs(t, u, du) else { return true };
        self.fault = Some(error);
        false
    }

    fn pattern(&mut self, _: f64, _: &[f64]) -> Option<Pattern> {
        self.session.pattern()
    }

    fn jacobian(&mut self, t: f64, u: &[f64], values: &mut [f64]) -> bool {
        self.session.jacobian(t, u, values)
    }

    fn may_switch(&mut self, times: [f64; 2], low: &[f64], high: &[f64]) -> bool {
        self.try_may_switch(times, low, high).unwrap_or(true)
    }

    fn compiled(&mut self, _: f64, _: &[f64]) -> Option<Box<dyn Compiled>> {
        Some(Box::new(Rosenbrock(self.session.trials()?)))
    }

    fn fill(&mut self) -> Fill {
        self.session.program().iterative.fill()
    }

    fn prepare_products(&mut self) -> bool {
        self.session.prepare_products(self.duration)
    }

    fn product(&mut self, t: f64, u: &[f64], v: &[f64], into: &mut [f64]) -> bool {
        let Session { instance, iterative, .. } = self.session;
        iterative.as_mut().is_some_and(|iterative| iterative.product(instance, t, u, v, into))
    }

    fn blocks(&mut self, of: &Linearisation) -> Option<Rc<dyn Blocks>> {
        self.session.blocks(of)
    }
}

struct Rosenbrock(Trials);

impl Compiled for Rosenbrock {
    fn attempt(&mut self, start: f64, length: f64, window: [f64; 2], u: &[f64], attempted: Attempted) -> bool {
        let Attempted { state, error, bow, skew } = attempted;
        self.0.attempt(start, length, window, u, Tried { state, error, bow, skew }).is_ok()
    }

    fn damp(&mut self, vector: &mut [f64]) {
        // A vector that stays as it is only makes the caller more careful.
        let _ = self.0.damp(vector);
    }
}
