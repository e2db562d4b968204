//! Passes that give a tape sizes of the host's choosing: a [`tile`] of its domain, or any number of [`cells`].
//!
//! A tile works backwards from the rates of its owned cells. Each read along a cut axis becomes a few reads at fixed
//! distances, chosen by the global index, and the distances add up to the cells of each value that the tile needs.
//! Every cell is computed by the operations that compute it in the whole domain, so it has the same bits.
//!
//! | module | does |
//! |---|---|
//! | `domain` | finds the cut axes of the variables, and the values that depend on them |
//! | `localise` | writes out what hides a short distance: window sums, and slices at a boundary |
//! | `stretch` | gives the cut axis to a slice that cannot be written out |
//! | `spans` | works out where along an axis a read matters, and how far it reaches there |
//! | `demand` | adds up the reach, from the results to the variables |
//! | `widen`, `emit` | define each value over the cells that are needed |
//! | `layout` | chooses the halos, and rebuilds the interface |
//! | `repeat` | gives every state a leading axis of cells |

mod decomposition;
mod demand;
mod domain;
mod emit;
mod layout;
mod localise;
mod repeat;
mod spans;
mod stretch;
mod widen;

pub use decomposition::{Cut, Decomposition, Halo, LeftOut, MeasuredCut, Width};

use domain::{Domain, Site};
use esmc_source::Diagnostic;
use esmc_tape::passes::Windows;
use esmc_tape::{Call, Def, Expr, Extent, Input, InputDecl, Rule, Tape, Type, Value, passes};

/// What a host must know of a tiled model.
#[derive(Clone, Debug, Default)]
pub struct Tiling {
    /// Each direction, with its number of cells in the whole domain.
    pub cuts: Vec<(Cut, i64)>,
    /// Each state and input that is cut, with its halo below and above the tile in each direction that it has.
    pub halos: Vec<(String, Vec<Option<[i64; 2]>>)>,
    /// The observed values that a tile cannot compute, each with the reason.
    pub left_out: Vec<(String, String)>,
}

/// What [`cut_into_tiles`] and [`repeat_over_cells`] give.
#[derive(Clone, Debug)]
pub struct Resized {
    /// The tape with sizes. Its statements still carry their faults.
    pub tape: Tape,
    /// For [`passes::faults_in_windows`], which must run next, so that a fault names its cell in the whole domain.
    pub windows: Windows,
    /// What the host must know.
    pub decomposition: Decomposition,
}

/// A tape that computes any owned box. It has two sizes for each cut: the first owned cell, counted from 0, and the
/// number of owned cells. With `halo`, every variable has so many cells on each side; without, each has as few as it
/// can.
///
/// The tape must come from lowering: one that has sizes, events or fault sites is refused.
pub fn cut_into_tiles(tape: &Tape, cuts: &[Cut], halo: Option<i64>) -> Result<Resized, Diagnostic> {
    let mut tape = whole(tape)?;
    let domain = Domain::new(&mut tape, cuts, Site::Tile)?;
    let (tiling, windows) = layout::restrict(&mut tape, &domain, halo)?;
    tape.blank_dead_statements();
    Ok(Resized { tape, windows, decomposition: tiling.into() })
}

/// A tape that computes any number of independent cells, which is its one size.
///
/// The index sets in `sets` give way to the axis of cells. Each cell has its own states, its own inputs on those sets,
/// and its own `per_cell` inputs; where neither list has anything, it has all inputs to itself.
///
/// The tape must come from lowering: one that has sizes, events or fault sites is refused.
pub fn repeat_over_cells(tape: &Tape, sets: &[String], per_cell: &[Input]) -> Result<Resized, Diagnostic> {
    let mut work = whole(tape)?;
    let mut own = vec![sets.is_empty() && per_cell.is_empty(); work.interface.inputs.len()];
    per_cell.iter().for_each(|input| own[input.index()] = true);
    let mut left_out = Vec::new();
    if !sets.is_empty() {
        let cuts: Vec<Cut> = sets.iter().map(|set| Cut { sets: vec![set.clone()], periodic: false }).collect();
        let domain = Domain::new(&mut work, &cuts, Site::Cell)?;
        left_out = layout::restrict(&mut work, &domain, Some(0))?.0.left_out;
        own.resize(work.interface.inputs.len(), true);
        let interface = &mut work.interface;
        let inputs = interface.inputs.iter_mut().map(|input| &mut input.variable);
        inputs.zip(&mut own).for_each(|(variable, own)| *own |= domain.drop_axes(variable));
        let others = interface.states.iter_mut().map(|state| &mut state.variable).chain(&mut interface.observed);
        others.for_each(|variable| _ = domain.drop_axes(variable));
    }
    let mut tape = repeat::repeat(&work, &own)?;
    tape.blank_dead_statements();
    Ok(Resized { tape, windows: Windows::default(), decomposition: Tiling { left_out, ..Tiling::default() }.into() })
}

