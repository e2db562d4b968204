//! From the tape of a grid to those of its cells: their integrator for a split run, and their factors for a Krylov
//! method.

use crate::adjoint::{add_slopes_to_watch, weighted_outputs};
use crate::integrator::{IntegratorTape, amounts, for_lanes, for_one_lane, width_for};
use crate::{Adapted, Error, Log, Request, passes};
use esmc_derive::{Pullback, Wanted, Wrt, add_pullback};
use esmc_isolate::{Coefficients, Direction, Family, Isolated, Member, Power, Purpose};
use esmc_model::Model;
use esmc_plan::lanes::{Factoring, Method};
use esmc_switches::Caller;
use esmc_tape::{Call, Input, Tape};

/// Fewer cells than this gain nothing from lanes, and are better served by the methods that look into each step.
const FEWEST_CELLS: usize = 16;
/// A larger cell takes longer to compile than a Krylov method takes to run.
const MOST_UNKNOWNS: usize = 6000;
/// That does not hold for one of many short columns, whose tapes are shared.
const SHORT_COLUMN: usize = 200;

/// Independent cells, ready for any backend.
pub struct CellIntegrator {
    /// The parts of a cell, which do not read one another either.
    pub members: Vec<Member>,
    /// The grid's tape, with the call for the coefficients and the one for their signals. It is complete.
    pub grid: Adapted,
    /// That call.
    pub coefficients: Coefficients,
    /// The integrator of each kind of member.
    pub kinds: Vec<IntegratorTape>,
    /// For an adjoint, that of the coefficients.
    pub pullback: Option<Pullback>,
}

/// The blocks of a grid's Jacobian, ready for any backend.
pub struct BlockTapes {
    /// The grid's tape, with a call for the coefficients of each family. It is complete.
    pub grid: Tape,
    /// The families that have blocks. One whose cell is too large to factor has none.
    pub families: Vec<FamilyBlocks>,
}

/// The blocks of one family.
pub struct FamilyBlocks {
    /// Which states a cell has, and how it is repeated.
    pub family: Family,
    /// The grid's call for it.
    pub coefficients: Coefficients,
    /// The tape that factors and solves, which is complete.
    pub tape: Tape,
    /// How the runtime drives it.
    pub factoring: Factoring,
    /// What the remaining passes are asked for.
    pub request: Request,
}

/// The integrator for the cells of a lowered tape, if the `moving` states fall into independent ones that lanes can hold.
///
/// An adjoint follows some inputs, in order. Lanes have none of a jump whose time the state or one of those decides.
pub fn cell_integrator(
    model: &Model,
    lowered: &Tape,
    moving: &[usize],
    method: Method,
    adjoint: Option<&[Input]>,
    request: &Request,
) -> Result<Option<CellIntegrator>, Error> {
    let log = &mut Log::default();
    let sets = esmc_isolate::strands(lowered, moving);
    let is_worthwhile = |family: &Family| {
        let unknowns =
            |states: &[usize]| Family { states: states.to_vec(), ..family.clone() }.unknowns(&lowered.interface);
        let is_small = unknowns(moving) <= MOST_UNKNOWNS || sets.iter().all(|set| unknowns(set) <= SHORT_COLUMN);
        family.cells() >= FEWEST_CELLS && is_small
    };
    let Some(family) = esmc_isolate::independent_family(lowered, moving, is_worthwhile) else { return Ok(None) };
    let causes = adjoint.map(|inputs| esmc_derive::jump_causes(lowered, inputs)).unwrap_or_default();
    if causes.of_state.is_some() || !causes.inputs.is_empty() {
        return Ok(None);
    }
    let mut grid = lowered.clone();
    let purpose = Purpose::Rates { is_amount: &amounts(model, lowered) };
    let Some(Isolated { members, kinds, coefficients }) = passes::isolate(&mut grid, &family, purpose, log)? else {
        return Ok(None);
    };
    let integrator = |cell| integrator_of_kind(model, cell, &family, method, adjoint.is_some(), request);
    let Some(kinds) = kinds.iter().map(integrator).collect::<Result<_, _>>()? else { return Ok(None) };

    let back = Call::Other("pullback_of_coefficients".into());
    let pullback = adjoint.map(|inputs| {
        let wrt = Wrt { states: coefficients.read_states, inputs, time: false };
        passes::pullbacks(&mut grid, log, |grid| {
            add_slopes_to_watch(grid, inputs)?;
            add_pullback(grid, back.clone(), &weighted_outputs(grid, &coefficients.call), wrt)
        })
    });
    let pullback = pullback.transpose()?;
    let mut grid = passes::adapt(&grid, &Request { stepper: Some(Caller::Lanes), ..request.clone() }, log)?;
    keep_only(&mut grid.tape, |call| [&Call::Signals, &back, &coefficients.call].contains(&call));
    grid.tape = passes::complete(grid.tape, request, log)?;
    Ok(Some(CellIntegrator { members, grid, coefficients, kinds, pullback }))
}

