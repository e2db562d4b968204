//! One array from the parts that its equations give: the whole, boxes, single cells or scattered cells.

use super::positions::{own_cell, whole_bounds};
use super::writer::Writer;
use crate::axes::{Axes, Axis, cell_count, extents, show_axes};
use crate::place::{Binding, Scope, axes_of};
use crate::refusal::{Lowered, Refusal};
use crate::shape::cover::Block;
use esmc_tape::{CompareOp, Def, Expr, Extent, Fold, FoldOp, Subs, Tape, Type, Value};

/// The most single cells that are told apart by comparing subscripts.
const FEW_CELLS: usize = 8;

/// Where the cells of an equation go.
pub struct Placement {
    /// Its own indices, as the axes of a statement.
    pub frame: Scope,
    /// The cell of the variable, in terms of those.
    pub cell: Subs,
}

impl Placement {
    /// The axes of the frame. An index that runs along the whole of an axis of the variable takes that axis's name.
    pub fn named_axes(&self, variable_axes: &[Axis]) -> Axes {
        let named = |index: &Binding| {
            let mut along = self.cell.iter().zip(variable_axes);
            match along.find(|&(&position, axis)| position == index.position && axis.len == index.axis.len) {
                Some((_, &axis)) if axis.declared && axis.len > 1 && !index.axis.declared => axis,
                _ => index.axis,
            }
        };
        self.frame.iter().map(named).collect()
    }

    /// Widens a shape until it holds these cells.
    pub fn widen(&self, tape: &Tape, axes: &mut Axes) {
        axes.resize(axes.len().max(self.cell.len()), Axis::plain(0));
        if cell_count(&axes_of(&self.frame)) == 0 {
            return;
        }
        for (axis, &position) in axes.iter_mut().zip(&self.cell) {
            let len = tape.range(position).hi.saturating_add(1);
            if len > axis.len {
                let along = self.frame.iter().find(|index| index.position == position && index.axis.len == len);
                *axis = Axis { set: along.and_then(|index| index.axis.set), ..Axis::plain(len) };
            }
        }
    }
}

/// What one equation gives.
pub enum Part {
    Boxed(Boxed),
    Scattered(Scattered),
}

/// The cell `from` of `value` goes to each cell of a box.
pub struct Boxed {
    value: Value,
    block: Block,
    from: Subs,
}

/// Cells whose subscripts are strided or come from data. Both arrays have the variable's shape.
pub struct Scattered {
    value: Value,
    /// How often each cell was named.
    counts: Value,
}

impl Part {
    /// Every cell of a variable with these axes.
    pub fn whole(tape: &mut Tape, value: Value, axes: &[Axis]) -> Part {
        let block = axes.iter().map(|axis| 0..axis.len).collect();
        Part::Boxed(Boxed { value, block, from: own_cell(tape, axes) })
    }

    /// Some cells of a variable with these axes. `body` is their value, in terms of the placement's frame.
    pub fn placed(writer: &mut Writer, body: Expr, placement: &Placement, axes: &[Axis]) -> Lowered<Part> {
        let value = writer.map(&extents(&axes_of(&placement.frame)), body);
        let Some(boxed) = Boxed::of(&mut writer.tape, value, placement, axes) else {
            return Ok(Part::Scattered(Scattered::of(writer, value, &placement.cell, axes)));
        };
        if boxed.block.iter().zip(axes).any(|(span, axis)| span.start < 0 || span.end > axis.len) {
            let text = format!("the left side names cells outside the shape {}", show_axes(writer.model, axes));
            return Err(Refusal::shape_mismatch(None, text));
        }
        Ok(Part::Boxed(boxed))
    }

    /// The box that it fills, if that is known.
    pub fn block(&self) -> Option<&Block> {
        if let Part::Boxed(boxed) = self { Some(&boxed.block) } else { None }
    }

    fn as_cell(&self) -> Option<&Boxed> {
        match self {
            Part::Boxed(boxed) if boxed.block.iter().all(|span| span.end - span.start == 1) => Some(boxed),
            _ => None,
        }
    }
}

impl Boxed {
    /// The placement as a box, if each of its indices moves one subscript by one.
    fn of(tape: &mut Tape, value: Value, Placement { frame, cell }: &Placement, axes: &[Axis]) -> Option<Boxed> {
        let target = own_cell(tape, axes);
        let first = tape.int(0);
        if frame.iter().any(|index| index.axis.len == 0) {
            return Some(Boxed { value, block: vec![0..0; axes.len()], from: Subs::from_elem(first, frame.len()) });
        }

        // Each subscript `±index + constant` is solved for its index.
        let mut from: Vec<Option<Expr>> = frame.iter().map(|index| (index.axis.len == 1).then_some(first)).collect();
        let mut block = Block::new();
        for (&position, &along) in cell.iter().zip(&target) {
            let (terms, constant) = tape.as_affine(position);
            match terms[..] {
                [] => {}
                [(moving, sign @ (1 | -1))] => {
                    let k = frame.iter().position(|index| index.position == moving).filter(|&k| from[k].is_none())?;
                    from[k] = Some(tape.affine(&[(along, sign)], -sign * constant));
                }
                _ => return None,
            }
            let range = tape.range(position);
            block.push(range.lo..range.hi + 1);
        }
        Some(Boxed { value, block, from: from.into_iter().collect::<Option<_>>()? })
    }

    fn over(&self, tape: &mut Tape, target: &[Expr], before: Expr) -> Expr {
        let inside = in_block(tape, &self.block, target);
        let read = tape.read(self.value, &self.from);
        tape.select(inside, read, before)
    }
}

