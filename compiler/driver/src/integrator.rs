//! From a model to the tape of its stiff integrator.

use crate::adjoint::add_slopes_to_watch;
use crate::{Error, Executable, Log, Lowered, Request, Sizing, passes};
use esmc_derive::JumpCauses;
use esmc_model::{Model, Precision, Variable};
use esmc_plan::lanes::{Lanes, Method};
use esmc_runtime::lanes::Integrator;
use esmc_source::Diagnostic;
use esmc_stiff::Purpose;
use esmc_switches::Caller;
use esmc_tape::{Input, Tape};
use std::collections::HashSet;

/// The lanes of an integrator of cells: one vector of the widest CPUs, and a cache line.
const WIDTH: usize = 8;
/// Cells with at most this many unknowns get twice the lanes. Their attempts are so short that what the runtime does
/// between two would show. A large cell is slower with more lanes.
const FEW_UNKNOWNS: usize = 32;
/// A division is worth a branch in a factoring that follows tables, where few entries need one.
const BRANCH_COST: i64 = 8;

/// An integrator, ready for any backend.
pub struct IntegratorTape {
    /// Its tape, which has been through [`passes::complete`].
    pub tape: Tape,
    /// How the runtime drives it.
    pub lanes: Lanes,
    /// What the remaining passes are asked for.
    pub request: Request,
}

/// The integrator of a model, or of its cells if `request` has those. `adjust` lets a test choose the width, which
/// changes no bit, and the layout, which changes the rounding.
pub fn integrator(
    lowered: &Lowered,
    request: &Request,
    adjust: impl FnOnce(&mut esmc_stiff::Request),
    log: &mut Log,
) -> Result<IntegratorTape, Error> {
    let model = lowered.model().ok_or_else(|| unsupported("a circuit has no state to integrate"))?;
    refuse_events(model, &lowered.tape)?;
    refuse_binary32(model)?;
    let (mut one_cell, is_own, width) = match &request.sizing {
        Sizing::Whole => (lowered.tape.clone(), vec![false; lowered.tape.interface.inputs.len()], 1),
        Sizing::Cells { sets, inputs } => {
            let cell = log.time("cells", || esmc_tile::one_cell(&lowered.tape, sets, inputs))?;
            let width = width_for(&cell.tape);
            (cell.tape, cell.is_per_cell, width)
        }
        Sizing::Tiles { .. } => {
            let finding = unsupported("the cells of a tile depend on their neighbours, so it has no integrator");
            return Err(finding.advise("integrate the chemistry alone, with `--only` and `--cells`").into());
        }
    };
    let is_amount = amounts(model, &one_cell);
    let mut stiff = esmc_stiff::Request { is_own, is_amount, width, ..for_one_lane(Purpose::Cells, &one_cell) };
    let inputs: Vec<Input> = (0..one_cell.interface.inputs.len()).map(Input::new).collect();
    let causes = request.derivatives.inputs.then(|| esmc_derive::jump_causes(&one_cell, &inputs));
    if causes.as_ref().is_some_and(|causes| causes.of_state.is_none()) {
        stiff.adjoint = vec![Method::Rodas3, Method::Rodas4];
        passes::pullbacks(&mut one_cell, log, |tape| add_slopes_to_watch(tape, &inputs))?;
    }
    adjust(&mut stiff);

    let request = Request { stepper: Some(Caller::Host), ..for_lanes(request) };
    let adapted = passes::adapt(&one_cell, &request, log)?;
    let (tape, mut lanes) = passes::stiff(&adapted.tape, &stiff, log)?;
    let JumpCauses { of_state, inputs } = causes.unwrap_or_default();
    if let Some(rule) = of_state {
        lanes.why_no_retreat =
            format!("`{}` jumps at a time that the state decides", one_cell.rules[rule.index()].name);
    }
    lanes.retreat.iter_mut().for_each(|retreat| retreat.underived.extend(&inputs));
    Ok(IntegratorTape { tape: passes::complete(tape, &request, log)?, lanes, request })
}

/// Single attempts at the steps of a whole model, from its adapted tape, for a caller that judges them.
pub fn trials(model: &Model, adapted: &Tape, request: &Request) -> Result<IntegratorTape, Error> {
    of_whole_model(model, adapted, &for_one_lane(Purpose::Trials, adapted), request)
}

