//! A band: one term of a Jacobian at each point of a nest, at a place that depends on neither state nor time.

use super::structure::Structure;
use crate::algebra::Algebra;
use crate::links::Link;
use crate::nest::{Loop, below, fold_over, is_filled_box, levels, moves, points};
use crate::store::Store;
use crate::sweeps::is_earlier;
use esmc_tape::{Cadence, CompareOp, Expr, Extent, FoldOp, Shape, Subs, Tape, Value};

/// A loop of varying length is padded to its longest if that is no more than this.
const MAX_PADDED: i64 = 32;

/// At each point of the loops where `region` holds, `weight` adds to the partial of `row` by `column` of `source`.
#[derive(Clone, Debug)]
pub(super) struct Band {
    pub loops: Vec<Loop>,
    /// How many of the loops are the axes of the row's statement.
    pub rank: usize,
    pub row: Subs,
    pub source: Value,
    pub column: Subs,
    pub region: Expr,
    /// In binary64. Outside the region it may be anything.
    pub weight: Expr,
    /// Whether the weight may be zero because an arm was not taken.
    pub gated: bool,
    /// Whether the weight may be infinite although every value is finite.
    pub steep: bool,
}

impl Band {
    /// The band of one link of `value`.
    pub fn new(tape: &mut Tape, store: &mut Store, structure: &Structure, value: Value, link: Link) -> Band {
        let Link { loops, rank, filter, row, source, column, mut weight, gate, region, steep } = link;
        // What the filter says of the pattern goes into the region, and the rest into the weight.
        let known = structure.of_filter(tape, filter);
        let mut gated = !tape.is_true(gate) && gate != region;
        if known != filter {
            weight = tape.mask(filter, weight);
            gated = true;
        }
        let region = tape.and(region, known);
        let mut band = Band { loops, rank, row, source, column, region, weight, gated, steep };
        band.row = band.fix_subscripts(tape, band.row.clone(), value);
        band.column = band.fix_subscripts(tape, band.column.clone(), source);
        if source == value {
            let earlier = is_earlier(tape, value, &band.column, &band.row);
            band.region = tape.and(band.region, earlier);
        }
        if band.loops.len() > rank {
            band.weight = store.keep_folds(tape, tape[value].rule, &band.loops, band.weight);
        }
        let band = band.sum_out(tape);
        band.boxed(tape).unwrap_or(band)
    }

    /// The box of the loops, if they are one.
    pub fn shape(&self, tape: &mut Tape) -> Option<Shape> {
        self.loops.iter().map(|one| if tape.as_int(one.start) == Some(0) { one.extent(tape) } else { None }).collect()
    }

    /// The most terms in one row.
    pub fn width(&self, tape: &mut Tape) -> i64 {
        points(tape, &self.loops[self.rank..])
    }

    pub fn is_empty(&self, tape: &mut Tape) -> bool {
        tape.as_bool(self.region) == Some(false) || tape.is_zero(self.weight) || points(tape, &self.loops) == 0
    }

    /// The same terms over other loops, in which the indices have these images.
    pub fn moved(&self, tape: &mut Tape, loops: Vec<Loop>, images: &[Expr]) -> Band {
        let mut all = [&[self.region, self.weight], &self.row[..], &self.column[..]].concat();
        if moves(&self.loops, images) {
            all = tape.substitute_all(&all, images);
        }
        let (row, column) = all[2..].split_at(self.row.len());
        Band { loops, row: row.into(), column: column.into(), region: all[0], weight: all[1], ..*self }
    }

    /// Whether an expression follows the state or the time, itself or through the bounds of a loop.
    fn is_dynamic(&self, tape: &Tape, expr: Expr) -> bool {
        let follows = |expr: Expr, loops: u64| {
            tape.facts(expr).cadence == Cadence::Continuous || tape.facts(expr).levels & loops != 0
        };
        let mut dynamic_loops = 0;
        for (level, one) in self.loops.iter().enumerate() {
            dynamic_loops |= u64::from(follows(one.start, dynamic_loops) || follows(one.end, dynamic_loops)) << level;
        }
        follows(expr, dynamic_loops)
    }

    /// Subscripts of a value that follow neither the state nor the time. The region is held to where they are in range.
    fn fix_subscripts(&mut self, tape: &mut Tape, mut subs: Subs, value: Value) -> Subs {
        let shape = tape[value].shape.clone();
        for (sub, &extent) in subs.iter_mut().zip(&shape) {
            *sub = self.widen(tape, *sub, extent);
        }
        let inside = tape.in_box(&subs, &shape);
        self.region = tape.and(self.region, inside);
        subs
    }

