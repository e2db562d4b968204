//! The overlap gate of a join: pairs count where their bounding boxes meet.

use super::loops::Nest;
use super::positions::choose;
use super::rows::{Rows, room_for_pairs};
use super::writer::Writer;
use crate::place::Binding;
use crate::refusal::Lowered;
use esmc_tape::{BinaryOp, CompareOp, Expr, FoldOp, Routine, Tape, Type, Value};

/// The sides of a box: west, south, east and north.
pub type Sides = [Expr; 4];

/// Whether the side at this position among [`Sides`] is a least coordinate.
fn is_lower(side: usize) -> bool {
    side < 2
}

/// One side of the box round a ring, from the coordinate of each vertex that a nest visits.
pub fn side_of_ring(tape: &mut Tape, vertices: &Nest, side: usize, coordinate: Expr) -> Expr {
    let op = if is_lower(side) { FoldOp::Min } else { FoldOp::Max };
    // A box of NaN would meet nothing, and so hide the NaN from the sum.
    let is_number = tape.compare(CompareOp::Eq, coordinate, coordinate);
    let neutral = tape.identity(op, tape.ty(coordinate));
    let term = tape.select(is_number, coordinate, neutral);
    vertices.fold(tape, op, term)
}

/// The side at the position `side`, in binary64 and moved outwards by `slack`.
pub fn widened_side(tape: &mut Tape, mut sides: Sides, slack: f64, side: Expr) -> Expr {
    let slack = tape.float(slack);
    for (k, side) in sides.iter_mut().enumerate() {
        let exact = tape.convert(Type::F64, *side);
        *side = tape.binary(if is_lower(k) { BinaryOp::Sub } else { BinaryOp::Add }, exact, slack);
    }
    choose(tape, side, &sides)
}

/// The box at each value of an index.
#[derive(Clone, Copy)]
pub struct Boxes {
    /// `[side, position]`.
    pub table: Value,
    pub index: Binding,
}

impl Boxes {
    /// The box at the present value of the index.
    pub fn present(self, tape: &mut Tape) -> Sides {
        [0, 1, 2, 3].map(|side| {
            let side = tape.int(side);
            tape.read(self.table, &[side, self.index.position])
        })
    }

    /// Rows that hold, among others, every box of `right` that meets one of these.
    pub fn candidates(self, writer: &mut Writer, right: Boxes) -> Lowered<Rows> {
        let count = self.index.axis.len;
        let items = right.index.axis.len;
        let capacity = room_for_pairs(count, items);
        let result = writer.routine(Routine::Candidates { capacity: capacity as usize }, [self.table, right.table])?;
        Ok(Rows { result, count, room: items + capacity, row: self.index.position, keys_per_item: 1 })
    }
}

/// Whether two closed boxes share a point.
pub fn boxes_meet(tape: &mut Tape, a: Sides, b: Sides) -> Expr {
    let [a_west, a_south, a_east, a_north] = a;
    let [b_west, b_south, b_east, b_north] = b;
    let mut meet = tape.bool(true);
    for [low, high] in [[a_west, b_east], [b_west, a_east], [a_south, b_north], [b_south, a_north]] {
        let reaches = tape.compare(CompareOp::Le, low, high);
        meet = tape.and(meet, reaches);
    }
    meet
}
