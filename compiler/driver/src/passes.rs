//! The list of passes. Every tape on its way to any backend goes through these functions, in this order.

use crate::cell_derivatives::derive_cells;
use crate::error::{too_large, underivable, without_integrator};
use crate::{Adapted, Error, Log, Request, Sizing};
use esmc_isolate::{Family, Isolated, Purpose};
use esmc_loops::{Piecewise, Schedule, Target};
use esmc_model::Model;
use esmc_plan::Plan;
use esmc_plan::lanes::{Factoring, Lanes};
use esmc_tape::{Tape, passes};
use esmc_tile::Resized;

/// From a flat model, to which it adds the expressions of events, to a tape.
pub fn lower(model: &mut Model, log: &mut Log) -> Result<Tape, Error> {
    let events = log.time("events", || esmc_model::events::expose(model));
    log.verify_model("events", model)?;
    let mut tape = log.time("lower", || esmc_lower::lower(model, evaluate))?;
    tape.interface.events = events;
    log.verified("lower", tape)
}

/// The members that a `distinct` faq of a model produces, before the rest of the model can be lowered.
pub fn members(model: &Model, producer: esmc_model::ExprId) -> Result<Vec<f64>, Error> {
    Ok(esmc_lower::members(model, producer, evaluate)?)
}

/// What lowering needs computed, it gets from the interpreter.
fn evaluate(tape: &Tape, cells: &mut [f64]) -> Result<(), String> {
    esmc_interp::evaluate(passes::faults(tape), cells)
}

/// Fits a frontend's tape to whoever will call it, and makes its faults explicit.
pub fn adapt(from: &Tape, request: &Request, log: &mut Log) -> Result<Adapted, Error> {
    let mut resized = match &request.sizing {
        Sizing::Whole => Resized { tape: from.clone(), windows: Default::default(), decomposition: Default::default() },
        Sizing::Tiles { cuts, halo } => log.resize("tile", || esmc_tile::cut_into_tiles(from, cuts, *halo))?,
        Sizing::Cells { sets, inputs } => log.resize("cells", || esmc_tile::repeat_over_cells(from, sets, inputs))?,
    };
    request.keeping.apply(&mut resized.tape.interface);
    let mut tape = log.pass("faults", || passes::faults_in_windows(&resized.tape, &resized.windows))?;
    let mut switches = Default::default();
    if let Some(stepper) = request.stepper {
        switches = log.pass_on("switches", &mut tape, |tape| esmc_switches::add_entries(tape, stepper))?;
        // The new calls too must fault on an input that was never set.
        tape = log.pass("faults", || passes::faults(&tape))?;
    }
    let tape = derive_cells(from, tape, adapt, request, log)?;
    Ok(Adapted { tape, decomposition: resized.decomposition, switches })
}

/// Gives a grid's tape the call for the coefficients of a family's cells, and makes the tapes of one cell, if it can.
pub fn isolate(grid: &mut Tape, family: &Family, purpose: Purpose, log: &mut Log) -> Result<Option<Isolated>, Error> {
    let isolated = log.pass_on("isolate", grid, |grid| esmc_isolate::isolate(grid, family, purpose))?;
    let Some(made) = isolated else { return Ok(None) };
    let kinds = made.kinds.into_iter().map(|cell| log.verified("isolate", cell)).collect::<Result<_, _>>()?;
    Ok(Some(Isolated { kinds, ..made }))
}

/// Lets `add` give a tape, which is yet to be adapted, calls for the adjoint of a run.
pub fn pullbacks<T>(
    tape: &mut Tape,
    log: &mut Log,
    add: impl FnOnce(&mut Tape) -> Result<T, Vec<esmc_derive::Refusal>>,
) -> Result<T, Error> {
    *tape = log.pass("faults", || esmc_derive::with_sums_named(passes::faults(tape)))?;
    let added = log.time("derive", || add(tape)).map_err(underivable)?;
    *tape = log.verified("derive", std::mem::take(tape))?;
    Ok(added)
}

/// From the adapted tape of one cell to one that factors its matrix, unless that is too large.
pub fn factoring(
    one_cell: &Tape,
    request: &esmc_stiff::Request,
    log: &mut Log,
) -> Result<Option<(Tape, Factoring)>, Error> {
    let made = log.time("stiff", || esmc_stiff::factoring(one_cell, request)).ok();
    made.map(|(tape, factoring)| Ok((log.verified("stiff", tape)?, factoring))).transpose()
}

/// From the adapted tape of one cell to that of its stiff integrator.
pub fn stiff(one_cell: &Tape, request: &esmc_stiff::Request, log: &mut Log) -> Result<(Tape, Lanes), Error> {
    let (tape, lanes) = log.time("stiff", || esmc_stiff::integrator(one_cell, request)).map_err(without_integrator)?;
    Ok((log.verified("stiff", tape)?, lanes))
}

/// Adds the derivatives, and gives the tape that every backend starts from.
pub fn complete(mut tape: Tape, request: &Request, log: &mut Log) -> Result<Tape, Error> {
    if request.derivatives != Default::default() && !matches!(request.sizing, Sizing::Cells { .. }) {
        log.time("derive", || esmc_derive::add_entries(&mut tape, request.derivatives)).map_err(underivable)?;
        tape = log.verified("derive", tape)?;
    }
    log.pass("optimise", || passes::optimise(&tape))
}

/// From that tape to loops for one machine.
pub fn schedule(tape: &Tape, target: Target, request: &Request, log: &mut Log) -> Result<Schedule, Error> {
    let hoisted = for_loops(tape, request, log)?;
    log.time("schedule", || esmc_loops::schedule(hoisted, &request.scheduling(target))).map_err(too_large)
}

/// The same as far as the layout of what is kept. The loops of each section can follow later, for any machine.
pub fn schedule_piecewise(tape: &Tape, request: &Request, log: &mut Log) -> Result<(Piecewise, Plan), Error> {
    let hoisted = for_loops(tape, request, log)?;
    log.time("schedule", || Piecewise::new(hoisted, &request.scheduling(esmc_jit::target()))).map_err(too_large)
}

/// From that tape to the one that StableHLO is written from, whose constant parts are statements of their own.
pub fn for_whole_arrays(tape: &Tape, log: &mut Log) -> Result<Tape, Error> {
    log.pass("hoist", || esmc_loops::hoist(tape))
}

/// The tape that the scheduler takes. Only `fast-math` changes a result.
fn for_loops(tape: &Tape, request: &Request, log: &mut Log) -> Result<Tape, Error> {
    let relaxed = request.fast_math.then(|| log.pass("fast-math", || passes::relax(tape))).transpose()?;
    let expanded = log.pass("expand", || passes::expand(relaxed.as_ref().unwrap_or(tape)))?;
    let hoisted = log.pass("hoist", || esmc_loops::hoist(&expanded))?;
    if !esmc_loops::has_many_regions(&hoisted) {
        return Ok(hoisted);
    }
    log.pass("partition", || esmc_loops::partition(&hoisted))
}
