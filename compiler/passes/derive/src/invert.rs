//! Solving subscripts for the loops that they use: which points of a nest read a given cell?
//!
//! ```text
//! x[i + 1, 3]     for i, k     =>     cell (a, b) is read where b = 3, by i = a - 1 and every k
//! ```
//!
//! What cannot be solved stays a loop with a condition, so the answer is always exact, if not always cheap.

use crate::algebra::Algebra;
use crate::nest::{Loop, below, levels, points};
use crate::pieces::{Piece, chain, domain, pieces};
use esmc_tape::{BinaryOp, CompareOp, Expr, Extent, Node, Subs, Tape};

/// The longest loop that is taken one iteration at a time, so that a wrapped `i + k` can be solved for `i`.
const MAX_UNROLLED: i64 = 9;
/// Beyond this many cases, no subscript is taken apart further.
const MAX_CASES: usize = 64;
/// How many more points than the nest itself has may be visited, as a factor.
const MAX_WASTE: i64 = 4;

/// Some of the points that read a cell, in terms of the cell's subscripts at the first levels.
pub(crate) struct Inverse {
    /// The loops that are left, at the levels after those of the cell.
    pub loops: Vec<Loop>,
    /// Each index of the nest.
    pub images: Vec<Expr>,
    /// Where there is such a point.
    pub condition: Expr,
    /// Whether visiting these points for every cell costs about as much as the nest itself.
    pub is_cheap: bool,
}

/// All points of a nest as one set, with the first axis innermost.
pub(crate) fn all_points(tape: &mut Tape, loops: &[Loop], rank: usize) -> Inverse {
    invert(tape, loops, rank, &[], &[]).remove(0)
}

/// Disjoint sets of points that together are all that read each cell of `shape`.
///
/// The first `rank` loops are a box; those of them that are left run with the first axis innermost.
pub(crate) fn invert(tape: &mut Tape, loops: &[Loop], rank: usize, subs: &[Expr], shape: &[Extent]) -> Vec<Inverse> {
    let cell = shape.iter().enumerate().map(|(axis, &extent)| tape.axis(loops.len() + axis, extent)).collect();
    let images = loops.iter().map(|one| one.index).collect();
    let condition = tape.bool(true);
    let whole =
        Case { loops: loops.to_vec(), images, condition, open: below(loops.len()), used_cells: 1, searches: false };
    let mut solver = Solver { tape, subs, shape, cell, cases: Vec::new() };
    solver.axis(whole, 0);
    let budget = points(solver.tape, loops).saturating_mul(MAX_WASTE).saturating_add(64);
    std::mem::take(&mut solver.cases).into_iter().map(|case| solver.finish(case, rank, budget)).collect()
}

/// A part of the nest, with some loops solved. The cell's subscripts are at the levels after the nest's.
#[derive(Clone)]
struct Case {
    /// With bounds in terms of the original indices.
    loops: Vec<Loop>,
    images: Vec<Expr>,
    condition: Expr,
    /// The loops that are not solved.
    open: u64,
    /// The product of the axes that have solved some loop.
    used_cells: i64,
    /// Whether every cell has to search some loop for its readers.
    searches: bool,
}

/// A loop, and the value of its index.
struct Solution {
    level: usize,
    image: Expr,
}

/// A loop that a subscript could be solved for, as the term `scale * index` beside the `others` that are open. The
/// greatest is best: a digit needs no other loop, and solving a wide loop saves the most.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    is_digit: bool,
    width: i64,
    level: usize,
    index: Expr,
    scale: i64,
    others: Expr,
}

struct Solver<'a> {
    tape: &'a mut Tape,
    subs: &'a [Expr],
    shape: &'a [Extent],
    cell: Subs,
    cases: Vec<Case>,
}

