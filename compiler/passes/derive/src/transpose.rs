//! The adjoint of one value, gathered from the links that read it.
//!
//! A link whose subscripts can be solved becomes a read or a fold, so the reverse of a stencil is a stencil. Any
//! other becomes a scatter.

use crate::algebra::Algebra;
use crate::invert::{Inverse, all_points, invert};
use crate::links::Link;
use crate::nest::{Loop, below, fold_over, is_filled_box, levels, loops_of, moves};
use crate::store::Store;
use esmc_tape::{CompareOp, Def, Expr, Extent, Fold, FoldOp, MAX_EXTENT, Rule, Shape, Subs, Tape, cells};
use std::collections::BTreeMap;

/// Up to this many single cells are picked out by conditions.
const FEW_CELLS: usize = 4;

/// Single cells become a pack where they are at least one in so many.
const PACKED_SHARE: usize = 4;

/// A long sum with a single result is taken as this many interleaved sums, or fewer where it has many rows.
const LANES: i64 = 32;

/// A binary64 sum over a box, in the making.
pub(crate) struct Sum {
    rule: Rule,
    shape: Shape,
    /// Expressions over the box.
    terms: Vec<Expr>,
    /// By position.
    singles: BTreeMap<i64, SingleTerms>,
    pub usage: Usage,
}

/// Expressions without indices, which go to one cell.
struct SingleTerms {
    subs: Subs,
    terms: Vec<Expr>,
}

/// Their sum.
struct Single {
    position: i64,
    subs: Subs,
    total: Expr,
}

/// What the reverse walk of a statement must know about its adjoint.
#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    /// Whether some link uses every cell.
    pub is_total: bool,
    /// Whether some link is steep.
    pub is_steep: bool,
}

impl Sum {
    pub fn new(rule: Rule, shape: &[Extent]) -> Sum {
        Sum { rule, shape: shape.into(), terms: Vec::new(), singles: BTreeMap::new(), usage: Usage::default() }
    }

    /// Adds a binary64 expression over the box, which uses every cell.
    pub fn add_total(&mut self, term: Expr) {
        self.terms.push(term);
        self.usage.is_total = true;
    }

    /// Adds the weight at each point of a link to the cell that is read there.
    pub fn add_link(&mut self, tape: &mut Tape, store: &mut Store, link: &Link) {
        let mut link = link.clone();
        self.usage.is_steep |= link.steep;
        if link.loops.len() > link.rank {
            link.weight = store.keep_folds(tape, self.rule, &link.loops, link.weight);
            link.filter = store.keep_folds(tape, self.rule, &link.loops, link.filter);
        }
        if let Some(position) = self.position(tape, &link.column) {
            let all = all_points(tape, &link.loops, link.rank);
            let term = gather(tape, store, self.rule, &[], &link, &all);
            let single = self.singles.entry(position).or_insert(SingleTerms { subs: link.column, terms: Vec::new() });
            return single.terms.push(term);
        }
        let inverses = invert(tape, &link.loops, link.rank, &link.column, &self.shape);
        if !inverses.iter().all(|inverse| inverse.is_cheap) {
            return self.scatter(tape, &link);
        }
        for inverse in inverses {
            let term = gather(tape, store, self.rule, &self.shape, &link, &inverse);
            self.terms.extend((!tape.is_zero(term)).then_some(term));
            let conditions = [link.gate, link.filter, inverse.condition];
            self.usage.is_total |=
                is_filled_box(tape, &inverse.loops) && conditions.iter().all(|&one| tape.is_true(one));
        }
    }

    /// The position of a cell of a fixed array whose subscripts are literals.
    fn position(&self, tape: &Tape, subs: &[Expr]) -> Option<i64> {
        cells(&self.shape).fixed().filter(|&count| count > 1 && count <= MAX_EXTENT)?;
        subs.iter().zip(&self.shape).rev().try_fold(0, |position, (&sub, extent)| {
            Some(position * extent.max + tape.as_int(sub).filter(|k| (0..extent.max).contains(k))?)
        })
    }

    fn scatter(&mut self, tape: &mut Tape, link: &Link) {
        let all = all_points(tape, &link.loops, link.rank);
        let moved = tape.substitute_all(&[&[link.filter, link.weight], &link.column[..]].concat(), &all.images);
        let fold = fold_over(FoldOp::Add, 0, &all.loops, tape.and(all.condition, moved[0]), moved[1]);
        self.add_statement(tape, Def::Scatter { fold, subs: moved[2..].into() });
    }

    fn add_statement(&mut self, tape: &mut Tape, def: Def) {
        let value = tape.define(self.rule, &self.shape, def);
        let axes = tape.axes(&self.shape);
        self.terms.push(tape.read(value, &axes));
    }

    /// The sum as an expression over the box; none if nothing was added.
    pub fn finish(mut self, tape: &mut Tape) -> Option<Expr> {
        let total = |(position, SingleTerms { subs, terms })| Some(Single { position, subs, total: tape.sum(&terms)? });
        let singles: Vec<Single> = std::mem::take(&mut self.singles).into_iter().filter_map(total).collect();
        let count = cells(&self.shape).constant() as usize;
        if !singles.is_empty() && count <= PACKED_SHARE * singles.len() {
            self.pack_singles(tape, &singles, count);
        } else if singles.len() > FEW_CELLS {
            self.scatter_singles(tape, &singles);
        } else {
            singles.iter().for_each(|single| self.pick_out(tape, single));
        }
        tape.sum(&self.terms)
    }

