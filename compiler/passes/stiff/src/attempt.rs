//! The stages of one attempt at a step. [`tableau`](crate::tableau) has the formula.

use crate::buffer::{Filling, Writer};
use crate::control::{Ending, Step};
use crate::layout::{Evaluation, Layout, Staged, Vector};
use crate::staleness::{Solved, Staleness};
use crate::system::{FAULTLESS, System};
use crate::tableau::{RODAS4, RODAS4_BOW, RODAS4_SKEW, Stage, State, Tableau};
use esmc_derive::Algebra;
use esmc_plan::lanes::{Invocation, Trial};
use esmc_tape::{Expr, Tape};

/// What the stages of an attempt give.
struct Stages {
    step: Step,
    start: Evaluation,
    /// The solution of each stage but the last, which is the ending's error.
    earlier: Vec<Vector>,
    ending: Ending,
}

/// Adds the calls of one attempt with its verdict, and gives their order.
pub fn add(writer: &mut Writer, layout: &mut dyn Layout, system: &System, tableau: &Tableau) -> Vec<Invocation> {
    let Stages { step, start, ending, .. } = stages(writer, layout, system, tableau);
    let verdict = step.judge(writer, layout, system, &start, &ending, tableau.error_order);
    let next_state = layout.filling(system.buffers.next_state, verdict.state);
    layout.finish(writer, &[next_state, Filling::rows(system.buffers.next_control, verdict.control)])
}

/// Adds the calls of one attempt that its caller judges.
pub fn add_trial(writer: &mut Writer, layout: &mut Staged, system: &System) -> Trial {
    let Stages { earlier, ending, .. } = stages(writer, layout, system, &RODAS4);
    let size = system.unknowns();
    let state = writer.buffer("ending", size + 1);
    let [error, bow, skew] = ["error", "bow", "skew"].map(|name| writer.buffer(name, size));

    let with_status = Filling { rows: vec![ending.fault], ..layout.filling(state, ending.state) };
    let estimate = ending.staleness.corrected(writer.tape, &ending.error);
    let mut calls = layout.finish(writer, &[with_status, layout.filling(error, estimate)]);
    let curve = [(bow, &RODAS4_BOW), (skew, &RODAS4_SKEW)].map(|(port, weights)| {
        layout.filling(port, combination(writer.tape, weights, &earlier).expect("the weights are not 0"))
    });
    calls.extend(layout.finish(writer, &curve));
    Trial {
        calls,
        state,
        error,
        bow,
        skew,
        solve: layout.solve.clone(),
        side: layout.side,
        gamma: RODAS4.stages[0].drift,
    }
}

/// The state that one attempt leads to, for a layout that has an expression for each unknown.
pub fn ending(writer: &mut Writer, layout: &mut dyn Layout, system: &System, tableau: &Tableau) -> Vec<Expr> {
    let state = stages(writer, layout, system, tableau).ending.state;
    layout.filling(system.buffers.next_state, state).rows
}

fn stages(writer: &mut Writer, layout: &mut dyn Layout, system: &System, tableau: &Tableau) -> Stages {
    let step = Step::next(writer, &system.buffers);
    let per_step = reciprocal(writer, step.length);

    let state = layout.vector(writer, system.buffers.state);
    let start_time = step.time(writer.tape, 0.0);
    let faultless = writer.tape.float(FAULTLESS);
    let start = layout.evaluate(writer, start_time, &state, faultless);
    let diagonal = scaled(writer.tape, 1.0 / tableau.stages[0].drift, per_step);
    let drift = layout.factor(writer, start_time, diagonal);

    let mut latest = start.clone();
    let mut solved: Vec<Solved> = Vec::new();
    for stage in tableau.stages {
        let stages: Vec<Vector> = solved.iter().map(|stage| stage.solution.clone()).collect();
        if let Some(state) = state_of(writer.tape, stage, &start, &latest, &stages) {
            let time = step.time(writer.tape, stage.part);
            latest = layout.evaluate(writer, time, &state, latest.fault);
        }
        let mut side = latest.rates.clone();
        if let Some(coupling) = combination(writer.tape, stage.coupling, &stages) {
            side = side.plus_multiple(writer.tape, per_step, &coupling);
        }
        if let Some(drift) = drift.as_ref().filter(|_| stage.drift != 0.0) {
            let factor = scaled(writer.tape, stage.drift, step.length);
            side = side.plus_multiple(writer.tape, factor, drift);
        }
        solved.push(Solved { evaluation: latest.clone(), solution: layout.solve(writer, &side), side });
    }

    let error = solved.pop().expect("a method has stages").solution;
    let staleness = Staleness::new(writer.tape, diagonal, solved.last().expect("it has several"), &latest);
    let ending = Ending { state: latest.state.plus(writer.tape, &error), error, staleness, fault: latest.fault };
    Stages { step, start, earlier: solved.into_iter().map(|stage| stage.solution).collect(), ending }
}

/// The state at which a stage evaluates the rates, unless it takes those at the start.
fn state_of(
    tape: &mut Tape,
    stage: &Stage,
    start: &Evaluation,
    latest: &Evaluation,
    stages: &[Vector],
) -> Option<Vector> {
    match stage.state {
        State::Start => None,
        State::Sum(weights) => combination(tape, weights, stages).map(|change| start.state.plus(tape, &change)),
        State::Onward => Some(latest.state.plus(tape, stages.last()?)),
    }
}

/// The sum of multiples of some vectors, unless every weight is 0.
fn combination(tape: &mut Tape, weights: &[f64], vectors: &[Vector]) -> Option<Vector> {
    let mut total: Option<Vector> = None;
    for (&weight, vector) in weights.iter().zip(vectors).filter(|(weight, _)| **weight != 0.0) {
        let factor = tape.float(weight);
        total = Some(match total {
            Some(total) => total.plus_multiple(tape, factor, vector),
            None => vector.map(|element| scaled(tape, weight, element)),
        });
    }
    total
}

fn scaled(tape: &mut Tape, factor: f64, expr: Expr) -> Expr {
    let size = tape.float(factor.abs());
    let product = tape.mul(size, expr);
    if factor < 0.0 { tape.neg(product) } else { product }
}

fn reciprocal(writer: &mut Writer, expr: Expr) -> Expr {
    let one = writer.tape.float(1.0);
    let quotient = writer.tape.div(one, expr);
    writer.once(quotient)
}
