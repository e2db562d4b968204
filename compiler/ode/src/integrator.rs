//! Chooses the method, starts it again where it sticks, and says why an integration failed.

use crate::equations::{Equations, Matrix, Shared};
use crate::segment::{self, Ending, Point};
use crate::sparsity::Sparsity;
use crate::stiffness::Probe;
use crate::{Failure, Method, Problem, Work};
use diffsol::{FaerContext, OdeBuilder};
use std::cell::RefCell;

/// A method that sticks starts again with a new local time, which gets it over a jump in the right-hand side. This
/// many starts in a row without progress are a failure.
const RESTARTS: u32 = 3;
/// The part of the interval that counts as progress.
const PROGRESS: f64 = 1e-9;

/// Integrates one problem, over as many intervals as its events make.
pub struct Integrator {
    method: Method,
    reltol: f64,
    abstol: Vec<f64>,
    steps_left: u64,
    sparsity: Option<Sparsity>,
    work: Work,
}

impl Integrator {
    /// `abstol` has a positive tolerance for each element of the state, of which there is at least one.
    pub fn new(method: Method, reltol: f64, abstol: Vec<f64>, max_steps: u64) -> Self {
        Integrator { method, reltol, abstol, steps_left: max_steps, sparsity: None, work: Work::default() }
    }

    /// The work done so far.
    pub fn work(&self) -> Work {
        self.work
    }

    /// Asks for the pattern of the Jacobian again, when it is next needed.
    pub fn forget_pattern(&mut self) {
        self.sparsity = None;
    }

    /// Moves `t` and `u` on until `end`, or until the problem refuses to go on. On failure they are the last good point.
    pub fn advance(&mut self, problem: &mut dyn Problem, t: &mut f64, u: &mut [f64], end: f64) -> Result<(), Failure> {
        let (progress, mut restarts) = (PROGRESS * (end - *t), 0);
        while *t < end {
            let fastest = self.fastest(problem, *t, u)?;
            if self.is_implicit() && !self.has_jacobian(problem) {
                return Err(Failure::NoJacobian);
            }
            let (start, steps_left) = (*t, self.steps_left);
            let (ending, trouble) = self.segment(problem, t, u, end);
            restarts = if *t - start > progress { 0 } else { restarts + 1 };
            let hopeless = restarts >= RESTARTS || self.steps_left == steps_left;
            match ending {
                Ending::Done => break,
                Ending::OutOfSteps => return Err(Failure::TooManySteps(self.fastest(problem, *t, u)?)),
                Ending::Stuck if !hopeless => {}
                Ending::Stiff | Ending::Stuck if self.method == Method::Auto => {
                    self.method = if self.has_jacobian(problem) { Method::Bdf } else { Method::Tsit45 };
                    restarts = 0;
                }
                Ending::Stiff | Ending::Stuck => return Err(trouble.unwrap_or(Failure::Stalled(fastest))),
            }
        }
        Ok(())
    }

    fn is_implicit(&self) -> bool {
        !matches!(self.method, Method::Auto | Method::Tsit45)
    }

    fn has_jacobian(&mut self, problem: &mut dyn Problem) -> bool {
        if self.sparsity.is_none() {
            self.sparsity = problem.pattern().as_ref().map(Sparsity::new);
        }
        self.sparsity.is_some()
    }

    /// The element that changes fastest for its tolerance, if the right-hand side is finite here.
    fn fastest(&mut self, problem: &mut dyn Problem, t: f64, u: &[f64]) -> Result<usize, Failure> {
        let mut shared = Shared { problem, work: &mut self.work, probe: Probe::default(), trouble: None };
        let mut du = vec![0.0; u.len()];
        shared.rhs(t, u, &mut du);
        let speed = |k: usize| du[k].abs() / (self.abstol[k] + self.reltol * u[k].abs());
        shared.trouble.map_or_else(|| Ok((0..u.len()).max_by(|&a, &b| speed(a).total_cmp(&speed(b))).unwrap_or(0)), Err)
    }

    fn segment(
        &mut self,
        problem: &mut dyn Problem,
        t: &mut f64,
        u: &mut [f64],
        end: f64,
    ) -> (Ending, Option<Failure>) {
        let (implicit, probe) = (self.is_implicit(), Probe::new(self.method == Method::Auto));
        let equations = Equations {
            shared: RefCell::new(Shared { problem, work: &mut self.work, probe, trouble: None }),
            sparsity: self.sparsity.as_ref(),
            origin: *t,
            end,
            initial: u.to_vec(),
            context: FaerContext::default(),
        };
        let builder = OdeBuilder::<Matrix>::new().rtol(self.reltol).atol(self.abstol.iter().copied());
        let mut task = builder.build_from_eqn(equations).expect("there is one tolerance for each element");
        let options = &mut task.ode_options;
        options.max_number_timesteps = usize::MAX;
        // The shortest step ends a run of failures, and not their count.
        (options.max_error_test_failures, options.max_nonlinear_solver_failures) = (1000, 1000);
        options.min_timestep_shrink = Some(0.2);
        options.max_timestep_growth = Some(if self.method == Method::Bdf { 10.0 } else { 5.0 });
        let mut point = Point { t, u, steps_left: self.steps_left };
        let ending = segment::run(&task, self.method, &mut point).unwrap_or(Ending::Stuck);
        let shared = task.eqn.shared.into_inner();
        let steps = if implicit { &mut shared.work.implicit_steps } else { &mut shared.work.explicit_steps };
        *steps += self.steps_left - point.steps_left;
        self.steps_left = point.steps_left;
        (ending, shared.trouble)
    }
}
