//! Cuts a statement with many regions into boxes, so that a cell pays only for the regions near it.
//!
//! ```text
//! r[400] = map select(i0 < 4, a, select(i0 < 8, b, ..))   =>   low[200] = map select(i0 < 4, a, ..)
//!                                                              high[200] = map select(i0 < 4, y, ..)
//!                                                              r[400] = map select(i0 < 200, low[i0], high[i0 - 200])
//! ```
//!
//! A vector computes both arms of a condition, so a `makearray`, a `concat` or an array of many equations would cost
//! its regions times its cells. Within a box the tape's builder decides the conditions of all regions that lie
//! elsewhere. Boxes are cut again until each has few, which leaves the cost of a cell logarithmic in the regions. A cell
//! keeps its own operations, so no bit changes.
//!
//! An axis whose length is given at run time is not cut, and neither is a sweep or the loop of a fold.

use crate::cost;
use esmc_tape::{CompareOp, Copier, Def, Expr, Extent, Node, Rewrite, Rule, Shape, Tape};

/// A statement with no more borders than this along any axis is left to the splitting of its loops.
const MANY_BORDERS: usize = 24;
/// A box with no more borders than this along any axis is not cut again.
const FEW_BORDERS: usize = 8;
/// The most boxes that one statement joins.
const MOST_PIECES: usize = 8;
/// How many times its operations a statement may grow to, since a region that lies in several boxes is copied.
const GROWTH: usize = 4;

/// Whether [`partition`] may find anything to cut.
pub fn has_many_regions(tape: &Tape) -> bool {
    tape.values().any(|value| match tape[value].def {
        Def::Map(body) => Borders::of_busiest_axis(tape, &tape[value].shape, body, MANY_BORDERS).is_some(),
        _ => false,
    })
}

/// Cuts each statement with many regions into boxes.
///
/// The tape should have been through [`hoist`](crate::hoist()), since regions of constants are better made one table.
pub fn partition(tape: &Tape) -> Tape {
    let mut copier = Copier::new(tape);
    for value in tape.live_values() {
        let statement = &tape[value];
        let mut def = copier.def(&statement.def);
        if let Def::Map(body) = &mut def {
            let budget = GROWTH * cost::size(&copier.to, &[*body]);
            let mut cutter = Cutter { tape: &mut copier.to, rule: statement.rule };
            *body = cutter.in_pieces(&statement.shape, *body, MANY_BORDERS, budget).unwrap_or(*body);
        }
        let new = copier.to.define(statement.rule, &statement.shape, def);
        copier.bind(value, new);
    }
    copier.finish()
}

/// The positions along one axis at which a comparison of its index with a literal changes.
struct Borders {
    axis: usize,
    /// Ascending. Each is the first position of a stretch.
    positions: Vec<i64>,
}

impl Borders {
    /// Those of the axis that has the most, if they are more than `allowed`.
    fn of_busiest_axis(tape: &Tape, shape: &[Extent], body: Expr, allowed: usize) -> Option<Borders> {
        let has_room = |&axis: &usize| shape[axis].size.is_none() && shape[axis].max > allowed as i64;
        let all = (0..shape.len()).filter(has_room).map(|axis| Borders::along(tape, body, axis, shape[axis].max));
        all.max_by_key(|borders| borders.positions.len()).filter(|borders| borders.positions.len() > allowed)
    }

    fn along(tape: &Tape, body: Expr, axis: usize, len: i64) -> Borders {
        let mut positions = Vec::new();
        for expr in tape.postorder_where(&[body], |expr| tape.facts(expr).levels >> axis & 1 == 1) {
            let Node::Compare(op, left, right) = tape[expr] else { continue };
            match (op, &tape[left], &tape[right]) {
                (CompareOp::Le, &Node::Int(first), Node::Index { .. }) => positions.push(first),
                (CompareOp::Le, Node::Index { .. }, &Node::Int(last)) => positions.push(last.saturating_add(1)),
                (_, Node::Index { .. }, &Node::Int(only)) => positions.extend([only, only.saturating_add(1)]),
                _ => {}
            }
        }
        positions.retain(|position| (1..len).contains(position));
        positions.sort_unstable();
        positions.dedup();
        Borders { axis, positions }
    }

    /// The start of each of some stretches that have about as many borders each, and then the end of the axis.
    fn even_stretches(&self, len: i64) -> Vec<i64> {
        let total = self.positions.len();
        let count = total.div_ceil(FEW_BORDERS).clamp(2, MOST_PIECES);
        let inner = (1..count).map(|k| self.positions[k * total / count]);
        [0].into_iter().chain(inner).chain([len]).collect()
    }
}

/// A stretch of a box along one axis, as a box of its own.
struct Piece {
    start: i64,
    shape: Shape,
    body: Expr,
    /// The operations of its body.
    size: usize,
}

/// The cutting of one statement.
struct Cutter<'a> {
    tape: &'a mut Tape,
    rule: Rule,
}

impl Cutter<'_> {
    /// A body that reads its cells from smaller boxes, if it has more borders than `allowed` and that pays. All the boxes
    /// together have at most `budget` operations.
    fn in_pieces(&mut self, shape: &[Extent], body: Expr, allowed: usize, budget: usize) -> Option<Expr> {
        let borders = Borders::of_busiest_axis(self.tape, shape, body, allowed)?;
        let axis = borders.axis;
        let stretches = borders.even_stretches(shape[axis].max);
        let pieces: Vec<Piece> =
            stretches.windows(2).map(|ends| self.piece(shape, body, axis, ends[0]..ends[1])).collect();

        // Where most of the body is common to the pieces, as in a wide stencil, cutting would only copy it.
        let size: usize = pieces.iter().map(|piece| piece.size).sum();
        let work: f64 = pieces.iter().map(|piece| piece.size as f64 * piece.shape[axis].max as f64).sum();
        let work_uncut = cost::size(self.tape, &[body]) as f64 * shape[axis].max as f64;
        if size > budget || work > 0.75 * work_uncut {
            return None;
        }

        let index = self.tape.axis(axis, shape[axis]);
        let mut joined = None;
        for Piece { start, shape: own, body, size: own_size } in pieces {
            let share = (budget as f64 * own_size as f64 / size.max(1) as f64) as usize;
            let body = self.in_pieces(&own, body, FEW_BORDERS, share).unwrap_or(body);
            let value = self.tape.define(self.rule, &own, Def::Map(body));
            let mut subs = self.tape.axes(shape);
            subs[axis] = self.tape.offset(index, -start);
            let cell = self.tape.read(value, &subs);
            let start = self.tape.int(start);
            let has_begun = self.tape.compare(CompareOp::Le, start, index);
            joined = Some(joined.map_or(cell, |before| self.tape.select(has_begun, cell, before)));
        }
        joined
    }

    fn piece(&mut self, whole: &[Extent], body: Expr, axis: usize, stretch: std::ops::Range<i64>) -> Piece {
        let mut shape = Shape::from_slice(whole);
        shape[axis] = Extent::fixed(stretch.end - stretch.start);
        let index = self.tape.axis(axis, shape[axis]);
        let position = self.tape.offset(index, stretch.start);
        let body = self.tape.substitute_one(&[body], axis, position)[0];
        Piece { start: stretch.start, shape, body, size: cost::size(self.tape, &[body]) }
    }
}
