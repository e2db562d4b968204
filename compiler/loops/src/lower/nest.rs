//! The loops over a stage's box.
//!
//! The vector axis is innermost, and is cut into runs. The other axes get two versions of it: one for the interior,
//! where every condition on them is decided, and one for the rest. So the code does not grow with the rank.

use super::emit::{INT, Span};
use super::regions::Regions;
use super::{Lanes, Lowering};
use crate::cost;
use crate::fuse::{Frame, Stage, Work, Write};
use crate::ir::{Binary, Compare, Inst, Reg};
use crate::split::{self, Goal, Run};
use esmc_tape::{Expr, Range, SweepOrder, Value};

/// A body of up to this many operations is split thoroughly.
const SHORT_BODY: usize = 150;
/// In a body of more operations than this, scalars are loaded where they are used, since no register could hold them.
const CROWDED_BODY: usize = 200;
/// A row of up to this many vectors, and up to `SHORT_ROW` operations in all, needs no loop.
const SHORT_ROW_VECTORS: i64 = 8;
const SHORT_ROW: i64 = 400;

/// The rows at which every condition on the outer axes is decided.
struct InteriorRows {
    /// The condition that a row is one of them.
    is_inside: Expr,
    /// The stores of such a row.
    writes: Vec<Write>,
}

