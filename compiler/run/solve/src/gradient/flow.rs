//! Takes weights back along the steps of one turn, by integrating the adjoint equation with its own error control.

use super::jumps::{Clockwork, Lookout, Point};
use super::quadrature::Quadrature;
use super::slopes::Slopes;
use super::transposed::{Transposed, Workspace};
use crate::session::Session;
use crate::simulation::Tick;
use crate::tolerances::DEPTH;
use esmc_driver::RatesAdjoint;
use esmc_ode::{Absolute, Bounds, Failure, Field, Integrator, Method, Past, Rounding, Setup, Tolerances};
use esmc_runtime::{Error, Instance};

/// The adjoint reads the run's interpolant, so it is held to this many times the run's tolerance,
const SLACK: f64 = 10.0;
/// but not for that reason to a looser one than this.
const LOOSEST: f64 = 1e-3;
/// A step covers at most this many of the run's, whose short ones may hide a burst.
const REACH: usize = 8;

/// The states of a run at the start and the end of a turn.
#[derive(Clone, Copy)]
pub struct Ends<'a> {
    pub first: &'a [f64],
    pub last: &'a [f64],
}

/// The adjoint of one strand's turns.
pub struct Flow<'p> {
    calls: &'p RatesAdjoint,
    clockwork: Clockwork,
    integrator: Integrator,
    workspace: Workspace<'p>,
    lookout: Lookout<'p>,
    quadrature: Quadrature<'p>,
}

impl<'p> Flow<'p> {
    /// For a strand that is integrated with this setup, and whose last turn ends with these weights.
    pub fn new(calls: &'p RatesAdjoint, session: &Session<'p>, run: &Setup, weights: &[f64]) -> Self {
        let clockwork = Clockwork { span: run.span, grain: run.rounding.time_grain };
        let setup = setup(run, &session.instance);
        Flow {
            quadrature: Quadrature::new(&calls.inputs, setup.tolerances.relative),
            integrator: Integrator::with_team(setup, weights, session.crew.team()),
            lookout: Lookout::new(session.program(), calls.jumps.as_ref(), clockwork),
            workspace: Workspace::default(),
            calls,
            clockwork,
        }
    }

    /// Hears that the inputs may have changed the pattern of the Jacobian.
    pub fn forget_pattern(&mut self) {
        self.integrator.forget_pattern();
    }

    /// Takes the weights back along the steps of a turn. The run went on from the time `end` and the state `last`.
    pub fn retreat(
        &mut self,
        session: &mut Session<'p>,
        past: &Past,
        (end, last): (f64, &[f64]),
        weights: &mut [f64],
        slopes: &mut Slopes,
        tick: Tick,
    ) -> Result<(), Error> {
        let breaks = self.lookout.breaks(&mut session.instance, past, end, last)?;
        for (position, [earlier, later]) in breaks.array_windows().enumerate().rev() {
            if later.is_flip {
                let last = (position + 2 == breaks.len()).then_some(last);
                self.lookout.cross(&mut session.instance, past, later, last, weights, slopes)?;
            }
            self.integrate(session, past, [earlier.sides[1], later.sides[0]], weights, tick)?;
        }
        self.quadrature.deliver(slopes);
        Ok(())
    }

    /// Takes the weights from the second of two points to the first.
    fn integrate(
        &mut self,
        session: &mut Session<'p>,
        past: &Past,
        [first, last]: [Point; 2],
        weights: &mut [f64],
        tick: Tick,
    ) -> Result<(), Error> {
        let Flow { integrator, quadrature, .. } = self;
        if integrator.time() != -last.age || integrator.state() != weights || !integrator.has_memory() {
            integrator.resume_at(-last.age, weights);
        }
        quadrature.interrupt();
        let mut system = Transposed::new(session, self.calls, past, self.clockwork.duration(), &mut self.workspace);
        system.window = [first.t, last.t];
        let mut within = weights.to_vec();
        while integrator.time() < -first.age {
            let age = -integrator.time();
            let mut bounds = Bounds { end: -first.age, longest: f64::INFINITY, window: [-last.age, -first.age] };
            if integrator.wants_scout() {
                integrator.scout(&mut system, bounds);
            }
            if let Some(position) = past.position(age).checked_sub(REACH) {
                bounds.longest = Some(age - past.steps()[position].ages[0]).filter(|&gap| gap > 0.0).unwrap_or(age);
            }
            integrator.propose(&mut system, bounds).map_err(|failure| explain(&mut system, failure))?;

            let [length, until] = [integrator.proposed_length(), -integrator.proposed_end()];
            let curve = integrator.curve();
            let crossed = past.steps()[past.position(until).min(past.position(age))..past.position(age)].iter().rev();
            let cuts = crossed.map(|step| curve.part(-step.ages[1])).filter(|&part| 0.0 < part && part < 1.0);
            let mut rates = |part: f64, rates: &mut Vec<f64>| {
                curve.state(part, &mut within);
                system.input_rates(curve.time(part), &within, rates)
            };
            quadrature.add(&mut rates, length, cuts)?;
            integrator.keep();
            tick()?;
        }
        weights.copy_from_slice(integrator.state());
        Ok(())
    }
}

/// How to integrate the adjoint of a run.
fn setup(run: &Setup, instance: &Instance) -> Setup {
    let relative = (SLACK * run.tolerances.relative).min(LOOSEST).max(run.tolerances.relative);
    // The shape is flat, so the cells of a grid share one scale, and the front of their weights is not resolved.
    let field = |state: usize| {
        let cells = instance.state_range(state);
        let shape = vec![cells.len()];
        Field { start: cells.start, has_troughs: false, shape, most: f64::INFINITY }
    };
    let fields = (0..instance.interface().states.len()).map(field).collect();
    let duration = run.span[1] - run.span[0];
    Setup {
        // It ends at 0. Beyond that it counts on as many steps again, so that it turns implicit however late.
        span: [-duration, duration],
        method: if run.method.is_implicit() { Method::Bdf } else { run.method },
        tolerances: Tolerances { relative, absolute: Absolute::Scaled { depth: DEPTH * relative, fields } },
        rounding: Rounding { single: Vec::new(), ..run.rounding.clone() },
    }
}

fn explain(system: &mut Transposed, failure: Failure) -> Error {
    let slope = |element| format!("the slope by `{}`", system.session.element_name(element));
    Error::Invalid(match failure {
        Failure::Undefined => return system.workspace.fault.take().unwrap_or(Error::Bug("a fault was lost".into())),
        Failure::NoMemory => return Error::Exhausted("there is no memory for the factors of the Jacobian".into()),
        Failure::NotFinite(element) => format!("{} is not finite", slope(element)),
        Failure::Stalled(element) => format!("no step is short enough to follow {}", slope(element)),
        Failure::NoJacobian => format!("there is no Jacobian: {}", system.session.no_jacobian().unwrap_or_default()),
    })
}
