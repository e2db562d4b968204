//! Runs one of diffsol's methods from a state until the end, a failure, or a reason to start again.

use crate::equations::{Equations, Vector, cells};
use crate::lu::SparseLu;
use crate::{Method, Step, first_not_finite};
use diffsol::{
    Bdf, BdfState, DiffsolError, ExplicitRk, FaerMat, OdeSolverConfig, OdeSolverMethod, OdeSolverProblem,
    OdeSolverState, OdeSolverStopReason, RkState, Sdirk, Tableau,
};

/// The shortest step, at the start of a segment.
const SHORTEST_STEP: f64 = 1e-60;
/// The explicit method finishes a stiff system if it needs fewer steps than this, or than half the number of states.
const FEW_STEPS: f64 = 500.0;

/// How a segment ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The end was reached, or the problem asked to stop.
    Done,
    /// The system is stiff.
    Stiff,
    /// The method found no step.
    Stuck,
    /// The steps that were allowed are taken.
    OutOfSteps,
}

/// The last good point, which a segment moves along.
pub struct Point<'a> {
    pub t: &'a mut f64,
    pub u: &'a mut [f64],
    pub steps_left: u64,
}

type Task<'a> = OdeSolverProblem<Equations<'a>>;
type Dense = FaerMat<f64>;

pub fn run(task: &Task<'_>, method: Method, point: &mut Point<'_>) -> Result<Ending, DiffsolError> {
    let tableau = match method {
        Method::Bdf => {
            let state = first_state::<BdfState<Vector, Dense>>(task, 1)?;
            return drive(&mut Bdf::<_, _, Dense>::new(task, state, SparseLu::default())?, point);
        }
        Method::Auto | Method::Tsit45 => Tableau::tsit45(),
        Method::Esdirk34 => Tableau::esdirk34(),
        Method::TrBdf2 => Tableau::tr_bdf2(),
    };
    let state = first_state::<RkState<Vector, Dense>>(task, tableau.order())?;
    match method {
        Method::Auto | Method::Tsit45 => drive(&mut ExplicitRk::<_, Dense>::new(task, state, tableau)?, point),
        _ => drive(&mut Sdirk::<_, _, Dense>::new(task, state, tableau, SparseLu::default())?, point),
    }
}

/// diffsol picks the first step from a trial, which may lie where the right-hand side has no value.
fn first_state<S: OdeSolverState<Vector>>(task: &Task<'_>, order: usize) -> Result<S, DiffsolError> {
    let mut state = S::new(task, order)?;
    let step = state.as_mut().h;
    if task.eqn.shared.borrow_mut().trouble.take().is_some() || !step.is_normal() {
        *step = 1e-6 * (task.eqn.end - task.eqn.origin);
    }
    *step = step.max(SHORTEST_STEP);
    Ok(state)
}

fn drive<'a, 'b: 'a>(
    solver: &mut impl OdeSolverMethod<'a, Equations<'b>>,
    point: &mut Point<'_>,
) -> Result<Ending, DiffsolError> {
    let task = solver.problem();
    let (equations, mut scratch, mut stop) = (&task.eqn, task.atol.clone(), None);
    while *point.t < equations.end {
        let Some(steps_left) = point.steps_left.checked_sub(1) else { return Ok(Ending::OutOfSteps) };
        let before = solver.state().t;
        *solver.config_mut().as_base_mut().minimum_timestep = SHORTEST_STEP.max(4.0 * f64::EPSILON * before);
        let target = equations.shared.borrow_mut().problem.next_stop(*point.t).min(equations.end);
        // diffsol refuses a stop that is within rounding of the present time, which is then reached already.
        let arrived = (stop.replace(target) != Some(target)
            && solver.set_stop_time(target - equations.origin).is_err())
            || solver.step()? == OdeSolverStopReason::TstopReached;
        let (after, state) = (solver.state().t, cells(solver.state().y));
        if first_not_finite(state).is_some() || (after <= before && !arrived) {
            return Ok(Ending::Stuck);
        }
        let (start, end) = (*point.t, if arrived { target } else { equations.time(after).min(target) });
        let mut interpolate = |t: f64, u: &mut [f64]| {
            let local = (t - equations.origin).clamp(before, after);
            let within = t < end && local < after && solver.interpolate_inplace(local, &mut scratch).is_ok();
            u.copy_from_slice(if within { cells(&scratch) } else { state });
        };
        (*point.t, point.steps_left) = (end, steps_left);
        point.u.copy_from_slice(state);
        let mut shared = equations.shared.borrow_mut();
        shared.trouble = None;
        if end > start && !shared.problem.accept(&mut Step { start, end, state, interpolate: &mut interpolate }) {
            break;
        }
        let many = FEW_STEPS.max(state.len() as f64 / 2.0) * (after - before) < equations.end - end;
        if shared.probe.finish_step(after - before, cells(&task.atol), task.rtol) && many {
            return Ok(Ending::Stiff);
        }
    }
    Ok(Ending::Done)
}
