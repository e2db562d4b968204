//! A stiff integrator as a tape: one attempt at a Rosenbrock step, for a cell in each lane.
//!
//! It starts from the tape of one cell, after the fault pass. The runtime repeats the attempt, and gives a lane its next
//! cell when one is done. No operation mixes lanes, so a cell's bits depend on that cell alone.
//!
//! | module | step |
//! |---|---|
//! | `unroll` | writes each rate as one expression of a lane's state, time and inputs |
//! | `constants` | parts what follows from the inputs alone, which is computed once for each cell |
//! | `border` | differentiates, keeping wide sums as unknowns so that the matrix stays sparse |
//! | `elimination` | orders the unknowns, and finds the pattern of the factors |
//! | `system` | runs those steps |
//! | `attempt`, `staleness`, `control` | the stages of a method, and the verdict on its step |
//! | `layout` | makes calls of all that: one for a small model, or some that the stages share for a large one |
//! | `blocks` | makes the calls that factor and solve alone, for a Krylov method |
//! | `retreat` | makes those of the adjoint |

mod attempt;
mod blocks;
mod border;
mod buffer;
mod constants;
mod control;
mod elimination;
mod layout;
mod refusal;
mod retreat;
mod staleness;
mod system;
mod tableau;
mod unroll;

pub use blocks::factoring;
pub use refusal::Refusal;

use buffer::Writer;
use esmc_plan::lanes::{Lanes, Method};
use esmc_tape::{Call, Def, Input, Tape, Value};
use layout::{Inline, Layout, Staged};
use system::System;

/// What the integrator of a model needs to know beside its tape.
#[derive(Clone, Debug)]
pub struct Request {
    /// Who judges the steps.
    pub purpose: Purpose,
    /// For each input, whether each cell has its own.
    pub is_own: Vec<bool>,
    /// For each state, whether it is an amount, which must not go below 0.
    pub is_amount: Vec<bool>,
    /// The number of lanes.
    pub width: usize,
    /// A model whose rates, Jacobian and factors take at most this many operations is written out whole.
    pub inline_limit: usize,
    /// Of a larger one, factoring and solving are written out if factoring takes at most this many products.
    pub unroll_limit: usize,
    /// Whether to factor the transpose of the Jacobian in its place.
    pub is_transposed: bool,
    /// The methods whose adjoint is wanted.
    pub adjoint: Vec<Method>,
}

/// Who judges the steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Each lane does, for its own cell.
    Cells,
    /// The same, where the tolerances are known and so only one method is worth compiling. It stands for either.
    CellsBy(Method),
    /// The caller does, who also looks for switches and fires events.
    Trials,
}

/// The usual [`Request::inline_limit`]. Beyond it, nine copies of the rates cost more to compile and to fetch than the
/// calls between stages do.
pub const INLINE_LIMIT: usize = 2500;

/// The usual [`Request::unroll_limit`]. Beyond it, compiling takes longer than most runs gain.
pub const UNROLL_LIMIT: usize = 16_000;

/// The integrator of one cell's tape. Of that tape's calls, at most [`Call::Signals`] stays.
pub fn integrator(one_cell: &Tape, request: &Request) -> Result<(Tape, Lanes), Refusal> {
    let mut tape = one_cell.clone();
    let mut writer = Writer::new(&mut tape, request.width);
    let system = System::new(&mut writer, request)?;
    let signal_inputs = keep_only_signals(writer.tape, request.purpose);

    let is_prepared = system.constants.are_inputs;
    let prepare = if is_prepared { None } else { system.constants.add_call(&mut writer, system.buffers.staged) };
    let is_unrolled = system.factors.products <= request.unroll_limit;
    let mut attempts = Vec::new();
    let mut trial = None;
    if request.purpose == Purpose::Trials {
        let mut layout = Staged::new(&mut writer, &system, is_unrolled);
        trial = Some(attempt::add_trial(&mut writer, &mut layout, &system));
    } else {
        let mut layout: Box<dyn Layout> = if system.size(writer.tape) <= request.inline_limit {
            Box::new(Inline::new(&system))
        } else {
            Box::new(Staged::new(&mut writer, &system, is_unrolled))
        };
        let mut attempt = |method| attempt::add(&mut writer, &mut *layout, &system, tableau::of(method));
        attempts = match request.purpose {
            Purpose::CellsBy(method) => vec![attempt(method); 2],
            _ => vec![attempt(Method::Rodas3), attempt(Method::Rodas4)],
        };
    }
    let read: Vec<Input> = inputs_read(writer.tape).collect();
    let retreat = (!request.adjoint.is_empty()).then(|| retreat::add(&mut writer, &system, request, &read)).transpose();
    tape.blank_dead_statements();

    let lanes = Lanes {
        width: request.width,
        order: system.factors.order,
        is_amount: system.is_amount,
        shared: inputs_read(&tape).filter(|input| !request.is_own[input.index()]).collect(),
        has_own_stops: signal_inputs.iter().any(|input| request.is_own[input.index()]),
        own: system.own,
        buffers: system.buffers,
        prepare,
        attempts,
        trial,
        why_no_retreat: retreat.as_ref().err().map(|refusal| refusal.message.clone()).unwrap_or_default(),
        retreat: retreat.ok().flatten(),
    };
    Ok((tape, lanes))
}

/// Drops the model's own calls, events and observed values, and gives the inputs that its signals read.
fn keep_only_signals(tape: &mut Tape, purpose: Purpose) -> Vec<Input> {
    let signals = tape.entry(Call::Signals).map(|(signature, entry)| (signature.clone(), entry.clone()));
    tape.entries.clear();
    tape.interface.entries.clear();
    tape.interface.events.clear();
    tape.observed.clear();
    tape.interface.observed.clear();
    if let Some((signature, mut entry)) = signals.filter(|_| purpose != Purpose::Trials) {
        // The search for stops looks ahead, and heeds no fault.
        entry.status = None;
        tape.add_entry(signature, entry);
    }
    inputs_read(tape).collect()
}

fn inputs_read(tape: &Tape) -> impl Iterator<Item = Input> {
    let input = |value: Value| if let Def::Input(input) = tape[value].def { Some(input) } else { None };
    tape.live_values().into_iter().filter_map(input).collect::<std::collections::BTreeSet<_>>().into_iter()
}
