//! Numbers the rows and the columns of the whole system: those of `du` and `u`, and after both the intermediates.

use super::band::Band;
use crate::activity::Activity;
use crate::nest::{Loop, below, displacement, levels};
use crate::rhs::Rhs;
use esmc_tape::{Def, Expr, Poly, Rule, Shape, Tape, Value, View, cells};
use rustc_hash::FxHashMap;

/// The bands of `du`, and of the intermediates that they need.
pub(super) struct System {
    pub bands: Vec<Placed>,
    /// The cells of all intermediates.
    pub intermediates: Poly,
}

/// A band of the whole system.
pub(super) struct Placed {
    pub band: Band,
    pub rule: Rule,
    /// Its box, unless it is ragged.
    pub shape: Option<Shape>,
    pub row: Position,
    pub column: Position,
}

impl Placed {
    /// Whether the axes of its statement alone decide the row.
    pub fn is_by_row(&self, tape: &Tape) -> bool {
        levels(tape, &self.band.row) & !below(self.band.rank) == 0
    }
}

/// A row or a column: an offset, and the rest, which many bands share.
#[derive(Clone, PartialEq)]
pub(super) struct Position {
    pub offset: Poly,
    pub rest: Expr,
}

impl Position {
    fn new(tape: &mut Tape, view: &View, subs: &[Expr]) -> Position {
        let whole = displacement(tape, view, subs);
        let (terms, constant) = tape.as_affine(whole);
        Position { offset: view.offset.clone() + constant.into(), rest: tape.affine(&terms, 0) }
    }
}

/// A value whose bands are yet to be placed.
struct Rows {
    value: Value,
    /// Where its cells lie among the rows.
    view: View,
    bands: Vec<Band>,
}

/// `composed` has the bands of each statement.
pub(super) fn place(tape: &mut Tape, rhs: &Rhs, activity: &Activity, composed: &FxHashMap<Value, Vec<Band>>) -> System {
    let [rates, states] = [rhs.du, rhs.u].map(|port| tape.interface.ports[port.index()].len.clone());
    let mut pending = Vec::new();
    for output in rhs.entry.outputs.iter().filter(|output| activity.value_varies(output.value)) {
        // A sweep's bands read the sweep itself, so it must be an intermediate even where it is a result.
        let own = composed.get(&output.value).filter(|_| tape[output.value].def.sweep_order().is_none());
        let bands = own.cloned().unwrap_or_else(|| vec![identity(tape, output.value)]);
        pending.push(Rows { value: output.value, view: output.view.clone(), bands });
    }

    let mut system = System { bands: Vec::new(), intermediates: Poly::default() };
    let mut offsets = FxHashMap::<Value, Poly>::default();
    while let Some(Rows { value, view, bands }) = pending.pop() {
        for band in bands {
            let source = band.source;
            let shape = tape[source].shape.clone();
            let source_view = if let Def::Argument(_, view) = &tape[source].def {
                view.clone()
            } else {
                // An intermediate gets its rows and its columns when it is first read.
                let offset = offsets.entry(source).or_insert_with(|| {
                    let offset = system.intermediates.clone();
                    system.intermediates = offset.clone() + cells(&shape);
                    let view = View::dense(rates.clone() + offset.clone(), &shape);
                    pending.push(Rows { value: source, view, bands: composed[&source].clone() });
                    offset
                });
                View::dense(states.clone() + offset.clone(), &shape)
            };
            let row = Position::new(tape, &view, &band.row);
            let column = Position::new(tape, &source_view, &band.column);
            system.bands.push(Placed { rule: tape[value].rule, shape: band.shape(tape), band, row, column });
        }
    }
    system
}

/// The band of a copy of a value.
fn identity(tape: &mut Tape, source: Value) -> Band {
    let shape = tape[source].shape.clone();
    let loops = Loop::axes(tape, &shape);
    let row = tape.axes(&shape);
    let region = tape.bool(true);
    let weight = tape.float(1.0);
    Band { rank: loops.len(), loops, column: row.clone(), row, source, region, weight, gated: false, steep: false }
}
