//! Passes that give a tape sizes of the host's choosing: a tile of its domain, or any number of cells.
//!
//! A tile works backwards from the rates of its owned cells. Each read along a cut axis becomes a few reads at fixed
//! distances, chosen by the global index, and the distances add up to the cells of each value that the tile needs.
//! Every cell is computed by the operations that compute it in the whole domain, so it has the same bits.
//!
//! ```text
//! h[40] = argument u                          h[count + 2] = argument u
//! flux[41] = map h[i0 - 1] - h[i0]      =>    flux[count + 1] = map h[i0] - h[i0 + 1], with 0 beyond the domain
//! rate[40] = map flux[i0] - flux[i0 + 1]      rate[count] = map flux[i0] - flux[i0 + 1]
//! ```
//!
//! What reads along a cut axis at no short, fixed distance is refused by name: a scan, a scatter, a join, a fold over
//! the axis, a subscript from data.
//!
//! | module | does |
//! |---|---|
//! | `domain`, `ties` | find the cut axes of the variables, and the values that depend on them |
//! | `localise` | writes out what hides a short distance: window sums, and slices at a boundary |
//! | `broadcast` | gives the cut axis to a slice that cannot be written out |
//! | `spans` | works out where along an axis a read matters, and how far it reaches there |
//! | `need`, `demand` | add up the reach, from the results to the variables |
//! | `halos` | chooses what the host's arrays hold, and resizes the interface |
//! | `held`, `emit` | define each value over the cells that are needed |
//! | `restrict` | runs those steps for the calls and the observed values |
//! | `repeat` | gives every state a leading axis of cells |
//! | `derivatives` | repeats the derivative calls of one cell in the same way |

mod broadcast;
mod decomposition;
mod demand;
mod derivatives;
mod domain;
mod emit;
mod halos;
mod held;
mod localise;
mod need;
mod refusal;
mod repeat;
mod restrict;
mod sized;
mod spans;
mod ties;

pub use decomposition::{Cut, Decomposition, Halo, LeftOut, MeasuredCut, Width};
pub use derivatives::repeat_derivatives;

use domain::{Domain, Unit};
use esmc_source::Diagnostic;
use esmc_tape::passes::Windows;
use esmc_tape::{Call, Input, Tape};
use restrict::Restricted;

/// What [`cut_into_tiles`] and [`repeat_over_cells`] give.
#[derive(Clone, Debug)]
pub struct Resized {
    /// The tape with sizes. Its statements still carry their faults.
    pub tape: Tape,
    /// For [`faults_in_windows`](esmc_tape::passes::faults_in_windows), which must run next, so that a fault names its
    /// cell in the whole domain.
    pub windows: Windows,
    /// What the host must know.
    pub decomposition: Decomposition,
}

/// A tape that computes any owned box. It has two sizes for each cut: the first owned cell, counted from 0, and the
/// number of owned cells. With `halo`, every variable has so many cells on each side; without, each has as few as it
/// can.
///
/// The tape must come from lowering: one that has sizes, events or fault sites is refused.
pub fn cut_into_tiles(whole: &Tape, cuts: &[Cut], halo: Option<i64>) -> Result<Resized, Diagnostic> {
    check_resizable(whole)?;
    let mut tape = whole.clone();
    let domain = Domain::new(&mut tape, cuts, Unit::Tile)?;
    let Restricted { decomposition, windows } = restrict::restrict(&mut tape, &domain, halo)?;
    tape.blank_dead_statements();
    Ok(Resized { tape, windows, decomposition })
}

/// A tape that computes any number of independent cells, which is its one size.
///
/// The index sets in `sets` give way to the axis of cells. Each cell has its own states, its own inputs on those sets,
/// and its own `per_cell` inputs; where neither list has anything, it has all inputs to itself.
///
/// The tape must come from lowering: one that has sizes, events or fault sites is refused.
pub fn repeat_over_cells(whole: &Tape, sets: &[String], per_cell: &[Input]) -> Result<Resized, Diagnostic> {
    let OneCell { tape, is_per_cell, left_out } = one_cell(whole, sets, per_cell)?;
    let mut tape = repeat::repeat(&tape, &is_per_cell)?;
    tape.blank_dead_statements();
    let decomposition = Decomposition { left_out, ..Decomposition::default() };
    Ok(Resized { tape, windows: Windows::default(), decomposition })
}

/// What [`repeat_over_cells`] repeats.
#[derive(Clone, Debug)]
pub struct OneCell {
    /// The box or the column. It has no sizes, and its statements still carry their faults.
    pub tape: Tape,
    /// For each of its inputs, whether each cell has its own.
    pub is_per_cell: Vec<bool>,
    left_out: Vec<LeftOut>,
}

/// The first half of [`repeat_over_cells`].
pub fn one_cell(whole: &Tape, sets: &[String], per_cell: &[Input]) -> Result<OneCell, Diagnostic> {
    check_resizable(whole)?;
    let mut tape = whole.clone();
    let mut is_per_cell = vec![sets.is_empty() && per_cell.is_empty(); whole.interface.inputs.len()];
    for input in per_cell {
        is_per_cell[input.index()] = true;
    }
    let left_out = if sets.is_empty() { Vec::new() } else { reduce_to_one_cell(&mut tape, sets, &mut is_per_cell)? };
    Ok(OneCell { tape, is_per_cell, left_out })
}

/// Makes a gridded model a box or a column: a tile of one cell with no halo, whose variables lose the cut axes. The
/// inputs that had one of those axes become each cell's own.
fn reduce_to_one_cell(
    tape: &mut Tape,
    sets: &[String],
    is_per_cell: &mut Vec<bool>,
) -> Result<Vec<LeftOut>, Diagnostic> {
    let cuts: Vec<Cut> = sets.iter().map(|set| Cut { sets: vec![set.clone()], periodic: false }).collect();
    let domain = Domain::new(tape, &cuts, Unit::Cell)?;
    let restricted = restrict::restrict(tape, &domain, Some(0))?;

    let interface = &mut tape.interface;
    // The new inputs are the cell's indices.
    is_per_cell.resize(interface.inputs.len(), true);
    for (input, is_per_cell) in interface.inputs.iter_mut().zip(is_per_cell) {
        *is_per_cell |= domain.drop_axes(&mut input.variable);
    }
    for variable in interface.states.iter_mut().map(|state| &mut state.variable).chain(&mut interface.observed) {
        domain.drop_axes(variable);
    }
    Ok(restricted.decomposition.left_out)
}

fn check_resizable(tape: &Tape) -> Result<(), Diagnostic> {
    let interface = &tape.interface;
    let problem = if !interface.events.is_empty() {
        "it has events, which act on the whole state at once"
    } else if !interface.sizes.is_empty() || !interface.faults.is_empty() || tape.entry(Call::Rhs).is_none() {
        "it is not a model of fixed size"
    } else {
        return Ok(());
    };
    Err(refusal::unsupported(format!("`{}` cannot run in tiles or cells: {problem}", interface.name)))
}
