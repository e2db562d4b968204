//! Translates folds and scatters.
//!
//! A loop with literal bounds is a dimension, which one `reduce` or `scatter` takes in. A loop with computed bounds is
//! a `while` loop over the longest row, in which rows that have ended are masked.

use crate::scope::{Binding, Emitter, Field, Frame, Space};
use crate::tensor::Tensor;
use esmc_tape::{Expr, Fold, FoldOp, Type, scalar};

/// The points of a fold's loops that one step takes in.
struct Batch {
    /// The loops that are dimensions.
    loops: Space,
    /// The conditions under which a point counts.
    masks: Vec<Field>,
}

/// Takes a batch into the running result.
type TakeIn<'a, 'e> = &'a dyn Fn(&mut Emitter<'e>, Tensor, &Batch) -> Tensor;

fn combiner(op: FoldOp) -> Option<&'static str> {
    match op {
        FoldOp::Add => Some("add"),
        FoldOp::Mul => Some("multiply"),
        FoldOp::Min => Some("minimum"),
        FoldOp::Max => Some("maximum"),
        FoldOp::Last => None,
    }
}

impl<'e> Emitter<'e> {
    /// A fold whose result depends on the levels in `free`.
    pub fn fold(&mut self, fold: &Fold, free: u64) -> Field {
        let outer = self.space(free);
        let identity = self.writer.filled(scalar::identity(fold.op), self.tape.ty(fold.term), &outer.shape);
        let take_in = |this: &mut Self, total: Tensor, batch: &Batch| {
            let space = Space::union([outer.clone(), batch.loops.clone()]);
            let dims: Vec<_> = batch.loops.levels.iter().map(|&level| space.dim(level)).collect();
            let (term, counts) = this.terms(fold, &batch.masks, &space);
            let Some((name, op)) = combiner(fold.op).zip(fold.op.binary()) else {
                return this.last_along(&space, &batch.loops, &term, counts, &total);
            };
            let start = scalar::identity(fold.op);
            let term = counts.map_or_else(|| term.clone(), |counts| this.writer.or_else(&counts, &term, start));
            let part = this.writer.reduce(name, &term, start, &dims);
            if total == identity && !dims.is_empty() { part } else { this.writer.binary(op, &total, &part) }
        };
        Field::over(&outer, self.each_batch(fold, identity.clone(), &take_in))
    }

    /// An array into which each term of a fold goes at `subs`.
    pub fn scatter(&mut self, fold: &Fold, subs: &[Expr], shape: &[i64]) -> Tensor {
        let cells = shape.iter().product();
        let identity = self.writer.filled(scalar::identity(fold.op), self.tape.ty(fold.term), &[cells]);
        let take_in = |this: &mut Self, total: Tensor, batch: &Batch| {
            let space = &batch.loops;
            let mut masks = batch.masks.clone();
            let mut position = this.writer.int(0, &space.shape);
            for (&sub, &len) in subs.iter().rev().zip(shape) {
                masks.extend(this.is_inside(sub, len));
                let slower = this.writer.with_int("multiply", &position, len);
                let own = this.over(sub, space);
                position = this.writer.apply("add", &[&slower, &own]);
            }
            let (term, counts) = this.terms(fold, &masks, space);
            if let Some(counts) = counts {
                position = this.writer.or_else(&counts, &position, cells as f64);
            }
            if fold.op == FoldOp::Last {
                position = this.last_writers(space, &position, cells);
            }
            this.writer.scatter(&total, &position, &term, combiner(fold.op))
        };
        let flat = self.each_batch(fold, identity, &take_in);
        self.writer.reshape(&flat, shape)
    }

    /// The terms of a batch, and which of them count, unless all do.
    fn terms(&mut self, fold: &Fold, masks: &[Field], space: &Space) -> (Tensor, Option<Tensor>) {
        let term = self.field(fold.term);
        let mut masks = masks.to_vec();
        if self.tape[fold.filter] != esmc_tape::Node::Bool(true) {
            masks.push(self.field(fold.filter));
        }
        (self.spread(&term, space), self.all(masks).map(|counts| self.spread(&counts, space)))
    }

    /// The turn of each point of some loops, counted from 0.
    fn turns(&mut self, loops: &Space) -> Field {
        let strides: Vec<i64> = (0..loops.shape.len()).map(|dim| loops.shape[..dim].iter().product()).collect();
        Field::over(loops, self.writer.positions(0, &strides, &loops.shape))
    }

