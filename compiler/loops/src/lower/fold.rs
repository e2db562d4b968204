//! Folds and scatters. Terms keep their order; the lanes of a fold run across its statement's vector axis.

use super::emit::{Block, INT, Span};
use super::regions::Regions;
use super::{Lanes, Lowering, Scope};
use crate::cost;
use crate::ir::{Binary, Carry, Compare, Inst, Reg};
use esmc_tape::{Expr, Fold, Range, Value};

/// The most terms that are written out instead of looped over.
const UNROLLED_TERMS: i64 = 8;
/// The highest cost of a fold that is written out.
const UNROLLED_COST: i64 = 200;

/// One fold that is being lowered.
struct Reduction<'a> {
    expr: Expr,
    fold: &'a Fold,
    /// Whether the total differs among lanes.
    wide: bool,
}

/// How far a reduction has come.
#[derive(Clone, Copy)]
struct Progress {
    /// The number of its loops that are open.
    depth: usize,
    /// The outermost block that the rest can go in.
    block: Block,
    total: Reg,
    /// Within ragged loops: the lanes that have not reached the end of their rows.
    active: Option<Reg>,
}

/// The bounds of a loop that differ from lane to lane, as vectors.
#[derive(Clone, Copy)]
struct Rows {
    starts: Reg,
    ends: Reg,
}

/// One iteration of a loop over such rows.
struct RaggedStep {
    /// Each lane's position in its own row.
    position: Reg,
    /// The lanes that have not reached their end.
    goes_on: Reg,
}

