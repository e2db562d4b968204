//! Arithmetic on positions and cells.

use crate::axes::{Axis, cell_count, extents};
use crate::place::{At, Binding, axes_of, positions};
use esmc_tape::{BinaryOp, CompareOp, Expr, Extent, Subs, Tape, Type, Value};
use smallvec::SmallVec;

/// The start and the end of each loop of a fold.
pub type Bounds = SmallVec<[(Expr, Expr); 2]>;

/// Loops over the whole of a box.
pub fn whole_bounds(tape: &mut Tape, shape: &[Extent]) -> Bounds {
    shape.iter().map(|&extent| (tape.int(0), tape.extent(extent))).collect()
}

/// The cell that a statement with these axes is computing.
pub fn own_cell(tape: &mut Tape, axes: &[Axis]) -> Subs {
    tape.axes(&extents(axes))
}

/// The position of a cell among all, first index fastest.
pub fn flatten(tape: &mut Tape, axes: &[Axis], cell: &[Expr]) -> Expr {
    let terms: Vec<(Expr, i64)> = cell.iter().enumerate().map(|(k, &at)| (at, cell_count(&axes[..k]))).collect();
    tape.affine(&terms, 0)
}

/// The inverse of [`flatten`].
pub fn unflatten(tape: &mut Tape, axes: &[Axis], flat: Expr) -> Subs {
    let position = |k: usize| {
        let stride = tape.int(cell_count(&axes[..k]).max(1));
        let len = tape.int(axes[k].len.max(1));
        let strides = tape.binary(BinaryOp::Div, flat, stride);
        tape.binary(BinaryOp::Mod, strides, len)
    };
    (0..axes.len()).map(position).collect()
}

/// The position of the present values of some indices in a table over them.
pub fn flat_position(tape: &mut Tape, over: &[Binding]) -> Expr {
    flatten(tape, &axes_of(over), &positions(over))
}

/// The cell of an array with the axes `own` that a `reshape` puts at `at`. Both have the first index fastest.
pub fn reshaped_cell(tape: &mut Tape, own: &[Axis], at: At) -> Subs {
    let flat = flatten(tape, at.axes, at.cell);
    let wide = |axes: &[Axis]| axes.iter().map(|axis| axis.len).filter(|&len| len != 1).collect::<Vec<_>>();
    if wide(own) != wide(at.axes) {
        return unflatten(tape, own, flat);
    }
    // Only axes of one cell come or go, so the positions need no division.
    let mut kept = at.axes.iter().zip(at.cell).filter(|(axis, _)| axis.len != 1).map(|(_, &position)| position);
    let first = tape.int(0);
    own.iter().map(|axis| if axis.len == 1 { first } else { kept.next().unwrap_or(first) }).collect()
}

/// `value` inside the array of `at`, and +0 outside it.
pub fn zero_outside(tape: &mut Tape, value: Expr, at: At) -> Expr {
    let inside = tape.in_box(at.cell, &extents(at.axes));
    let zero = tape.literal(at.ty, 0.0);
    tape.select(inside, value, zero)
}

/// The number at `offset + position` in a list.
pub fn read_at(tape: &mut Tape, list: Value, offset: i64, position: Expr) -> Expr {
    let position = tape.offset(position, offset);
    tape.read(list, &[position])
}

/// A number as an integer from 0 to `most`.
pub fn clamped(tape: &mut Tape, number: Expr, most: i64) -> Expr {
    let integer = tape.convert(Type::Int, number);
    let least = tape.int(0);
    let most = tape.int(most);
    let integer = tape.binary(BinaryOp::Min, integer, most);
    tape.binary(BinaryOp::Max, integer, least)
}

/// One of a few expressions, chosen by its position.
pub fn choose(tape: &mut Tape, position: Expr, choices: &[Expr]) -> Expr {
    let mut chosen = choices[0];
    for (k, &choice) in (1..).zip(&choices[1..]) {
        let k = tape.int(k);
        let is_reached = tape.compare(CompareOp::Le, k, position);
        chosen = tape.select(is_reached, choice, chosen);
    }
    chosen
}