    /// The last term that counts, else `before`.
    fn last_along(
        &mut self,
        space: &Space,
        loops: &Space,
        term: &Tensor,
        counts: Option<Tensor>,
        before: &Tensor,
    ) -> Tensor {
        let (inner, outer): (Vec<_>, Vec<_>) =
            (0..space.shape.len()).partition(|&dim| loops.levels.contains(&space.levels[dim]));
        let turns = self.turns(loops);
        let turns = self.spread(&turns, space);
        let writer = &mut self.writer;
        let counts = counts.unwrap_or_else(|| writer.filled(1.0, Type::Bool, &space.shape));
        let turns = writer.or_else(&counts, &turns, -1.0);
        let last = writer.reduce("maximum", &turns, -1.0, &inner);
        let lasts = writer.broadcast(&last, &outer, &space.shape);
        let is_last = writer.compare("EQ", &turns, &lasts);
        // The choice is made among encodings, so that a NaN and the sign of a zero survive it.
        let wide = if term.ty == Type::F32 { writer.convert(term, Type::F64) } else { term.clone() };
        let bits = writer.op("bitcast_convert", &[&wide], "", Type::Int, &wide.shape);
        let alone = writer.or_else(&is_last, &bits, 0.0);
        let chosen = writer.reduce("or", &alone, 0.0, &inner);
        let chosen = writer.op("bitcast_convert", &[&chosen], "", wide.ty, &chosen.shape);
        let chosen = writer.convert(&chosen, term.ty);
        let found = writer.compare_with("GE", &last, 0.0);
        writer.select(&found, &chosen, before)
    }

    /// The positions of a scatter, but beyond the end for each term that a later one overwrites.
    fn last_writers(&mut self, loops: &Space, position: &Tensor, cells: i64) -> Tensor {
        let turns = self.turns(loops).tensor;
        let writer = &mut self.writer;
        let none = writer.int(-1, &[cells]);
        let lasts = writer.scatter(&none, position, &turns, Some("maximum"));
        let last = writer.take(&lasts, position);
        let is_last = writer.compare("EQ", &turns, &last);
        writer.or_else(&is_last, position, cells as f64)
    }

    fn each_batch(&mut self, fold: &Fold, state: Tensor, take_in: TakeIn<'_, 'e>) -> Tensor {
        self.batches_from(0, fold, state, &Batch { loops: Space::default(), masks: Vec::new() }, take_in)
    }

    fn batches_from(
        &mut self,
        depth: usize,
        fold: &Fold,
        state: Tensor,
        batch: &Batch,
        take_in: TakeIn<'_, 'e>,
    ) -> Tensor {
        let Some(&(start, end)) = fold.bounds.get(depth) else { return take_in(self, state, batch) };
        let tape = self.tape;
        let level = usize::from(fold.level) + depth;
        let literal = |&(start, end): &(Expr, Expr)| tape.as_int(start).zip(tape.as_int(end));
        // A dimension around a `while` loop changes the order of the terms, which `Last` cannot bear.
        let may_reorder =
            fold.op != FoldOp::Last || fold.bounds[depth..].iter().all(|bounds| literal(bounds).is_some());
        match literal(&(start, end)).filter(|_| may_reorder) {
            Some((start, end)) if end <= start => state,
            Some((start, end)) => {
                let loops = Space::union([batch.loops.clone(), Space::line(level, end - start)]);
                let batch = Batch { loops, masks: batch.masks.clone() };
                let frame = &mut Frame::new([(level, Binding::Dense { start, len: end - start })]);
                self.within(frame, |this| this.batches_from(depth + 1, fold, state, &batch, take_in))
            }
            None => self.rows(level, [start, end], &state, &batch.masks, |this, state, masks| {
                this.batches_from(depth + 1, fold, state, &Batch { loops: batch.loops.clone(), masks }, take_in)
            }),
        }
    }

    /// A `while` loop in which the index at `level` runs through every row at once. `body` gets the state and the
    /// masks.
    fn rows(
        &mut self,
        level: usize,
        bounds: [Expr; 2],
        state: &Tensor,
        masks: &[Field],
        body: impl FnOnce(&mut Self, Tensor, Vec<Field>) -> Tensor,
    ) -> Tensor {
        let [start, end] = bounds.map(|bound| self.field(bound));
        let mut lens = self.zip(&[end, start.clone()], |writer, both| writer.apply("subtract", &[&both[0], &both[1]]));
        if let Some(counts) = self.all(masks.to_vec()) {
            lens = self.zip(&[counts, lens], |writer, both| writer.or_else(&both[0], &both[1], 0.0));
        }
        let longest = self.writer.reduce("maximum", &lens.tensor, 0.0, &(0..lens.levels.len()).collect::<Vec<_>>());
        let each = self.writer.open_loop(state);
        let counter = Field::scalar(each.counter.clone());
        let index = self.zip(&[start, counter.clone()], |writer, both| writer.apply("add", &[&both[0], &both[1]]));
        let goes_on = self.zip(&[counter, lens], |writer, both| writer.compare("LT", &both[0], &both[1]));
        let frame = &mut Frame::new([(level, Binding::Current(index))]);
        let next = self.within(frame, |this| body(this, each.state.clone(), vec![goes_on]));
        self.writer.close_loop(&each, &longest, state, next)
    }
}