    fn pack_singles(&mut self, tape: &mut Tape, singles: &[Single], count: usize) {
        let mut pack = vec![tape.float(0.0); count];
        for single in singles {
            pack[single.position as usize] = single.total;
        }
        self.add_statement(tape, Def::Pack(pack));
    }

    fn pick_out(&mut self, tape: &mut Tape, single: &Single) {
        let pairs = single.subs.iter().zip(tape.axes(&self.shape));
        let tests: Vec<Expr> = pairs.map(|(&sub, index)| tape.compare(CompareOp::Eq, sub, index)).collect();
        let is_here = tape.all(&tests);
        self.terms.push(tape.mask(is_here, single.total));
    }

    fn scatter_singles(&mut self, tape: &mut Tape, singles: &[Single]) {
        let list = [Extent::fixed(singles.len() as i64)];
        let each = Loop::axes(tape, &list);
        let mut listed = |cells: Vec<Expr>| {
            let table = tape.define(self.rule, &list, Def::Pack(cells));
            tape.read(table, &[each[0].index])
        };
        let subs =
            (0..self.shape.len()).map(|axis| listed(singles.iter().map(|one| one.subs[axis]).collect())).collect();
        let term = listed(singles.iter().map(|one| one.total).collect());
        let fold = fold_over(FoldOp::Add, 0, &each, tape.bool(true), term);
        self.add_statement(tape, Def::Scatter { fold, subs });
    }
}

/// The sum of a link's weights over some of the points that read a cell of `shape`.
fn gather(tape: &mut Tape, store: &mut Store, rule: Rule, shape: &[Extent], link: &Link, inverse: &Inverse) -> Expr {
    let mut exprs = vec![link.filter, link.weight];
    if moves(&link.loops, &inverse.images) {
        exprs = tape.substitute_all(&exprs, &inverse.images);
    }
    let condition = tape.and(inverse.condition, exprs[0]);
    let weight = exprs[1];
    if inverse.loops.is_empty() {
        return tape.mask(condition, weight);
    }
    // A condition on an axis that the sum does not depend on would repeat the sum along that axis.
    let needed = inverse.loops.iter().fold(tape.facts(weight).levels, |mask, one| mask | one.levels(tape));
    let is_outside = |&part: &Expr| {
        let used = tape.facts(part).levels;
        used & !below(shape.len()) == 0 && used & !needed != 0
    };
    let (outside, inside): (Vec<Expr>, Vec<Expr>) = tape.conjuncts(condition).into_iter().partition(is_outside);
    let outside = tape.all(&outside);
    let filter = tape.all(&inside);
    let sum = fold_over(FoldOp::Add, shape.len(), &inverse.loops, filter, weight);
    let sum = in_lanes(tape, store, rule, &sum).unwrap_or_else(|| tape.fold(sum));
    let axes = Loop::axes(tape, shape);
    let sum = store.keep(tape, rule, &axes, sum);
    tape.mask(outside, sum)
}

/// A long sum with a single result, such as a parameter's adjoint, as partial sums that vectors can take side by side.
///
/// Each run of the innermost loop has its own. Their order is part of the tape, so it is the same on every backend.
fn in_lanes(tape: &mut Tape, store: &mut Store, rule: Rule, sum: &Fold) -> Option<Expr> {
    let loops = loops_of(tape, sum);
    let level = usize::from(sum.level);
    let always = tape.bool(true);
    let (&inner, outer) = loops.split_last()?;
    let start = tape.as_int(inner.start)?;
    let end = tape.as_int(inner.end)?;
    let lanes = if outer.is_empty() { LANES } else { LANES / 4 };
    let is_single = levels(tape, &[sum.filter, sum.term]) & below(level) == 0;
    let rounds = end.checked_sub(start)? / lanes;
    if !is_single || rounds < 4 || loops.iter().any(|one| one.levels(tape) != 0) {
        return None;
    }

    // One partial sum for each lane of each run. The lane is the first axis, so vectors lie along it.
    let mut nest = vec![Loop::over(tape, 0, Extent::fixed(lanes))];
    let mut images = vec![None; level + loops.len()];
    for (position, one) in outer.iter().enumerate().rev() {
        nest.push(Loop::new(tape, nest.len(), one.start, one.end));
        images[level + position] = nest.last().map(|one| one.index);
    }
    let round = Loop::over(tape, nest.len(), Extent::fixed(rounds));
    images[level + outer.len()] = Some(tape.affine(&[(nest[0].index, 1), (round.index, lanes)], start));
    let body = tape.substitute_some(&[sum.filter, sum.term], images);
    let partial = tape.fold(fold_over(FoldOp::Add, nest.len(), &[round], body[0], body[1]));
    let partial = store.keep(tape, rule, &nest, partial);
    let whole = tape.fold(fold_over(FoldOp::Add, 0, &nest, always, partial));

    // The terms after the last whole round.
    let mut rest = sum.clone();
    rest.bounds[outer.len()].0 = tape.int(start + rounds * lanes);
    let rest = tape.fold(rest);
    Some(if tape.is_zero(rest) { whole } else { tape.add(whole, rest) })
}
