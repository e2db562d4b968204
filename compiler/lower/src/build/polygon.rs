//! Polygon overlaps. Each operand becomes a stack of rings, one for each value of the indices that it uses, and a
//! routine clips the stacks against one another.

use super::faults::{with_faults_of, with_faults_of_each};
use super::positions::{clamped, flat_position, read_at};
use super::rows::{Rows, room_for_pairs};
use super::writer::Writer;
use crate::axes::{Axis, cell_count};
use crate::place::{Binding, axes_of};
use crate::refusal::Lowered;
use esmc_model::Manifold;
use esmc_plan::Surface;
use esmc_tape::{CompareOp, Expr, Fold, FoldOp, Routine, Tape, Type, Value};
use smallvec::smallvec;

/// What the coordinates of an array with these axes mean, if it is a polygon.
pub fn surface_of(axes: &[Axis], manifold: Manifold) -> Option<Surface> {
    let [Axis { len: 3.., .. }, coordinates] = axes else { return None };
    match (coordinates.len, manifold) {
        (2, Manifold::Planar) => Some(Surface::Plane),
        (2, _) => Some(Surface::Sphere),
        (3, Manifold::Spherical) => Some(Surface::UnitVectors),
        _ => None,
    }
}

/// Polygons, as a routine takes them.
pub struct Stack {
    /// `[coordinate, vertex, ..]`, in binary64.
    pub rings: Value,
    pub vertices: usize,
    pub surface: Surface,
    /// An expression that faults if any vertex does.
    pub faults: Expr,
}

/// The two operands of an operator, which lie on one surface.
pub struct Stacks {
    pub left: Stack,
    pub right: Stack,
}

impl Stacks {
    /// The area that two polygons share, where both stacks run over the same indices.
    pub fn paired_area(&self, writer: &mut Writer, over: &[Binding]) -> Lowered<Expr> {
        let areas = self.run(writer, Routine::Areas { surface: self.left.surface, vertices: self.vertices() })?;
        let position = flat_position(&mut writer.tape, over);
        let area = read_at(&mut writer.tape, areas, 0, position);
        let area = guard_finite(writer, area, area);
        Ok(self.with_faults(&mut writer.tape, area))
    }

    /// The right polygons that overlap each left one. The area of each pair follows the columns, and then a flag.
    pub fn overlaps(&self, writer: &mut Writer, [left, right]: [&[Binding]; 2]) -> Lowered<Rows> {
        let count = cell_count(&axes_of(left));
        let room = room_for_pairs(count, cell_count(&axes_of(right)));
        let routine =
            Routine::Overlaps { surface: self.left.surface, vertices: self.vertices(), capacity: room as usize };
        let result = self.run(writer, routine)?;

        // The flag is 0 if the room did not suffice, and NaN if a vertex is not finite.
        let tape = &mut writer.tape;
        let first = tape.int(0);
        let flag = read_at(tape, result, 2 * (count + room), first);
        let row = flat_position(tape, left);
        let is_complete = tape.convert(Type::Bool, flag);
        let row = writer.guard(is_complete, || format!("more than {room} pairs of polygons overlap"), row);
        let row = guard_finite(writer, flag, row);
        Ok(Rows { result, count, room, row: self.with_faults(&mut writer.tape, row), keys_per_item: 1 })
    }

    /// The ring in which two single polygons overlap. It has room for `capacity` vertices.
    pub fn clip(&self, writer: &mut Writer, capacity: i64) -> Lowered<Ring> {
        let result = self.run(writer, Routine::Clip { surface: self.left.surface, capacity: capacity as usize })?;
        let first = writer.tape.int(0);
        let len = read_at(&mut writer.tape, result, 0, first);
        let is_found = writer.tape.compare(CompareOp::Eq, len, len);
        let message = || "`intersect_polygon` needs finite polygons, one of them convex".to_owned();
        let len = writer.guard(is_found, message, len);
        Ok(Ring { result, capacity, len: self.with_faults(&mut writer.tape, len) })
    }

    fn vertices(&self) -> [usize; 2] {
        [self.left.vertices, self.right.vertices]
    }

    fn run(&self, writer: &mut Writer, routine: Routine) -> Lowered<Value> {
        writer.routine(routine, [self.left.rings, self.right.rings])
    }

    fn with_faults(&self, tape: &mut Tape, value: Expr) -> Expr {
        with_faults_of_each(tape, [self.right.faults, self.left.faults], value)
    }
}

/// `value`, which faults where a routine has answered with NaN.
fn guard_finite(writer: &mut Writer, answer: Expr, value: Expr) -> Expr {
    let is_number = writer.tape.compare(CompareOp::Eq, answer, answer);
    writer.guard(is_number, || "a vertex of a polygon is not finite".to_owned(), value)
}

/// The area that the present left polygon shares with the right one at a position, which is 0 if its row lacks that.
///
/// The row is searched by a loop at `level`.
pub fn area_in_row(tape: &mut Tape, overlaps: Rows, wanted: Expr, level: usize) -> Expr {
    let [start, end] = overlaps.bounds(tape);
    let slot = tape.counter(level, start, end);
    let column = overlaps.column(tape, slot);
    let area = read_at(tape, overlaps.result, 2 * overlaps.count + overlaps.room, slot);
    let wanted = tape.convert(Type::F64, wanted);
    let filter = tape.compare(CompareOp::Eq, column, wanted);
    tape.fold(Fold { op: FoldOp::Add, level: level as u8, bounds: smallvec![(start, end)], filter, term: area })
}

/// The result of clipping: its number of vertices, and then three coordinates for each.
pub struct Ring {
    result: Value,
    capacity: i64,
    /// The number of vertices, with every fault of the clipping.
    len: Expr,
}

impl Ring {
    /// The number of vertices, as an integer that is known to be within the ring's room.
    pub fn vertex_count(&self, tape: &mut Tape) -> Expr {
        clamped(tape, self.len, self.capacity)
    }

    /// The number at `[vertex, coordinate]`.
    pub fn coordinate(&self, tape: &mut Tape, cell: &[Expr], ty: Type) -> Expr {
        let position = tape.affine(&[(cell[0], 3), (cell[1], 1)], 0);
        let coordinate = read_at(tape, self.result, 1, position);
        let coordinate = tape.convert(ty, coordinate);
        with_faults_of(tape, self.len, coordinate)
    }
}