/// None if lanes cannot hold the cell, or cannot give the adjoint that is wanted.
fn integrator_of_kind(
    model: &Model,
    cell: &Tape,
    family: &Family,
    method: Method,
    has_adjoint: bool,
    request: &Request,
) -> Result<Option<IntegratorTape>, Error> {
    if cell.interface.unknowns() > MOST_UNKNOWNS {
        return Ok(None);
    }
    let log = &mut Log::default();
    let request = for_lanes(request);
    let cell = passes::adapt(cell, &request, log)?.tape;
    let stiff = esmc_stiff::Request {
        purpose: esmc_stiff::Purpose::CellsBy(method),
        is_amount: amounts(model, &cell),
        adjoint: Vec::from_iter(has_adjoint.then_some(method)),
        ..stiff_request(&cell, family)
    };
    let (tape, lanes) = match passes::stiff(&cell, &stiff, log) {
        Err(refusal) if refusal.kind() == crate::ErrorKind::Unsupported => return Ok(None),
        made => made?,
    };
    if has_adjoint && lanes.retreat.as_ref().is_none_or(|retreat| !retreat.underived.is_empty()) {
        return Ok(None);
    }
    Ok(Some(IntegratorTape { tape: passes::complete(tape, &request, log)?, lanes, request }))
}

/// The blocks of an adapted tape's Jacobian, or of its transpose. A block holds a cell's states, and all their cells
/// along `within`.
pub fn blocks(
    adapted: &Tape,
    within: &[Direction],
    is_transposed: bool,
    request: &Request,
) -> Result<BlockTapes, Error> {
    let log = &mut Log::default();
    let mut grid = adapted.clone();
    let mut families = Vec::new();
    for family in Family::all(&adapted.interface, within) {
        let Some(Isolated { kinds, coefficients, .. }) = passes::isolate(&mut grid, &family, Purpose::Jacobian, log)?
        else {
            continue;
        };
        let request = for_lanes(request);
        let cell = passes::adapt(&kinds[0], &request, log)?.tape;
        let stiff = esmc_stiff::Request { is_transposed, ..stiff_request(&cell, &family) };
        if let Some((tape, factoring)) = passes::factoring(&cell, &stiff, log)? {
            let tape = passes::complete(tape, &request, log)?;
            families.push(FamilyBlocks { family, coefficients, tape, factoring, request });
        }
    }
    keep_only(&mut grid, |call| families.iter().any(|blocks| blocks.coefficients.call == *call));
    Ok(BlockTapes { grid: passes::complete(grid, request, log)?, families })
}

/// The complete tape of `J v` alone, from an adapted one.
pub fn products(adapted: &Tape, request: &Request) -> Result<Tape, Error> {
    let mut tape = adapted.clone();
    keep_only(&mut tape, |call| *call == Call::Rhs);
    let request = Request { derivatives: Wanted { products: true, ..Wanted::default() }, ..request.clone() };
    let mut tape = passes::complete(tape, &request, &mut Log::default())?;
    keep_only(&mut tape, |call| *call == Call::Jvp);
    Ok(tape)
}

fn stiff_request(cell: &Tape, family: &Family) -> esmc_stiff::Request {
    let mut is_own = vec![false; cell.interface.inputs.len()];
    Power::ALL.iter().for_each(|power| is_own[power.own().index()] = true);
    let width = width_for(cell).min(family.cells().next_power_of_two());
    esmc_stiff::Request { is_own, width, ..for_one_lane(esmc_stiff::Purpose::Cells, cell) }
}

/// Drops all other calls, the observed values and the events.
fn keep_only(tape: &mut Tape, keep: impl Fn(&Call) -> bool) {
    let calls = tape.interface.entries.drain(..).zip(tape.entries.drain(..));
    (tape.interface.entries, tape.entries) = calls.filter(|(signature, _)| keep(&signature.call)).unzip();
    tape.observed.clear();
    tape.interface.observed.clear();
    tape.interface.events.clear();
}