/// [`cut_into_tiles`] and the fault pass.
pub fn tile(tape: &Tape, cuts: &[Cut], halo: Option<i64>) -> Result<(Tape, Tiling), Diagnostic> {
    let Resized { tape, windows, decomposition } = cut_into_tiles(tape, cuts, halo)?;
    Ok((passes::faults_in_windows(&tape, &windows), decomposition.into()))
}

/// [`repeat_over_cells`] and the fault pass.
pub fn cells(tape: &Tape, sets: &[String], per_cell: &[Input]) -> Result<(Tape, Vec<(String, String)>), Diagnostic> {
    let Resized { tape, decomposition, .. } = repeat_over_cells(tape, sets, per_cell)?;
    Ok((passes::faults(&tape), Tiling::from(decomposition).left_out))
}

impl From<Tiling> for Decomposition {
    fn from(old: Tiling) -> Self {
        let width = |width: Option<[i64; 2]>| width.map(|[below, above]| Width { below, above });
        let halo =
            |(variable, widths): (String, Vec<_>)| Halo { variable, widths: widths.into_iter().map(width).collect() };
        Decomposition {
            cuts: old.cuts.into_iter().map(|(cut, len)| MeasuredCut { cut, len }).collect(),
            halos: old.halos.into_iter().map(halo).collect(),
            left_out: old.left_out.into_iter().map(|(name, reason)| LeftOut { name, reason }).collect(),
        }
    }
}

impl From<Decomposition> for Tiling {
    fn from(new: Decomposition) -> Self {
        let width = |width: Option<Width>| width.map(|width| [width.below, width.above]);
        let halo = |halo: Halo| (halo.variable, halo.widths.into_iter().map(width).collect());
        Tiling {
            cuts: new.cuts.into_iter().map(|measured| (measured.cut, measured.len)).collect(),
            halos: new.halos.into_iter().map(halo).collect(),
            left_out: new.left_out.into_iter().map(|left_out| (left_out.name, left_out.reason)).collect(),
        }
    }
}

/// A copy of a model's tape, if these passes can take it.
fn whole(tape: &Tape) -> Result<Tape, Diagnostic> {
    let interface = &tape.interface;
    let problem = match () {
        () if !interface.events.is_empty() => "it has events, which act on the whole state at once",
        () if !interface.sizes.is_empty() || !interface.faults.is_empty() || tape.entry(Call::Rhs).is_none() => {
            "it is not a model of fixed size"
        }
        () => return Ok(tape.clone()),
    };
    Err(Diagnostic::unsupported("tile", format!("`{}` cannot run in tiles or cells: {problem}", interface.name)))
}

/// A refusal that names a rule.
fn refusal(tape: &Tape, rule: Rule, what: &str) -> Diagnostic {
    let rule = &tape.rules[rule.index()];
    let finding = Diagnostic::unsupported("tile", format!("`{}` {what}", rule.name));
    if rule.place.is_empty() { finding } else { finding.note(format!("the rule is at {}", rule.place)) }
}

/// Whether an input's default differs from cell to cell.
fn has_table(decl: &InputDecl) -> bool {
    decl.default.as_ref().is_some_and(|values| values.len() > 1)
}

/// Defines an input over a shape of run-time size. A default for each cell of the input as `decl` declared it stays in
/// the tape, where `subs` finds a cell's own.
fn sized_input(
    tape: &mut Tape,
    rule: Rule,
    (input, decl): (Input, &InputDecl),
    shape: &[Extent],
    subs: &[Expr],
) -> Value {
    let given = tape.define(rule, shape, Def::Input(input));
    let Some(values) = decl.default.as_deref().filter(|_| has_table(decl)) else { return given };
    let table = tape.define(rule, &decl.variable.shape, Def::Floats(Type::F64, values.into()));
    let provided = tape.define(rule, &[], Def::Provided(input));
    let axes = tape.axes(shape);
    let provided = tape.read(provided, &[]);
    let given = tape.read(given, &axes);
    let default = tape.read(table, subs);
    let provided = tape.convert(Type::Bool, provided);
    let cell = tape.select(provided, given, default);
    tape.define(rule, shape, Def::Map(cell))
}
