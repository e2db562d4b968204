//! A subscript that wraps, clamps or mirrors one index, as a few straight pieces.
//!
//! The pieces come from halving the index's range until the tape's simplifier has decided every condition, so it
//! does not matter how the subscript was written.
//!
//! ```text
//! mod(i + 1, 10)      =>      i + 1 for 0 <= i <= 8, and i - 9 for i = 9
//! ```

use crate::algebra::Algebra;
use esmc_tape::{CompareOp, Expr, Narrowed, Range, Tape};

/// A subscript with more pieces than this is treated as a table.
const MAX_PIECES: usize = 12;

/// For `lo <= i <= hi`, the subscript is `slope * i + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Piece {
    pub lo: i64,
    pub hi: i64,
    pub slope: i64,
    pub offset: i64,
}

impl Piece {
    fn at(self, i: i64) -> i64 {
        self.slope * i + self.offset
    }

    pub fn apply(self, tape: &mut Tape, index: Expr) -> Expr {
        tape.affine(&[(index, self.slope)], self.offset)
    }

    /// The inverse of a piece whose slope is 1 or -1.
    pub fn inverse(self) -> Piece {
        let first = self.at(self.lo);
        let last = self.at(self.hi);
        Piece { lo: first.min(last), hi: first.max(last), slope: self.slope, offset: -self.slope * self.offset }
    }

    pub fn overlaps(self, other: Piece) -> bool {
        self.lo <= other.hi && other.lo <= self.hi
    }

    /// One piece for this and the next, if they lie on a line. Two single points must be neighbours.
    fn join(self, next: Piece) -> Option<Piece> {
        let slope = next.at(next.lo) - self.at(self.hi);
        let fits = |piece: Piece| piece.lo == piece.hi || piece.slope == slope;
        let is_leap = self.lo == self.hi && next.lo == next.hi && slope.abs() > 1;
        let offset = self.at(self.hi).checked_sub(slope.checked_mul(self.hi)?)?;
        (fits(self) && fits(next) && !is_leap).then_some(Piece { lo: self.lo, hi: next.hi, slope, offset })
    }
}

/// The pieces of a subscript that depends on nothing but the index at `level`, in order.
pub(crate) fn pieces(tape: &mut Tape, sub: Expr, level: usize, range: Range) -> Option<Vec<Piece>> {
    let facts = tape.facts(sub);
    if facts.reads || facts.levels != 1 << level || !range.within(esmc_tape::MAX_EXTENT) {
        return None;
    }
    let mut found: Vec<Piece> = Vec::new();
    let mut pending = vec![range];
    // An index that is straight only at single points, such as `i * i / i`, would otherwise be visited at each.
    for _ in 0..MAX_PIECES * 64 {
        let Some(range) = pending.pop() else { return Some(found) };
        let Some(mut piece) = straight(tape, sub, level, range) else {
            let middle = (range.lo < range.hi).then_some(range.lo + (range.hi - range.lo) / 2)?;
            pending.extend([Range { lo: middle + 1, ..range }, Range { hi: middle, ..range }]);
            continue;
        };
        while let Some(joined) = found.last().and_then(|last| last.join(piece)) {
            found.pop();
            piece = joined;
        }
        found.push(piece);
        if found.len() > MAX_PIECES {
            break;
        }
    }
    None
}

/// The one piece of a subscript over a range, if it is straight there.
fn straight(tape: &mut Tape, sub: Expr, level: usize, range: Range) -> Option<Piece> {
    let Narrowed { index, exprs } = tape.narrow(&[sub], level, range);
    let (terms, constant) = tape.as_affine(exprs[0]);
    let (slope, offset) = match terms[..] {
        [] if range.lo == range.hi => (1, constant.checked_sub(range.lo)?),
        [] => (0, constant),
        [(term, slope)] if term == index => (slope, constant),
        _ => return None,
    };
    // Within these limits the arithmetic on pieces cannot overflow.
    let is_tame = Range::at(slope).within(1 << 28) && Range::at(offset).within(1 << 60);
    is_tame.then_some(Piece { lo: range.lo, hi: range.hi, slope, offset })
}

/// The function that some pieces make up. They are in order, and between them it has any value.
pub(crate) fn chain(tape: &mut Tape, pieces: &[Piece], index: Expr) -> Expr {
    let (last, before) = pieces.split_last().expect("a function has a piece");
    let rest = last.apply(tape, index);
    before.iter().rev().fold(rest, |rest, piece| {
        let hi = tape.int(piece.hi);
        let value = piece.apply(tape, index);
        let applies = tape.compare(CompareOp::Le, index, hi);
        tape.select(applies, value, rest)
    })
}

/// The condition that some piece applies. They are in order.
pub(crate) fn domain(tape: &mut Tape, pieces: &[Piece], index: Expr) -> Expr {
    let never = tape.bool(false);
    pieces.chunk_by(|a, b| a.hi + 1 == b.lo).fold(never, |any, run| {
        let start = tape.int(run[0].lo);
        let end = tape.int(run[run.len() - 1].hi + 1);
        let inside = tape.between(index, start, end);
        tape.or(any, inside)
    })
}
