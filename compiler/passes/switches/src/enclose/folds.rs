//! Reductions. Each part of the result's enclosure is a reduction of its own over the same loops.

use super::{Encloser, Enclosure, Follows};
use crate::interval::Interval;
use crate::number::{Builder, Number, Test};
use esmc_plan::switches::Feature;
use esmc_tape::{CompareOp, Def, Expr, Fold, FoldOp, Node, Rule, Shape, Subs, UnaryOp};

/// Where the terms of a scatter go.
pub struct Target {
    pub rule: Rule,
    pub shape: Shape,
    pub subs: Subs,
}

/// Loops that hold every point that a reduction may have in the window.
pub struct Loops<'t> {
    builder: Builder<'t>,
    /// Its operation and its term do not count.
    fold: Fold,
    target: Option<Target>,
    /// The condition that is left to say which of their points count.
    counts: Expr,
}

impl<'t> Loops<'t> {
    /// The reduction of the terms for which a test holds.
    pub fn reduce(&self, op: FoldOp, test: Test<'t>, term: Number<'t>) -> Number<'t> {
        self.reduce_for(op, test, term, |target| self.builder.axes(&target.shape))
    }

    /// The greatest of some numbers that are not negative, or 0.
    pub fn greatest(&self, test: Test<'t>, term: Number<'t>) -> Number<'t> {
        if term.is_zero() { term } else { self.reduce(FoldOp::Max, test, term).max(term.constant(0.0)) }
    }

    /// The reduction of all terms, as one of the terms sees it.
    fn reduce_within(&self, op: FoldOp, term: Number<'t>) -> Number<'t> {
        self.reduce_for(op, self.builder.always(), term, |target| target.subs.clone())
    }

    fn reduce_for(&self, op: FoldOp, test: Test<'t>, term: Number<'t>, cell: impl Fn(&Target) -> Subs) -> Number<'t> {
        let filter = (self.builder.test(self.fold.filter) & test).expr;
        let fold = Fold { op, filter, term: term.expr, ..self.fold.clone() };
        let Some(target) = &self.target else {
            return self.builder.number(self.builder.make(Node::Fold(Box::new(fold))));
        };
        let value = self.builder.define(target.rule, &target.shape, Def::Scatter { fold, subs: target.subs.clone() });
        self.builder.read(value, &cell(target))
    }
}

impl<'t> Encloser<'t> {
    /// The loops of a reduction at their widest.
    pub fn loops(&mut self, fold: &Fold, target: Option<Target>) -> Loops<'t> {
        let mut widest = fold.clone();
        let mut counts = self.builder.always();
        if self.follows(fold.filter) != Follows::Nothing {
            widest.filter = counts.expr;
            counts = self.builder.test(fold.filter);
        }
        for (depth, &(start, end)) in fold.bounds.iter().enumerate() {
            widest.bounds[depth] = (self.widest(start, |range| range.low), self.widest(end, |range| range.high));
            if widest.bounds[depth] != (start, end) {
                let index = self.builder.tape().counter(usize::from(fold.level) + depth, start, end);
                let compare = |op, a, b| self.builder.test(self.builder.make(Node::Compare(op, a, b)));
                counts = counts & compare(CompareOp::Le, start, index) & compare(CompareOp::Lt, index, end);
            }
        }
        Loops { builder: self.builder, fold: widest, target, counts: counts.expr }
    }

    pub(super) fn fold(&mut self, fold: &Fold) -> Enclosure<'t> {
        self.reduction(fold, None)
    }

    pub(super) fn reduction(&mut self, fold: &Fold, target: Option<Target>) -> Enclosure<'t> {
        let loops = self.loops(fold, target);
        let counts = self.expr(loops.counts);
        let term = self.expr(fold.term);
        let or_else = |identity: f64| self.selection(counts, term, Enclosure::steady(self.builder.constant(identity)));
        match fold.op {
            FoldOp::Add => self.total(&loops, or_else(0.0)),
            FoldOp::Mul => self.running_product(&loops, or_else(1.0)),
            FoldOp::Max => self.maximum(&loops, or_else(f64::NEG_INFINITY)),
            FoldOp::Min => self.maximum(&loops, or_else(f64::INFINITY).negated()).negated(),
            FoldOp::Last => {
                let last = term.parts().map(|part| loops.reduce(FoldOp::Last, !counts.range.low.vanishes(), part));
                let doubt = loops.greatest(self.builder.always(), counts.mark);
                Enclosure::choose(doubt.vanishes(), Enclosure::from_parts(last), Enclosure::unknown(doubt))
            }
        }
    }

    fn total(&self, loops: &Loops<'t>, term: Enclosure<'t>) -> Enclosure<'t> {
        let all = self.builder.always();
        let sums = Enclosure::from_parts(term.parts().map(|part| loops.reduce(FoldOp::Add, all, part)));
        self.turning(Enclosure { mark: loops.greatest(all, term.mark), ..sums })
    }

    fn running_product(&self, loops: &Loops<'t>, term: Enclosure<'t>) -> Enclosure<'t> {
        let all = self.builder.always();
        let size = term.range.abs().map(|size| loops.reduce(FoldOp::Mul, all, size));
        let sign = loops.reduce(FoldOp::Mul, all, (term.range.low + term.range.high).apply(UnaryOp::Sign));
        let has_no_sign = !loops.greatest(term.range.changes_sign(), all.number()).vanishes();
        let range = Interval::choose(has_no_sign, Interval::within(size.high), size * Interval::point(sign));

        let relative_slope = (term.slope / term.range).map(|bound| loops.reduce(FoldOp::Add, all, bound));
        let jump = (!loops.greatest(all, term.jump).vanishes()).gate(range.high - range.low);
        self.turning(Enclosure { range, slope: range * relative_slope, jump, mark: loops.greatest(all, term.mark) })
    }

    /// Only the terms that may be the greatest matter, and there is a kink if several may.
    fn maximum(&self, loops: &Loops<'t>, term: Enclosure<'t>) -> Enclosure<'t> {
        let all = self.builder.always();
        let range = term.range.map(|bound| loops.reduce(FoldOp::Max, all, bound));
        let may_win = !term.range.high.below(loops.reduce_within(FoldOp::Max, term.range.low));
        let slope = Interval {
            low: loops.reduce(FoldOp::Min, may_win, term.slope.low).finite(),
            high: loops.reduce(FoldOp::Max, may_win, term.slope.high).finite(),
        };
        let is_contested = all.number().below(loops.reduce(FoldOp::Add, may_win, all.number()));
        let kink = (is_contested & !slope.is_point()).gate(self.mark(Feature::Kink));
        let mark = loops.greatest(may_win, term.mark).or_more(kink);
        Enclosure { range, slope, jump: loops.greatest(may_win, term.jump), mark }
    }
}