/// The integrator of an ensemble's members, from a whole model's adapted tape. `is_own` says which inputs differ.
pub fn members(model: &Model, adapted: &Tape, is_own: Vec<bool>, request: &Request) -> Result<IntegratorTape, Error> {
    let is_amount = amounts(model, adapted);
    let width = width_for(adapted);
    let stiff =
        esmc_stiff::Request { is_own, is_amount, width, ..for_one_lane(Purpose::CellsBy(Method::Rodas4), adapted) };
    of_whole_model(model, adapted, &stiff, request)
}

/// What drives the compiled tape of an integrator in this process.
pub fn lane_integrator(code: Executable, lanes: Lanes) -> Result<Integrator, Error> {
    let new_instance = move || code.instance().map_err(|error| esmc_runtime::Error::Exhausted(error.to_string()));
    Ok(Integrator::new(lanes, Box::new(new_instance))?)
}

fn of_whole_model(
    model: &Model,
    adapted: &Tape,
    stiff: &esmc_stiff::Request,
    request: &Request,
) -> Result<IntegratorTape, Error> {
    refuse_binary32(model)?;
    let log = &mut Log::default();
    let request = for_lanes(request);
    let (tape, lanes) = passes::stiff(adapted, stiff, log)?;
    Ok(IntegratorTape { tape: passes::complete(tape, &request, log)?, lanes, request })
}

/// The number of lanes for cells of this tape.
pub(crate) fn width_for(one_cell: &Tape) -> usize {
    if one_cell.interface.unknowns() <= FEW_UNKNOWNS { 2 * WIDTH } else { WIDTH }
}

/// What the passes are asked for a tape of lanes, given what they were asked for its model.
pub(crate) fn for_lanes(request: &Request) -> Request {
    let mut request = Request { sizing: Sizing::Whole, derivatives: Default::default(), ..request.clone() };
    request.tuning.branch_cost = request.tuning.branch_cost.min(BRANCH_COST);
    request
}

pub(crate) fn for_one_lane(purpose: Purpose, tape: &Tape) -> esmc_stiff::Request {
    esmc_stiff::Request {
        purpose,
        is_own: vec![false; tape.interface.inputs.len()],
        is_amount: vec![false; tape.interface.states.len()],
        width: 1,
        inline_limit: esmc_stiff::INLINE_LIMIT,
        unroll_limit: esmc_stiff::UNROLL_LIMIT,
        is_transposed: false,
        adjoint: Vec::new(),
    }
}

fn unsupported(message: impl Into<String>) -> Diagnostic {
    Diagnostic::unsupported("integrator", message)
}

/// Also refuses whatever else would make a run wrong, such as a callback.
fn refuse_events(model: &Model, tape: &Tape) -> Result<(), Error> {
    let mut findings: Vec<Diagnostic> = model.findings_of(&model.run_obstacles).collect();
    for event in &tape.interface.events {
        let finding = unsupported(format!("the integrator cannot fire the event or update `{}`", event.name));
        findings.push(finding.advise("build without `--integrator` and let the host fire it, or use `esmc run`"));
    }
    if findings.is_empty() { Ok(()) } else { Err(model.report(findings).into()) }
}

fn refuse_binary32(model: &Model) -> Result<(), Error> {
    let is_single = |variable: &&Variable| variable.precision.unwrap_or(model.precision) == Precision::Float32;
    let Some(single) = model.variables.as_slice().iter().find(is_single) else { return Ok(()) };
    let message = format!("the Rosenbrock integrator computes in binary64, and `{}` is binary32", single.name);
    Err(model.report([unsupported(message).at(single.span)]).into())
}

/// For each state, whether it is a species of a reaction or is declared not to be negative.
pub(crate) fn amounts(model: &Model, tape: &Tape) -> Vec<bool> {
    let participants = model.reactions.iter().flat_map(|reaction| reaction.substrates.iter().chain(&reaction.products));
    let species: HashSet<&str> = participants.map(|one| &*model.variables[one.species].name).collect();
    let states = tape.interface.states.iter().map(|state| &state.variable);
    states.map(|state| species.contains(&*state.name) || state.lower.is_some_and(|lower| lower >= 0.0)).collect()
}
