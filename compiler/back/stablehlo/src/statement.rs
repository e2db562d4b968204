//! Translates the statements that compute their cells.

use crate::pieces::pieces;
use crate::scope::{Binding, Dimension, Emitter, Field, Frame};
use crate::tensor::{Tensor, literal, shape_of};
use esmc_tape::{Def, Expr, Extent, Node, Statement, Type};

/// The most boxes that a statement is assembled from. Further regions are selected cell by cell.
const MAX_REGIONS: usize = 32;

fn dense(shape: &[Extent]) -> impl Iterator<Item = (usize, Binding)> {
    shape.iter().map(|extent| Binding::Dense { start: 0, len: extent.max }).enumerate()
}

fn all_levels(rank: usize) -> u64 {
    (0..rank).fold(0, |levels, level| levels | 1 << level)
}

impl Emitter<'_> {
    /// A statement that has cells, and is neither an argument nor an input.
    pub fn statement(&mut self, statement: &Statement) -> Tensor {
        let ty = statement.ty;
        let shape = shape_of(&statement.shape);
        match statement.def {
            Def::Floats(_, ref data) => self.writer.table(data.iter().map(|&x| literal(ty, x)), ty, &shape),
            Def::Ints(ref data) => self.writer.table(data.iter().map(i64::to_string), Type::Int, &shape),
            Def::Map(body) => {
                let mut frame =
                    self.boxes.remove(&statement.shape).unwrap_or_else(|| Frame::new(dense(&statement.shape)));
                let cells = self.within(&mut frame, |this| this.regions(body, all_levels(shape.len()), MAX_REGIONS));
                self.boxes.insert(statement.shape.clone(), frame);
                cells
            }
            Def::Sweep { axis, reverse, body } => {
                let others = &mut Frame::new(dense(&statement.shape).filter(|&(level, _)| level != axis));
                self.within(others, |this| this.sweep(&shape, axis, reverse, body))
            }
            Def::Pack(ref cells) => {
                let cells: Vec<_> = cells.iter().map(|&cell| self.field(cell).tensor).collect();
                let flat = self.writer.join(&cells, ty);
                self.writer.reshape(&flat, &shape)
            }
            Def::Scatter { ref fold, ref subs } => self.scatter(fold, subs, &shape),
            Def::Routine(routine, ref arguments) => {
                let arguments: Vec<_> = arguments.iter().map(|argument| self.values[argument].clone()).collect();
                let flat = self.writer.routine(routine, &arguments, shape.iter().product());
                self.writer.reshape(&flat, &shape)
            }
            Def::Argument(..) | Def::Input(_) | Def::Provided(_) => unreachable!("the function gives these"),
        }
    }

    /// An expression over a box. Where it opens with a choice by one index, each side is computed on its own part of
    /// the box, and the parts are concatenated.
    fn regions(&mut self, body: Expr, levels: u64, most: usize) -> Tensor {
        let tape = self.tape;
        let space = self.space(levels);
        let Node::Select(condition, a, b) = tape[body] else { return self.over(body, &space) };
        let Some(Dimension { level, start, len }) = self.only_index(condition) else { return self.over(body, &space) };
        let Some(pieces) = pieces(tape, condition, start, len, |_| true).filter(|pieces| pieces.len() <= most) else {
            return self.over(body, &space);
        };
        let parts = pieces.iter().map(|piece| {
            let frame = &mut Frame::new([(level, Binding::Dense { start: piece.start, len: piece.len })]);
            let side = if piece.ends[0] == 1 { a } else { b };
            self.within(frame, |this| esmc_tape::deep(|| this.regions(side, levels, most / pieces.len())))
        });
        let parts: Vec<_> = parts.collect();
        self.writer.concatenate(&parts, space.dim(level))
    }

    /// A `while` loop that fills one layer of the result in each iteration.
    fn sweep(&mut self, shape: &[i64], axis: usize, reverse: bool, body: Expr) -> Tensor {
        let dim = shape.len() - 1 - axis;
        let zeros = self.writer.filled(0.0, self.tape.ty(body), shape);
        let count = self.writer.int(shape[dim], &[]);
        let each = self.writer.open_loop(&zeros);
        let mut index = each.counter.clone();
        if reverse {
            let last = self.writer.int(shape[dim] - 1, &[]);
            index = self.writer.apply("subtract", &[&last, &index]);
        }
        let mut frame = Frame::new([(axis, Binding::Current(Field::scalar(index.clone())))]);
        frame.so_far = Some(each.state.clone());
        let layer = self.within(&mut frame, |this| this.over(body, &this.space(all_levels(shape.len()))));
        let next = self.writer.with_layer(&each.state, dim, &index, &layer);
        self.writer.close_loop(&each, &count, &zeros, next)
    }
}