impl<'a> Lowering<'a> {
    fn stage(&self) -> &'a Stage {
        &self.job.member.stage
    }

    /// The axis that `span` applies to.
    fn frame_axis(&self) -> Option<usize> {
        (self.job.frame != Frame::Serial).then_some(self.job.member.track.axis)
    }

    /// The whole stage.
    pub(super) fn function(&mut self) {
        let stage = self.stage();
        match &stage.work {
            Work::Writes(_) if stage.shape.iter().any(|extent| extent.max == 0) => {}
            Work::Writes(writes) => {
                let outer: Vec<usize> =
                    (0..stage.shape.len()).filter(|&axis| Some(axis) != stage.vector_axis()).collect();
                if self.job.frame == Frame::Strips {
                    self.enter_strip(&outer);
                    self.versions(&outer, writes);
                } else {
                    self.for_each_length(writes, &|this| this.outer_loops(&outer, outer.len(), writes));
                }
            }
            Work::Scatter { value, fold, subs } => self.scatter(*value, fold, subs),
            Work::Routine { .. } => unreachable!("a routine has no function"),
        }
    }

    /// Takes a strip's number apart into its row, and its stretch of that row.
    fn enter_strip(&mut self, outer: &[usize]) {
        let layout = self.job.layout;
        let shape = &self.stage().shape;
        let len = shape[self.job.member.track.axis].max;
        let mut rest = self.span.start;
        let mut digit = |this: &mut Self, base: i64| {
            let quotient = this.out.with(Binary::Div, rest, base);
            let whole = this.out.with(Binary::Mul, quotient, base);
            this.out.binary(Binary::Sub, std::mem::replace(&mut rest, quotient), whole)
        };
        let strip = digit(self, layout.strips(len));
        for &axis in outer {
            let index = digit(self, shape[axis].max);
            self.bind(axis, Lanes::Uniform(index));
        }
        let begin = self.out.with(Binary::Mul, strip, layout.unit);
        let last = self.out.int(layout.strips(len) - 1);
        let is_last = self.out.compare(Compare::Eq, strip, last);
        let len = self.out.int(len);
        let next = self.out.with(Binary::Add, begin, layout.unit);
        self.span = Span { start: begin, end: self.out.select(is_last, len, next) };
    }

    /// The stretch of an axis that this call covers.
    fn stretch(&mut self, axis: usize) -> Span {
        if self.frame_axis() == Some(axis) {
            return self.span;
        }
        let len = self.tape.extent(self.stage().shape[axis]);
        Span { start: self.out.int(0), end: self.value(len).reg() }
    }

    /// The loops over the first `left` of the outer axes, last axis outermost.
    fn outer_loops(&mut self, outer: &[usize], left: usize, writes: &[Write]) {
        let Some(&axis) = outer[..left].last() else { return self.versions(outer, writes) };
        let Span { start, end } = self.stretch(axis);
        let is_row = matches!(self.job.frame, Frame::Rows { .. }) && self.frame_axis() == Some(axis);
        if is_row || self.out.as_int(end) == Some(1) {
            self.bind(axis, Lanes::Uniform(start));
            return self.outer_loops(outer, left - 1, writes);
        }
        let opened = self.out.open(self.out.innermost());
        let step = self.out.fresh(INT, opened.block);
        let index = if self.stage().sweep == Some(SweepOrder { axis, reverse: true }) {
            let last = self.out.with(Binary::Sub, end, 1);
            self.out.binary(Binary::Sub, last, step)
        } else {
            step
        };
        self.bind(axis, Lanes::Uniform(index));
        self.outer_loops(outer, left - 1, writes);
        self.out.close_loop(opened, step, Span { start, end }, 1, Vec::new());
    }

    /// The interior's version of a row and the general one, if they differ.
    fn versions(&mut self, outer: &[usize], writes: &[Write]) {
        if !self.job.hot {
            return self.row(writes, 0);
        }
        let depth = if cost::size(self.tape, &bodies(writes)) <= SHORT_BODY { 2 } else { 1 };
        let InteriorRows { is_inside, writes: inner } = self.interior_rows(outer, writes);
        if self.tape.is_literal(is_inside) {
            return self.row(writes, depth);
        }
        let condition = self.value(is_inside).reg();
        let parent = self.out.innermost();
        let arms = [(&inner[..], depth), (writes, depth - 1)].map(|(writes, depth)| {
            let opened = self.out.open(parent);
            self.row(writes, depth);
            self.out.close(opened)
        });
        self.out.push(parent, Inst::If { condition, arms, results: Vec::new() });
    }

    fn interior_rows(&mut self, outer: &[usize], writes: &[Write]) -> InteriorRows {
        let shape = &self.stage().shape;
        let deciders = split::deciders(self.tape, &bodies(writes), Goal::Branches);
        let mut rows = InteriorRows { is_inside: self.tape.bool(true), writes: writes.to_vec() };
        for &axis in outer.iter().filter(|&&axis| shape[axis].size.is_none()) {
            let index = self.tape.axis(axis, shape[axis]);
            let whole = self.tape.range(index);
            let interior = split::interior(self.tape, &deciders, axis, whole);
            if interior != whole {
                rows.writes = self.narrowed(&rows.writes, axis, interior);
                let within = self.tape.lies_in(index, interior);
                rows.is_inside = self.tape.and(rows.is_inside, within);
            }
        }
        rows
    }

    /// The stores where the index of an axis is known to lie in a range.
    fn narrowed(&mut self, writes: &[Write], axis: usize, range: Range) -> Vec<Write> {
        let exprs: Vec<Expr> = writes.iter().flat_map(|write| write.subs.iter().copied().chain([write.body])).collect();
        let exprs = self.tape.narrow(&exprs, axis, range).exprs;
        let rank = self.stage().shape.len();
        let write =
            |(old, new): (&Write, &[Expr])| Write { value: old.value, subs: new[..rank].into(), body: new[rank] };
        writes.iter().zip(exprs.chunks(rank + 1)).map(write).collect()
    }

    /// The vector axis, split `depth` times over.
    fn row(&mut self, writes: &[Write], depth: usize) {
        self.load_floor = self.out.innermost();
        let Some(axis) = self.stage().vector_axis() else { return self.body(writes, None) };
        let extent = self.stage().shape[axis];
        let lanes = self.job.lanes;
        let span = self.stretch(axis);
        if extent.size.is_some() {
            return self.row_of_any_length(writes, axis, span);
        }
        let mut deciders =
            if depth > 0 { split::deciders(self.tape, &bodies(writes), Goal::BranchesAndWraps) } else { Vec::new() };
        let whole = Run { start: 0, end: extent.max };
        let width = lanes as i64;
        let vectors = (extent.max + width - 1) / width;
        let is_short = vectors.saturating_mul(cost::size(self.tape, &bodies(writes)) as i64) <= SHORT_ROW;
        if is_short && depth > 0 && vectors <= SHORT_ROW_VECTORS && self.frame_axis() != Some(axis) {
            return self.short_row(writes, axis);
        }
        let array = if depth > 1 { self.array_to_align_with(writes) } else { None };
        if array.is_some() && !deciders.is_empty() && self.fills_lines() {
            // The interior keeps a whole vector away from both ends, so that it can load its neighbours' vectors.
            let index = self.tape.axis(axis, extent);
            let beside = [-width, width].map(|by| self.tape.offset(index, by));
            deciders.push(self.tape.in_box(&beside, &[extent; 2]));
        }
        for run in split::runs(self.tape, &deciders, axis, whole, width, depth) {
            let narrowed = if run == whole { writes.to_vec() } else { self.narrowed(writes, axis, run.cells(width)) };
            self.run(&narrowed, axis, run, array.filter(|_| 2 * (run.end - run.start) > extent.max));
        }
    }

    /// The vectors of one run that this call covers, aligned with an array if one is given.
    fn run(&mut self, writes: &[Write], axis: usize, run: Run, array: Option<Value>) {
        let lanes = self.job.lanes;
        let width = self.job.lanes as i64;
        let mut start = self.out.int(run.start);
        let mut end = self.out.int(run.end);
        let last = self.out.int(run.end - width);
        let is_single = run.end - run.start <= width;
        if self.frame_axis() == Some(axis) {
            start = self.out.max(start, self.span.start);
            end = self.out.min(end, self.span.end);
        } else if is_single {
            return self.vector_at(writes, axis, lanes, last);
        }
        let Some(array) = array.filter(|_| !is_single) else {
            return self.vector_loop(writes, axis, lanes, Span { start, end }, |this, step| match run.end % width {
                _ if is_single => last,
                0 => step,
                _ => this.out.min(step, last),
            });
        };
        // The first and the last vector move back inside the span.
        let early = self.aligned_start(array, &writes[0].subs, Span { start, end });
        let last = self.out.with(Binary::Sub, end, width);
        self.is_aligned = true;
        self.vector_loop(writes, axis, lanes, Span { start: early, end }, |this, step| {
            let first = this.out.max(step, start);
            this.out.min(first, last)
        });
        self.is_aligned = false;
    }

    /// A row of a few vectors, written out. Its stores come last: a load that follows a store at the same offset
    /// within a page waits for it, and the host's arrays often start at the same offset.
    fn short_row(&mut self, writes: &[Write], axis: usize) {
        let len = self.stage().shape[axis].max;
        let width = self.job.lanes as i64;
        self.out.hold_stores();
        self.short_row = (axis == 0).then_some(len);
        for first in vectors_of_row(len, width) {
            let narrowed = self.narrowed(writes, axis, Range { lo: first, hi: first + width - 1 });
            let first = self.out.int(first);
            self.vector_at(&narrowed, axis, self.job.lanes, first);
        }
        self.short_row = None;
        self.out.release_stores();
    }

    /// An axis whose length is given at run time: vectors if it has room for one, or else single cells.
    fn row_of_any_length(&mut self, writes: &[Write], axis: usize, Span { start, end }: Span) {
        let lanes = self.job.lanes;
        if let Some(vectors) = self.row_vectors {
            return self.written_out_row(writes, axis, vectors, Span { start, end });
        }
        let mut scalar_end = end;
        if lanes > 1 {
            let last = self.out.with(Binary::Sub, end, lanes as i64);
            let has_room = self.out.compare(Compare::Le, start, last);
            let vector_end = self.out.select(has_room, end, start);
            self.placed_row(writes, axis, Span { start, end: vector_end }, last);
            scalar_end = self.out.select(has_room, start, end);
        }
        self.vector_loop(writes, axis, 1, Span { start, end: scalar_end }, |_, step| step);
    }

    /// A loop over a span in steps of `lanes`. `first_lane` says where the vector of each step lies.
    pub(super) fn vector_loop(
        &mut self,
        writes: &[Write],
        axis: usize,
        lanes: usize,
        span: Span,
        first_lane: impl FnOnce(&mut Self, Reg) -> Reg,
    ) {
        let floor = self.load_floor;
        let opened = self.out.open(self.out.innermost());
        let step = self.out.fresh(INT, opened.block);
        let first = first_lane(self, step);
        // A load at a fixed position along the axis is only safe if this loop runs.
        let is_fixed = self.out.home(first) != opened.block;
        if is_fixed || cost::size(self.tape, &bodies(writes)) > CROWDED_BODY {
            self.load_floor = opened.block;
        }
        self.vector_at(writes, axis, lanes, first);
        self.load_floor = floor;
        self.out.close_loop(opened, step, span, lanes as i64, Vec::new());
    }

    pub(super) fn vector_at(&mut self, writes: &[Write], axis: usize, lanes: usize, first: Reg) {
        self.lanes = lanes;
        self.bind(axis, if lanes == 1 { Lanes::Uniform(first) } else { Lanes::Affine(first, 1) });
        self.body(writes, (lanes > 1).then_some(axis));
        self.scopes.pop();
        self.lanes = 1;
    }

    /// The stores for one vector, or one cell.
    fn body(&mut self, writes: &[Write], vector_axis: Option<usize>) {
        self.regions = Regions::new(self.tape, &bodies(writes), vector_axis.map_or(0, |axis| 1 << axis));
        self.survey_reads(&bodies(writes));
        for write in writes {
            let cells = self.reg(write.body, self.lanes > 1);
            self.store(write.value, &write.subs, cells);
        }
        self.flush_tiles();
        // A tile with short rows is most likely a small one.
        if self.row_vectors.is_some() {
            self.leading.clear();
        }
        self.prefetch();
    }
}

/// The first cell of each vector of a row. The last moves back to end with the row.
pub(super) fn vectors_of_row(len: i64, width: i64) -> impl Iterator<Item = i64> {
    (0..len).step_by(width as usize).map(move |first| first.min(len - width))
}

fn bodies(writes: &[Write]) -> Vec<Expr> {
    writes.iter().map(|write| write.body).collect()
}
