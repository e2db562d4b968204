//! Nests of loops: the axes of a statement, and then the loops of the folds around a point of it.

use crate::algebra::Algebra;
use esmc_tape::{Expr, Extent, Fold, FoldOp, MAX_EXTENT, Node, Tape, View};

/// One loop of a nest. Its level is its position there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Loop {
    pub index: Expr,
    pub start: Expr,
    pub end: Expr,
}

impl Loop {
    pub fn new(tape: &mut Tape, level: usize, start: Expr, end: Expr) -> Loop {
        Loop { index: tape.counter(level, start, end), start, end }
    }

    /// A loop over a whole axis.
    pub fn over(tape: &mut Tape, level: usize, extent: Extent) -> Loop {
        Loop { index: tape.axis(level, extent), start: tape.int(0), end: tape.extent(extent) }
    }

    /// The axes of a statement.
    pub fn axes(tape: &mut Tape, shape: &[Extent]) -> Vec<Loop> {
        shape.iter().enumerate().map(|(level, &extent)| Loop::over(tape, level, extent)).collect()
    }

    /// Its length, if that can be an axis.
    pub fn extent(self, tape: &mut Tape) -> Option<Extent> {
        let length = tape.sub(self.end, self.start);
        let (terms, more) = tape.as_affine(length);
        match terms[..] {
            [] if more <= MAX_EXTENT => Some(Extent::fixed(more.max(0))),
            [(term, 1)] if let (&Node::Size(size), 0..) = (&tape[term], more) => {
                Some(Extent { max: tape.range(length).hi, size: Some((size, more)) })
            }
            _ => None,
        }
    }

    /// The most iterations that it can have.
    pub fn width(self, tape: &mut Tape) -> i64 {
        let length = tape.sub(self.end, self.start);
        tape.range(length).hi.min(tape.range(self.end).hi.saturating_sub(tape.range(self.start).lo)).max(0)
    }

    /// The levels that its bounds use.
    pub fn levels(self, tape: &Tape) -> u64 {
        levels(tape, &[self.start, self.end])
    }

    /// Whether a size occurs in its bounds.
    pub fn uses_size(self, tape: &Tape) -> bool {
        tape.postorder(&[self.start, self.end]).into_iter().any(|expr| matches!(tape[expr], Node::Size(_)))
    }

    /// Whether its bounds come from an array.
    pub fn reads(self, tape: &Tape) -> bool {
        tape.facts(self.start).reads || tape.facts(self.end).reads
    }
}

/// The levels that any of the expressions uses.
pub(crate) fn levels(tape: &Tape, exprs: &[Expr]) -> u64 {
    exprs.iter().fold(0, |mask, &expr| mask | tape.facts(expr).levels)
}

/// The levels below `depth`.
pub(crate) fn below(depth: usize) -> u64 {
    1u64.checked_shl(depth as u32).unwrap_or(0).wrapping_sub(1)
}

/// The most points that a nest can have.
pub(crate) fn points(tape: &mut Tape, loops: &[Loop]) -> i64 {
    loops.iter().fold(1, |product, one| product.saturating_mul(one.width(tape)))
}

/// The loops of a fold where they are.
pub(crate) fn loops_of(tape: &mut Tape, fold: &Fold) -> Vec<Loop> {
    let level = usize::from(fold.level);
    fold.bounds.iter().enumerate().map(|(k, &(start, end))| Loop::new(tape, level + k, start, end)).collect()
}

/// A fold over the loops of a nest from `level` on.
pub(crate) fn fold_over(op: FoldOp, level: usize, loops: &[Loop], filter: Expr, term: Expr) -> Fold {
    Fold { op, level: level as u8, bounds: loops.iter().map(|one| (one.start, one.end)).collect(), filter, term }
}

/// The same fold with its loops from `depth` on, so that they hide none of the levels below that.
pub(crate) fn open(tape: &mut Tape, fold: &Fold, depth: usize) -> Fold {
    if usize::from(fold.level) == depth {
        return fold.clone();
    }
    let mut images = vec![None; fold.level.into()];
    let mut loops = Vec::new();
    for &(start, end) in &fold.bounds {
        let bounds = tape.substitute_some(&[start, end], images.clone());
        loops.push(Loop::new(tape, depth + loops.len(), bounds[0], bounds[1]));
        images.push(loops.last().map(|one| one.index));
    }
    let body = tape.substitute_some(&[fold.filter, fold.term], images);
    fold_over(fold.op, depth, &loops, body[0], body[1])
}

/// How far from the start of a view a cell lies.
pub(crate) fn displacement(tape: &mut Tape, view: &View, subs: &[Expr]) -> Expr {
    let zero = tape.int(0);
    view.strides.iter().zip(subs).fold(zero, |sum, (stride, &sub)| {
        let stride = tape.poly(stride);
        let step = tape.mul(stride, sub);
        tape.add(sum, step)
    })
}

/// Whether a nest is a box that has at least one point at the largest sizes.
pub(crate) fn is_filled_box(tape: &mut Tape, loops: &[Loop]) -> bool {
    loops.iter().all(|one| one.extent(tape).is_some_and(|extent| extent.max > 0))
}

/// Whether giving the indices of a nest these images changes any of them.
pub(crate) fn moves(loops: &[Loop], images: &[Expr]) -> bool {
    loops.iter().zip(images).any(|(one, &image)| one.index != image)
}