impl Solver<'_> {
    /// Goes on with the subscript of an axis. After the last, the case is complete.
    fn axis(&mut self, mut case: Case, axis: usize) {
        let Some(&sub) = self.subs.get(axis) else { return self.cases.push(case) };
        let sub = self.tape.substitute(sub, &case.images);
        if self.tape.facts(sub).levels & case.open != 0 {
            case.used_cells = case.used_cells.saturating_mul(self.shape[axis].max);
        }
        self.equation(case, axis, sub);
    }

    /// Goes on from `sub == cell[axis]` in the best way that applies: solves it for a loop, takes a wrapped subscript
    /// apart into straight pieces, unrolls a short loop, or else leaves it as a condition.
    fn equation(&mut self, mut case: Case, axis: usize, sub: Expr) {
        let open = self.tape.facts(sub).levels & case.open;
        if let Some(Solution { level, image }) = self.isolate(&case, sub, self.cell[axis]) {
            let sub = self.assign(&mut case, level, image, sub);
            return self.equation(case, axis, sub);
        }
        if open != 0 && !self.tape.facts(sub).reads && self.cases.len() < MAX_CASES {
            let level = open.trailing_zeros() as usize;
            if let Some(pieces) = pieces(self.tape, sub, level, self.tape.range(case.loops[level].index)) {
                return self.split(&case, axis, level, &pieces);
            }
            if let Some(level) = self.short_loop(&case, open) {
                return self.unroll(&case, axis, level, sub);
            }
        }
        let matches = self.tape.compare(CompareOp::Eq, sub, self.cell[axis]);
        case.condition = self.tape.and(case.condition, matches);
        case.searches |= open != 0;
        self.axis(case, axis + 1);
    }

    /// A loop that `sub == target` determines, and its value.
    fn isolate(&mut self, case: &Case, sub: Expr, target: Expr) -> Option<Solution> {
        let Candidate { is_digit, level, index, scale, others, .. } = self.best_candidate(case, sub)?;
        let sign = scale.signum();
        let mut multiple = self.tape.affine(&[(target, sign), (sub, -sign), (index, scale * sign)], 0);
        if is_digit {
            // The other open terms are less than one step, so their least value serves and the quotient drops the rest.
            let others = self.tape.affine(&[(others, sign)], 0);
            multiple = self.tape.affine(&[(multiple, 1), (others, 1)], self.tape.range(others).lo.wrapping_neg());
        }
        let step = self.tape.int(scale * sign);
        Some(Solution { level, image: self.tape.binary(BinaryOp::Div, multiple, step) })
    }

    fn best_candidate(&mut self, case: &Case, sub: Expr) -> Option<Candidate> {
        let (terms, _) = self.tape.as_affine(sub);
        let is_open = |&(term, _): &(Expr, i64)| self.tape.facts(term).levels & case.open != 0;
        let terms: Vec<(Expr, i64)> = terms.into_iter().filter(is_open).collect();
        let mut best = None;
        for &(term, scale) in &terms {
            let others: Vec<(Expr, i64)> = terms.iter().copied().filter(|&(other, _)| other != term).collect();
            let others = self.tape.affine(&others, 0);
            let Node::Index { level, .. } = self.tape[term] else { continue };
            let level = usize::from(level);
            let spread = self.tape.range(others);
            // In `n * j + i` with `0 <= i < n`, the sum alone tells `j`.
            let is_digit = spread.hi.saturating_sub(spread.lo) < scale.saturating_abs();
            if self.tape.facts(others).levels >> level & 1 == 0 && (is_digit || scale.unsigned_abs() == 1) {
                let width = case.loops[level].width(self.tape);
                best = best.max(Some(Candidate { is_digit, width, level, index: term, scale, others }));
            }
        }
        best
    }

    /// Solves a loop, and returns what `sub` becomes.
    fn assign(&mut self, case: &mut Case, level: usize, image: Expr, sub: Expr) -> Expr {
        let mut all = self.tape.substitute_one(&[&[sub, case.condition], &case.images[..]].concat(), level, image);
        case.images = all.split_off(2);
        case.condition = all[1];
        case.open &= !(1 << level);
        all[0]
    }

    /// Goes on with each piece of a subscript that follows the loop at `level`.
    fn split(&mut self, case: &Case, axis: usize, level: usize, pieces: &[Piece]) {
        let (invertible, others): (Vec<Piece>, Vec<Piece>) = pieces.iter().partition(|piece| piece.slope.abs() == 1);
        for inverses in disjoint_inverses(invertible) {
            self.solve_by(case.clone(), axis, level, &inverses);
        }
        for piece in others {
            self.restrict_to(case.clone(), axis, level, piece);
        }
    }

    /// Solves a loop by the function that some inverse pieces make up.
    fn solve_by(&mut self, mut case: Case, axis: usize, level: usize, inverses: &[Piece]) {
        let target = self.cell[axis];
        let image = chain(self.tape, inverses, target);
        let is_reached = domain(self.tape, inverses, target);
        self.assign(&mut case, level, image, target);
        case.condition = self.tape.and(case.condition, is_reached);
        self.axis(case, axis + 1);
    }

    /// Holds a loop to one piece, on which the subscript is straight.
    fn restrict_to(&mut self, mut case: Case, axis: usize, level: usize, piece: Piece) {
        let start = self.tape.int(piece.lo);
        let end = self.tape.int(piece.hi + 1);
        let one = &mut case.loops[level];
        one.start = self.tape.binary(BinaryOp::Max, one.start, start);
        one.end = self.tape.binary(BinaryOp::Min, one.end, end);
        // A clamped piece reads one cell, so only that cell runs the loop.
        if piece.slope == 0 {
            case.used_cells /= self.shape[axis].max.max(1);
        }
        let sub = piece.apply(self.tape, one.index);
        self.equation(case, axis, sub);
    }

    /// The innermost of several open loops that is short enough to unroll.
    fn short_loop(&self, case: &Case, open: u64) -> Option<usize> {
        let is_short = |&level: &usize| {
            let range = self.tape.range(case.loops[level].index);
            range.hi.saturating_sub(range.lo) < MAX_UNROLLED
        };
        (0..case.loops.len()).rev().filter(|level| open.count_ones() > 1 && open >> level & 1 == 1).find(is_short)
    }

    /// Goes on with one case for each iteration of a loop.
    fn unroll(&mut self, case: &Case, axis: usize, level: usize, sub: Expr) {
        let range = self.tape.range(case.loops[level].index);
        for position in range.lo..=range.hi {
            let mut case = case.clone();
            let position = self.tape.int(position);
            let sub = self.assign(&mut case, level, position, sub);
            self.equation(case, axis, sub);
        }
    }

    /// Moves the cell to the first levels and the open loops after it, and holds solved loops to their bounds.
    fn finish(&mut self, case: Case, rank: usize, budget: i64) -> Inverse {
        let tape = &mut *self.tape;
        let depth = case.loops.len();
        let mut moved: Vec<Option<Expr>> = vec![None; depth];
        moved.extend(tape.axes(self.shape).into_iter().map(Some));
        let mut loops = Vec::new();
        let mut condition = case.condition;
        // The open loops that have not been placed yet.
        let mut waiting = case.open;
        let mut searches = case.searches;
        for level in (0..rank).rev().chain(rank..depth) {
            let one = case.loops[level];
            let is_open = case.open >> level & 1 == 1;
            let mut bounds = tape.substitute_all(&[one.start, one.end], &case.images);
            // The bounds of a solved loop become a condition, and so do those that use a loop which will be further in.
            if !is_open || levels(tape, &bounds) & waiting != 0 {
                let inside = tape.between(case.images[level], bounds[0], bounds[1]);
                condition = tape.and(condition, inside);
                // Bounds from a table may admit far fewer points than their range suggests.
                searches |= one.reads(tape) && case.open != 0;
                bounds = vec![tape.int(tape.range(one.start).lo), tape.int(tape.range(one.end).hi)];
            }
            if is_open {
                let bounds = tape.substitute_some(&bounds, moved.clone());
                let new = Loop::new(tape, self.shape.len() + loops.len(), bounds[0], bounds[1]);
                moved[level] = Some(new.index);
                waiting &= !(1 << level);
                loops.push(new);
            }
        }
        let mut images = tape.substitute_some(&[&case.images[..], &[condition]].concat(), moved);
        let condition = images.pop().expect("the condition is last");
        let is_cheap = loops.is_empty() || !searches && points(tape, &loops).saturating_mul(case.used_cells) <= budget;
        Inverse { loops, images, condition, is_cheap }
    }
}

/// The inverses of some pieces, in as few groups as their overlaps allow, each in order. Pieces that reach different
/// cells make one case, so a wrapped read stays one read.
fn disjoint_inverses(mut pieces: Vec<Piece>) -> Vec<Vec<Piece>> {
    pieces.sort_by_key(|piece| std::cmp::Reverse(piece.hi - piece.lo));
    let mut groups: Vec<Vec<Piece>> = Vec::new();
    for inverse in pieces.into_iter().map(Piece::inverse) {
        match groups.iter_mut().find(|group| !group.iter().any(|piece| piece.overlaps(inverse))) {
            Some(group) => group.push(inverse),
            None => groups.push(vec![inverse]),
        }
    }
    for group in &mut groups {
        group.sort_by_key(|piece| piece.lo);
    }
    groups
}