    /// Replaces a subscript that follows the state by a new loop over all that it can reach.
    fn widen(&mut self, tape: &mut Tape, sub: Expr, extent: Extent) -> Expr {
        if !self.is_dynamic(tape, sub) {
            return sub;
        }
        let (mut terms, _) = tape.as_affine(sub);
        terms.retain(|&mut (term, _)| self.is_dynamic(tape, term));
        let moving = tape.affine(&terms, 0);
        let range = tape.range(moving);
        let level = self.loops.len();
        let (base, reach) = if range.hi.saturating_sub(range.lo) < extent.max {
            let still = tape.sub(sub, moving);
            let reach = Extent::fixed(range.hi - range.lo + 1);
            (tape.offset(still, range.lo), reach)
        } else {
            (tape.int(0), extent)
        };
        self.loops.push(Loop::over(tape, level, reach));
        let new = tape.add(base, self.loops[level].index);
        let is_hit = tape.compare(CompareOp::Eq, sub, new);
        self.weight = tape.mask(is_hit, self.weight);
        self.gated = true;
        new
    }

    /// Adds up the terms along the loops that move neither the row nor the column.
    pub fn sum_out(self, tape: &mut Tape) -> Band {
        let used = self.used_levels(tape);
        let (kept, summed): (Vec<usize>, Vec<usize>) = (0..self.loops.len()).partition(|level| used >> level & 1 == 1);
        if summed.is_empty() {
            return self;
        }
        let level = kept.len();
        let mut band = self.reordered(tape, &[kept, summed].concat());
        let inner = band.loops.split_off(level);
        let is_outer = |&part: &Expr| tape.facts(part).levels & !below(level) == 0;
        let (outer, within): (Vec<Expr>, Vec<Expr>) = tape.conjuncts(band.region).into_iter().partition(is_outer);
        let outer = tape.all(&outer);
        let filter = tape.all(&within);
        let one = tape.int(1);
        band.weight = tape.fold(fold_over(FoldOp::Add, level, &inner, filter, band.weight));

        // The sum is in the pattern where it has a term. If that follows the state, it is in the pattern everywhere.
        let is_filled = is_filled_box(tape, &inner);
        let count = tape.fold(fold_over(FoldOp::Add, level, &inner, filter, one));
        let is_dynamic = tape.facts(count).cadence == Cadence::Continuous;
        let is_everywhere = is_dynamic || is_filled && tape.is_true(filter);
        let exists = if is_everywhere { tape.bool(true) } else { tape.compare(CompareOp::Le, one, count) };
        Band { region: tape.and(outer, exists), gated: band.gated || is_dynamic, ..band }
    }

    /// The axes, the loops that move the row or the column, and the loops that the bounds of those use.
    fn used_levels(&self, tape: &Tape) -> u64 {
        let mut used = below(self.rank) | levels(tape, &self.row) | levels(tape, &self.column);
        for (level, one) in self.loops.iter().enumerate().rev() {
            if used >> level & 1 == 1 {
                used |= one.levels(tape);
            }
        }
        used
    }

    /// The same terms with the loops in another order, outermost first.
    fn reordered(&self, tape: &mut Tape, order: &[usize]) -> Band {
        let mut images = vec![None; order.len()];
        let mut loops = Vec::new();
        for &level in order {
            let bounds = tape.substitute_some(&[self.loops[level].start, self.loops[level].end], images.clone());
            let one = Loop::new(tape, loops.len(), bounds[0], bounds[1]);
            images[level] = Some(one.index);
            loops.push(one);
        }
        self.moved(tape, loops, &images.into_iter().flatten().collect::<Vec<_>>())
    }

    /// The same terms over a box, unless that would be mostly padding.
    fn boxed(&self, tape: &mut Tape) -> Option<Band> {
        let mut loops = Vec::new();
        let mut images = Vec::new();
        let mut inside = tape.bool(true);
        // The loops whose bounds follow a size. Their greatest width says nothing of their actual one.
        let mut sized = 0;
        for (level, &one) in self.loops.iter().enumerate() {
            let is_sized = one.uses_size(tape) || one.levels(tape) & sized != 0;
            sized |= u64::from(is_sized) << level;
            let exact = one.extent(tape);
            let width = one.width(tape);
            let is_triangle = !one.reads(tape) && !is_sized && width <= esmc_tape::MAX_EXTENT;
            let extent = exact.or((width <= MAX_PADDED || is_triangle).then(|| Extent::fixed(width)))?;
            let new = Loop::over(tape, level, extent);
            let bounds = tape.substitute_all(&[one.start, one.end], &images);
            let image = tape.add(bounds[0], new.index);
            if exact.is_none() {
                let is_reached = tape.compare(CompareOp::Lt, image, bounds[1]);
                inside = tape.and(inside, is_reached);
            }
            loops.push(new);
            images.push(image);
        }
        let band = self.moved(tape, loops, &images);
        Some(Band { region: tape.and(inside, band.region), ..band })
    }
}
