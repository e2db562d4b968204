//! A variable from its equations, each of which gives the whole, a box, one cell or scattered cells.

use super::classify::Piece;
use super::cover::{self, Block, Gap};
use super::piece::Placement;
use crate::context::{Lowered, Lowerer, Moment, Refused};
use crate::place::{Axis, Binding, axes_of, extents};
use esmc_model::VarId;
use esmc_source::Severity;
use esmc_tape::{CompareOp, Def, Expr, Extent, Fold, FoldOp, Subs, Value};
use smallvec::SmallVec;

/// The most single cells that are told apart by comparing subscripts.
const FEW_CELLS: usize = 8;

/// What one equation gives.
enum Part {
    /// The cell `from` of `value` goes to each cell of a box.
    Box { value: Value, block: Block, from: Subs },
    /// Both have the variable's shape; `counts` says how often each cell was named.
    Scattered { value: Value, counts: Value },
}

impl Part {
    fn block(&self) -> Option<&Block> {
        if let Part::Box { block, .. } = self { Some(block) } else { None }
    }

    fn is_cell(&self) -> bool {
        self.block().is_some_and(|block| block.iter().all(|span| span.end - span.start == 1))
    }
}

impl Lowerer<'_> {
    /// The variable, over `background` or else zeros. A later piece overwrites an earlier one, except that initial
    /// conditions, which have a background, may not overlap.
    pub(super) fn assemble(
        &mut self,
        variable: VarId,
        pieces: &[Piece],
        background: Option<Value>,
    ) -> Lowered<(Value, Gap)> {
        let axes = match pieces.first() {
            Some(first) => self.in_piece(first, |this| this.checked_shape(variable))?,
            None => self.variable_shape(variable),
        };
        let part =
            |piece: &Piece| self.in_piece(piece, |this| this.part_of(variable, piece, &axes, background.is_some()));
        let parts: Vec<Lowered<Part>> = pieces.iter().map(part).collect();
        let parts = parts.into_iter().collect::<Lowered<Vec<Part>>>()?;
        let lens: Vec<i64> = axes.iter().map(|axis| axis.len).collect();
        let cover = cover::survey(&lens, &parts.iter().map(Part::block).collect::<Vec<_>>());
        if let Some((earlier, later)) = cover.repeat.or(cover.overlap.filter(|_| background.is_some())) {
            return Err(self.in_piece(&pieces[later], |this| this.conflict(variable, &pieces[earlier])));
        }
        let join = |this: &mut Self| this.join_parts(variable, &extents(&axes), &parts, background);
        let value = match pieces.first() {
            Some(first) => self.in_piece(first, join),
            None => self.in_declaration(variable, join),
        };
        Ok((value, cover.gap))
    }

    fn conflict(&mut self, variable: VarId, earlier: &Piece) -> Refused {
        let is_definition = self.unknowns[variable].rates.is_empty() && earlier.moment == Moment::Now;
        let (severity, code, text) = match is_definition {
            true => {
                (Severity::Unsupported, "implicit_equation", "a second equation for the same cells is a constraint")
            }
            false => (Severity::Invalid, "conflicting_derivative", "two equations give the same cells"),
        };
        self.record(self.finding(severity, None, code, text.into()).label(earlier.span, "the first"))
    }

    fn part_of(&mut self, variable: VarId, piece: &Piece, axes: &[Axis], is_initial: bool) -> Lowered<Part> {
        let Some(placement) = self.place(piece, axes, is_initial)? else {
            let value = self.whole(variable, piece, |this, at| this.cell(piece.rhs, at))?;
            let (block, from) = (axes.iter().map(|axis| 0..axis.len).collect(), self.tape.axes(&extents(axes)));
            return Ok(Part::Box { value, block, from });
        };
        let body = self.right_side(variable, piece, &placement.frame, &placement.named_axes(axes))?;
        let Placement { frame, cell } = placement;
        let value = self.define(&extents(&axes_of(&frame)), body);
        let Some((block, from)) = self.as_box(&frame, &cell, axes) else {
            return Ok(self.scatter(value, &cell, axes));
        };
        if block.iter().zip(axes).any(|(span, axis)| span.start < 0 || span.end > axis.len) {
            let text = format!("the left side names cells outside the shape {}", self.show(axes));
            return Err(self.invalid(None, "array_shape_mismatch", text));
        }
        Ok(Part::Box { value, block, from })
    }

    /// The box that a piece fills, and its own cell in terms of the variable's, if each of its indices moves one
    /// subscript by one.
    fn as_box(&mut self, frame: &[Binding], cell: &[Expr], axes: &[Axis]) -> Option<(Block, Subs)> {
        let (target, first) = (self.tape.axes(&extents(axes)), self.tape.int(0));
        if frame.iter().any(|binding| binding.axis.len == 0) {
            return Some((axes.iter().map(|_| 0..0).collect(), Subs::from_elem(first, frame.len())));
        }
        let mut from: Vec<Option<Expr>> = frame.iter().map(|b| (b.axis.len == 1).then_some(first)).collect();
        let mut block = Block::new();
        for (&position, &along) in cell.iter().zip(&target) {
            let (terms, constant) = self.tape.as_affine(position);
            match terms[..] {
                [] => {}
                [(index, sign @ (1 | -1))] => {
                    let own =
                        frame.iter().position(|binding| binding.position == index).filter(|&k| from[k].is_none())?;
                    from[own] = Some(self.tape.affine(&[(along, sign)], -sign * constant));
                }
                _ => return None,
            }
            block.push(self.tape.range(position).lo..self.tape.range(position).hi + 1);
        }
        Some((block, from.into_iter().collect::<Option<_>>()?))
    }

    /// A piece whose subscripts are strided or come from data. A cell outside the variable, or named twice, faults.
    fn scatter(&mut self, source: Value, cell: &[Expr], axes: &[Axis]) -> Part {
        let (own, shape) = (self.tape[source].shape.clone(), extents(axes));
        let (point, first, always) = (self.tape.axes(&own), self.tape.int(0), self.tape.bool(true));
        let loops = if own.is_empty() { &[Extent::fixed(1)][..] } else { &own };
        let bounds: SmallVec<_> = loops.iter().map(|&extent| (first, self.tape.extent(extent))).collect();
        let (term, inside, one) =
            (self.tape.read(source, &point), self.tape.in_box(cell, &shape), self.tape.float(1.0));
        let term = self.guard(inside, |_| "the left side names a cell outside the variable".into(), term);
        let [value, counts] = [(FoldOp::Last, term), (FoldOp::Add, one)].map(|(op, term)| {
            let fold = Fold { op, level: 0, bounds: bounds.clone(), filter: always, term };
            self.tape.define(self.site.rule, &shape, Def::Scatter { fold, subs: cell.into() })
        });
        Part::Scattered { value, counts }
    }

    fn join_parts(&mut self, variable: VarId, shape: &[Extent], parts: &[Part], background: Option<Value>) -> Value {
        let (target, zero) = (self.tape.axes(shape), self.tape.literal(self.precision(variable), 0.0));
        if let [Part::Box { value, from, .. }] = parts
            && *from == target
            && self.tape[*value].shape[..] == *shape
        {
            return *value;
        }
        let mut joined = background.map_or(zero, |background| self.tape.read(background, &target));
        for run in parts.chunk_by(|a, b| a.is_cell() && b.is_cell()) {
            joined = match run {
                [Part::Box { value, block, from }] => {
                    let (inside, read) = (self.in_block(block, &target), self.tape.read(*value, from));
                    self.tape.select(inside, read, joined)
                }
                &[Part::Scattered { value, counts }] => {
                    let (count, one) = (self.tape.read(counts, &target), self.tape.float(1.0));
                    let (is_single, read) =
                        (self.tape.compare(CompareOp::Le, count, one), self.tape.read(value, &target));
                    let read = self.guard(is_single, |_| "the left side names this cell more than once".into(), read);
                    let is_given = self.tape.compare(CompareOp::Le, one, count);
                    self.tape.select(is_given, read, joined)
                }
                cells => self.over_cells(cells, shape, joined),
            };
        }
        self.define(shape, joined)
    }

    fn in_block(&mut self, block: &Block, cell: &[Expr]) -> Expr {
        let within: Subs =
            block.iter().zip(cell).map(|(span, &position)| self.tape.offset(position, -span.start)).collect();
        self.tape.in_box(&within, &block.iter().map(|span| Extent::fixed(span.end - span.start)).collect::<Vec<_>>())
    }

    /// Pieces of one cell each, over `before`. A few are cases; many are a list, read through a table.
    fn over_cells(&mut self, cells: &[Part], shape: &[Extent], before: Expr) -> Expr {
        let (target, rule, first) = (self.tape.axes(shape), self.site.rule, self.tape.int(0));
        let mut entries = Vec::new();
        for part in cells {
            let Part::Box { value, block, from } = part else { continue };
            entries.push((block, self.tape.read(*value, &Subs::from_elem(first, from.len()))));
        }
        if entries.len() as i64 == shape.iter().map(|extent| extent.max).product() {
            entries.sort_by_cached_key(|(block, _)| block.iter().rev().map(|span| span.start).collect::<Vec<_>>());
            let packed = self.tape.define(rule, shape, Def::Pack(entries.iter().map(|entry| entry.1).collect()));
            return self.tape.read(packed, &target);
        }
        if entries.len() <= FEW_CELLS {
            return entries.into_iter().fold(before, |joined, (block, read)| {
                let inside = self.in_block(block, &target);
                self.tape.select(inside, read, joined)
            });
        }
        let list = [Extent::fixed(entries.len() as i64)];
        let packed = self.tape.define(rule, &list, Def::Pack(entries.iter().map(|entry| entry.1).collect()));
        let (entry, always) = (self.tape.axes(&list), self.tape.bool(true));
        let subs = (0..shape.len()).map(|k| {
            let column =
                self.tape.define(rule, &list, Def::Ints(entries.iter().map(|entry| entry.0[k].start).collect()));
            self.tape.read(column, &entry)
        });
        let (subs, bounds) = (subs.collect(), [(first, self.tape.extent(list[0]))].into_iter().collect());
        let fold = Fold { op: FoldOp::Last, level: 0, bounds, filter: always, term: self.tape.offset(entry[0], 1) };
        let table = self.tape.define(rule, shape, Def::Scatter { fold, subs });
        let number = self.tape.read(table, &target);
        let (is_given, entry) = (self.tape.compare(CompareOp::Lt, first, number), self.tape.offset(number, -1));
        let read = self.tape.read(packed, &[entry]);
        self.tape.select(is_given, read, before)
    }
}