impl Lowering<'_> {
    pub(super) fn fold(&mut self, expr: Expr, fold: &Fold) -> Reg {
        let reduction = Reduction { expr, fold, wide: self.varies(expr) };
        let ty = self.tape.ty(expr);
        let identity = self.tape.identity(fold.op, ty);
        let total = self.reg(identity, reduction.wide);
        self.loops(&reduction, Progress { depth: 0, block: self.block_for(expr), total, active: None })
    }

    /// The total after the loops that are not open yet.
    fn loops(&mut self, reduction: &Reduction, progress: Progress) -> Reg {
        let Some(&(start, end)) = reduction.fold.bounds.get(progress.depth) else {
            return self.take_term(reduction, progress);
        };
        let is_short = cost::trips(self.tape, reduction.fold) <= UNROLLED_TERMS
            && cost::of_fold(self.tape, reduction.fold) <= UNROLLED_COST;
        match (self.tape.as_int(start), self.tape.as_int(end)) {
            (Some(start), Some(end)) if is_short && self.job.hot => self.written_out(reduction, progress, start..end),
            _ => self.one_loop(reduction, progress, start, end),
        }
    }

    fn written_out(&mut self, reduction: &Reduction, progress: Progress, positions: std::ops::Range<i64>) -> Reg {
        let level = usize::from(reduction.fold.level) + progress.depth;
        let mut total = progress.total;
        for position in positions {
            let index = Lanes::Uniform(self.out.int(position));
            self.scopes.push(Scope { level, index, block: progress.block, known: Default::default() });
            total = self.loops(reduction, Progress { depth: progress.depth + 1, total, ..progress });
            self.scopes.pop();
        }
        total
    }

    /// A loop that carries the total. If its bounds differ among the lanes, it runs for as long as the longest row.
    fn one_loop(&mut self, reduction: &Reduction, progress: Progress, start: Expr, end: Expr) -> Reg {
        let Progress { depth, block, total, mut active } = progress;
        let level = usize::from(reduction.fold.level) + depth;
        let counter = self.tape.counter(level, start, end);
        let bounds = [self.value(start), self.value(end)];
        let [start, end] = self.alike(bounds);
        let rows = (self.out.kind(start).lanes > 1).then_some(Rows { starts: start, ends: end });
        let span = match rows {
            Some(rows) => Span { start: self.out.int(0), end: self.longest(rows) },
            None => Span { start, end },
        };
        let inputs = [span.start, span.end, total, start, end].into_iter().chain(active);
        let parent = inputs.fold(block, |block, reg| self.out.deeper(block, self.out.home(reg)));

        let opened = self.out.open(parent);
        let index = self.out.fresh(INT, opened.block);
        let current = self.out.fresh(self.out.kind(total), opened.block);
        if let Some(rows) = rows {
            let RaggedStep { position, goes_on } = self.ragged_step(rows, index, self.tape.range(counter));
            active = Some(active.map_or(goes_on, |active| self.out.binary(Binary::And, active, goes_on)));
            self.bind(level, Lanes::Varying(position));
        } else {
            self.bind(level, Lanes::Uniform(index));
        }
        let next = self.loops(reduction, Progress { depth: depth + 1, block: opened.block, total: current, active });
        self.scopes.pop();
        let result = self.out.fresh(self.out.kind(total), parent);
        self.out.close_loop(opened, index, span, 1, vec![Carry { init: total, current, next, result }]);
        result
    }

    /// The length of the longest row among the lanes.
    fn longest(&mut self, rows: Rows) -> Reg {
        let lengths = self.out.binary(Binary::Sub, rows.ends, rows.starts);
        let none = self.out.int(0);
        (0..self.lanes).fold(none, |longest, lane| {
            let length = self.out.extract(lengths, lane);
            self.out.max(longest, length)
        })
    }

    /// A lane that has reached its end rests on the first position of `range`, so that what is known of the index holds
    /// for it too.
    fn ragged_step(&mut self, rows: Rows, step: Reg, range: Range) -> RaggedStep {
        let step = self.out.splat(step, self.lanes);
        let position = self.out.binary(Binary::Add, rows.starts, step);
        let goes_on = self.out.compare(Compare::Lt, position, rows.ends);
        let rest = self.out.like(position, range.lo);
        RaggedStep { position: self.out.select(goes_on, position, rest), goes_on }
    }

    fn take_term(&mut self, reduction: &Reduction, Progress { block, total, active, .. }: Progress) -> Reg {
        let Reduction { expr, fold, wide } = *reduction;
        let with_term = |this: &mut Self| {
            let term = this.reg(fold.term, wide);
            this.combined(fold, total, term)
        };
        let costly = self.regions.costly_arms(expr, self.options.tuning.branch_cost);
        let mut next = match costly.filter(|_| !self.varies(fold.filter)) {
            Some(regions) => {
                let block = self.out.deeper(block, self.out.home(total));
                self.branch(block, fold.filter, regions, |this, arm| if arm == 0 { with_term(this) } else { total })
            }
            None if self.tape.as_bool(fold.filter) == Some(true) => with_term(self),
            None => {
                let next = with_term(self);
                let counts = self.reg(fold.filter, wide);
                self.out.select(counts, next, total)
            }
        };
        if let Some(active) = active {
            next = self.out.select(active, next, total);
        }
        next
    }

    /// A least or greatest total is an infinity or an earlier term, so it is NaN or -0 only if a term can be.
    fn combined(&mut self, fold: &Fold, total: Reg, term: Reg) -> Reg {
        fold.op.binary().map_or(term, |op| self.binary(op, [total, term], [fold.term; 2]))
    }

    /// Scalar loops that add each term to its cell in memory.
    pub(super) fn scatter(&mut self, value: Value, fold: &Fold, subs: &[Expr]) {
        self.regions = Regions::new(self.tape, &self.job.member.stage.roots(), 0);
        let mut loops = Vec::new();
        for (level, &(start, end)) in fold.bounds.iter().enumerate() {
            let span = Span { start: self.value(start).reg(), end: self.value(end).reg() };
            let opened = self.out.open(self.out.innermost());
            let index = self.out.fresh(INT, opened.block);
            self.bind(level, Lanes::Uniform(index));
            loops.push((opened, index, span));
        }
        let inside = self.tape.in_box(subs, &self.tape[value].shape.clone());
        let counts = self.tape.and(fold.filter, inside);
        let condition = self.value(counts).reg();
        let term = self.value(fold.term).reg();
        let parent = self.out.innermost();
        let opened = self.out.open(parent);
        let total = self.reload(value, subs);
        let total = self.combined(fold, total, term);
        self.store(value, subs, total);
        let arms = [self.out.close(opened), Vec::new()];
        self.out.push(parent, Inst::If { condition, arms, results: Vec::new() });
        for (opened, index, span) in loops.into_iter().rev() {
            self.out.close_loop(opened, index, span, 1, Vec::new());
        }
    }
}
