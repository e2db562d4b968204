//! Folds and scatters. Terms keep their order; the lanes of a fold run across its statement's vector axis.

use super::emit::{Block, INT};
use super::regions::Regions;
use super::{Lanes, Lowering};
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

impl Lowering<'_> {
    pub(super) fn fold(&mut self, expr: Expr, fold: &Fold) -> Reg {
        let reduction = Reduction { expr, fold, wide: self.varies(expr) };
        let ty = self.tape.ty(expr);
        let identity = self.tape.identity(fold.op, ty);
        let identity = self.reg(identity, reduction.wide);
        self.loops(&reduction, 0, self.block_for(expr), identity, None)
    }

    /// The total after the loops from `depth` inwards, in the lanes that are `active`.
    fn loops(&mut self, reduction: &Reduction, depth: usize, block: Block, total: Reg, active: Option<Reg>) -> Reg {
        let Some(&(start, end)) = reduction.fold.bounds.get(depth) else {
            return self.take_term(reduction, block, total, active);
        };
        let level = usize::from(reduction.fold.level) + depth;
        let is_short = cost::trips(self.tape, reduction.fold) <= UNROLLED_TERMS
            && cost::of_fold(self.tape, reduction.fold) <= UNROLLED_COST;
        if let (Some(start), Some(end), true) =
            (self.tape.as_int(start), self.tape.as_int(end), is_short && self.job.hot)
        {
            return (start..end).fold(total, |total, position| {
                let index = Lanes::Uniform(self.out.int(position));
                self.scopes.push(super::Scope { level, index, block, known: Default::default() });
                let total = self.loops(reduction, depth + 1, block, total, active);
                self.scopes.pop();
                total
            });
        }
        let counter = self.tape.counter(level, start, end);
        let bounds = [self.value(start), self.value(end)];
        let ragged = Some(self.alike(bounds)).filter(|[start, _]| self.out.kind(*start).lanes > 1);
        let span = ragged
            .map_or((bounds[0].reg(), bounds[1].reg()), |[start, end]| (self.out.int(0), self.longest(start, end)));
        let inputs = [span.0, span.1, total].into_iter().chain(active).chain(ragged.into_iter().flatten());
        let parent = inputs.fold(block, |block, reg| self.out.deeper(block, self.out.home(reg)));

        let opened = self.out.open(parent);
        let index = self.out.fresh(INT, opened.block);
        let current = self.out.fresh(self.out.kind(total), opened.block);
        let (position, active) = match ragged {
            Some(row) => self.ragged_step(row, index, self.tape.range(counter), active),
            None => (Lanes::Uniform(index), active),
        };
        self.bind(level, position);
        let next = self.loops(reduction, depth + 1, opened.block, current, active);
        self.scopes.pop();
        let result = self.out.fresh(self.out.kind(total), parent);
        self.out.close_loop(opened, index, span, 1, vec![Carry { init: total, current, next, result }]);
        result
    }

    /// The length of the longest row among the lanes.
    fn longest(&mut self, start: Reg, end: Reg) -> Reg {
        let lengths = self.out.binary(Binary::Sub, end, start);
        let none = self.out.int(0);
        (0..self.lanes).fold(none, |longest, lane| {
            let length = self.out.extract(lengths, lane);
            self.out.max(longest, length)
        })
    }

    /// Each lane's position in its own row, and the lanes that have not reached their end. The others rest on the
    /// first position, so that what is known of the index holds for them too.
    fn ragged_step(
        &mut self,
        [start, end]: [Reg; 2],
        step: Reg,
        range: Range,
        active: Option<Reg>,
    ) -> (Lanes, Option<Reg>) {
        let step = self.out.splat(step, self.lanes);
        let position = self.out.binary(Binary::Add, start, step);
        let goes_on = self.out.compare(Compare::Lt, position, end);
        let rest = self.out.like(position, range.lo);
        let position = self.out.select(goes_on, position, rest);
        (Lanes::Varying(position), Some(active.map_or(goes_on, |active| self.out.binary(Binary::And, active, goes_on))))
    }

    fn take_term(&mut self, reduction: &Reduction, block: Block, total: Reg, active: Option<Reg>) -> Reg {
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

    pub(super) fn scatter(&mut self, value: Value, fold: &Fold, subs: &[Expr]) {
        self.regions = Regions::new(self.tape, &self.job.member.stage.roots(), 0);
        let mut loops = Vec::new();
        for (level, &(start, end)) in fold.bounds.iter().enumerate() {
            let span = (self.value(start).reg(), self.value(end).reg());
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