impl Scattered {
    /// Each cell of `source` goes to `cell` of the variable. One outside the variable is a fault.
    fn of(writer: &mut Writer, source: Value, cell: &[Expr], axes: &[Axis]) -> Scattered {
        let tape = &mut writer.tape;
        let source_shape = tape[source].shape.clone();
        let shape = extents(axes);
        let point = tape.axes(&source_shape);
        let always = tape.bool(true);
        // A scatter needs a loop, even for one cell.
        let one_point = [Extent::fixed(1)];
        let bounds = whole_bounds(tape, if source_shape.is_empty() { &one_point } else { &source_shape });

        let term = tape.read(source, &point);
        let inside = tape.in_box(cell, &shape);
        let one = tape.float(1.0);
        let term = writer.guard(inside, || "the left side names a cell outside the variable".to_owned(), term);

        let mut scatter = |op: FoldOp, term: Expr| {
            let fold = Fold { op, level: 0, bounds: bounds.clone(), filter: always, term };
            writer.define(&shape, Def::Scatter { fold, subs: cell.into() })
        };
        Scattered { value: scatter(FoldOp::Last, term), counts: scatter(FoldOp::Add, one) }
    }

    /// A cell that was named twice is a fault.
    fn over(&self, writer: &mut Writer, target: &[Expr], before: Expr) -> Expr {
        let count = writer.tape.read(self.counts, target);
        let one = writer.tape.float(1.0);
        let is_single = writer.tape.compare(CompareOp::Le, count, one);
        let read = writer.tape.read(self.value, target);
        let read = writer.guard(is_single, || "the left side names this cell more than once".to_owned(), read);
        let is_given = writer.tape.compare(CompareOp::Le, one, count);
        writer.tape.select(is_given, read, before)
    }
}

/// The parts over `background`, or else over zeros of the type `ty`. A later part overwrites an earlier one.
pub fn join(writer: &mut Writer, axes: &[Axis], ty: Type, parts: &[Part], background: Option<Value>) -> Value {
    let shape = extents(axes);
    let target = writer.tape.axes(&shape);
    let zero = writer.tape.literal(ty, 0.0);
    if let [Part::Boxed(only)] = parts
        && only.from == target
        && writer.tape[only.value].shape == shape
    {
        return only.value;
    }

    let mut joined = background.map_or(zero, |background| writer.tape.read(background, &target));
    for run in parts.chunk_by(|a, b| a.as_cell().is_some() && b.as_cell().is_some()) {
        joined = match run {
            [Part::Boxed(boxed)] => boxed.over(&mut writer.tape, &target, joined),
            [Part::Scattered(scattered)] => scattered.over(writer, &target, joined),
            cells => cells_over(writer, cells, axes, joined),
        };
    }
    writer.map(&shape, joined)
}

fn in_block(tape: &mut Tape, block: &Block, cell: &[Expr]) -> Expr {
    let within: Subs = block.iter().zip(cell).map(|(span, &position)| tape.offset(position, -span.start)).collect();
    let shape: Vec<Extent> = block.iter().map(|span| Extent::fixed(span.end - span.start)).collect();
    tape.in_box(&within, &shape)
}

/// A part of one cell.
struct SingleCell<'a> {
    block: &'a Block,
    value: Expr,
}

/// Parts of one cell each, over `before`. A few are cases; many are a list.
fn cells_over(writer: &mut Writer, parts: &[Part], axes: &[Axis], before: Expr) -> Expr {
    let tape = &mut writer.tape;
    let target = own_cell(tape, axes);
    let first = tape.int(0);
    let mut cells = Vec::new();
    for Boxed { value, block, from } in parts.iter().filter_map(Part::as_cell) {
        cells.push(SingleCell { block, value: tape.read(*value, &Subs::from_elem(first, from.len())) });
    }

    // No two are the same cell, so this many fill the array.
    if cells.len() as i64 == cell_count(axes) {
        cells.sort_by_cached_key(|cell| cell.block.iter().rev().map(|span| span.start).collect::<Vec<_>>());
        let packed = pack(writer, &extents(axes), &cells);
        return writer.tape.read(packed, &target);
    }
    if cells.len() > FEW_CELLS {
        return listed_over(writer, &cells, axes, before);
    }
    cells.iter().fold(before, |joined, cell| {
        let inside = in_block(tape, cell.block, &target);
        tape.select(inside, cell.value, joined)
    })
}

fn pack(writer: &mut Writer, shape: &[Extent], cells: &[SingleCell]) -> Value {
    writer.define(shape, Def::Pack(cells.iter().map(|cell| cell.value).collect()))
}

/// Single cells as a list, which is read through a table of the variable's shape.
fn listed_over(writer: &mut Writer, cells: &[SingleCell], axes: &[Axis], before: Expr) -> Expr {
    let list = [Extent::fixed(cells.len() as i64)];
    let packed = pack(writer, &list, cells);

    // The table holds the number of each cell's entry, from 1, and 0 where there is none.
    let entry = writer.tape.axes(&list);
    let always = writer.tape.bool(true);
    let position_along = |k: usize| {
        let column = writer.define(&list, Def::Ints(cells.iter().map(|cell| cell.block[k].start).collect()));
        writer.tape.read(column, &entry)
    };
    let subs = (0..axes.len()).map(position_along).collect();
    let bounds = whole_bounds(&mut writer.tape, &list);
    let fold = Fold { op: FoldOp::Last, level: 0, bounds, filter: always, term: writer.tape.offset(entry[0], 1) };
    let numbers = writer.define(&extents(axes), Def::Scatter { fold, subs });

    let tape = &mut writer.tape;
    let target = own_cell(tape, axes);
    let number = tape.read(numbers, &target);
    let none = tape.int(0);
    let is_given = tape.compare(CompareOp::Lt, none, number);
    let entry = tape.offset(number, -1);
    let read = tape.read(packed, &[entry]);
    tape.select(is_given, read, before)
}
