//! Writes out the parts of a statement that hide a short distance along a cut axis.
//!
//! A window sum becomes its terms. Three kinds of value are computed where they are read: index arithmetic, such as a
//! table of neighbours; one that lacks the axis, such as a slice at a boundary; and one whose cells do not repeat along
//! a periodic axis, such as a flux on `n + 1` faces.
//!
//! ```text
//! fold add(i1 in i0 - 1..i0 + 2: h[i1])       =>      0.0 + h[i0 - 1] + h[i0] + h[i0 + 1]
//! ```
//!
//! A window of more than 128 terms, or of varying length, stays a fold, which `demand` then refuses.

use crate::broadcast::AddedAxis;
use crate::domain::{Cuts, Domain, axis_along};
use crate::ties::Tie;
use esmc_tape::{Def, Expr, Extent, Fold, Node, Range, Rule, Tape, Type, Value, deep};
use rustc_hash::FxHashMap;

/// The most terms of a window sum.
const MAX_TERMS: i64 = 128;
/// The most cells of a window whose place is a literal. A wider fold is taken for one over the domain.
const MAX_FIXED_WIDTH: i64 = 17;

/// The rewriting of one statement.
pub struct Localiser<'a> {
    domain: &'a Domain,
    cuts: &'a Cuts,
    shape: &'a [Extent],
    /// For each axis, whether some of the cells that are needed lie across a periodic seam.
    wraps: &'a [bool],
    known: FxHashMap<Expr, Expr>,
    /// For a value that is read by what has been written out, the rule that reads it.
    pub origins: FxHashMap<Value, Rule>,
}

impl<'a> Localiser<'a> {
    pub fn new(domain: &'a Domain, cuts: &'a Cuts, shape: &'a [Extent], wraps: &'a [bool]) -> Self {
        Localiser { domain, cuts, shape, wraps, known: Default::default(), origins: Default::default() }
    }

    /// An expression with its indices replaced by `images`, and with all that hides a distance written out.
    ///
    /// The result has no fold below the level of twice the rank, so a level below the rank always means an axis.
    pub fn apply(&mut self, tape: &mut Tape, expr: Expr, images: Vec<Option<Expr>>) -> Expr {
        let lifted = tape.substitute_above(&[expr], images, 2 * self.cuts.len())[0];
        if let Some(&known) = self.known.get(&lifted) {
            return known;
        }
        let written_out = |tape: &mut Tape, _, node: &Node| match node {
            Node::Read(value, subs) => self.inlined(tape, *value, subs),
            Node::Fold(fold) if self.is_window(tape, fold) => {
                let identity = tape.identity(fold.op, tape.ty(fold.term));
                let mut room = MAX_TERMS;
                self.unrolled(tape, fold, &mut Vec::new(), identity, &mut room)
            }
            _ => None,
        };
        let local = deep(|| tape.rewrite_reads(&[lifted], written_out)[0]);
        *self.known.entry(lifted).or_insert(local)
    }

    /// What stands for a read, if the value that it reads hides a distance.
    fn inlined(&mut self, tape: &mut Tape, value: Value, subs: &[Expr]) -> Option<Expr> {
        let statement = tape[value].clone();
        let body = match (statement.def, statement.fault) {
            (Def::Map(body), None) => body,
            (Def::Map(_) | Def::Sweep { .. }, _) => return self.read_of_broadcast(tape, value, subs),
            _ => return None,
        };
        let facts = tape.facts(body);
        let is_coordinate = !facts.reads && (facts.whole || facts.ty == Type::Int);
        let mut directions = 0..self.domain.directions.len();
        if !is_coordinate && !directions.any(|direction| self.hides_distance(tape, value, subs, direction)) {
            return None;
        }
        for operand in tape.values_read(&[body]) {
            self.origins.insert(operand, statement.rule);
        }
        let cell = self.apply(tape, body, subs.iter().copied().map(Some).collect());
        let inside = tape.in_box(subs, &statement.shape);
        let zero = tape.literal(statement.ty, 0.0);
        Some(tape.select(inside, cell, zero))
    }

    /// Whether a value lacks the reader's axis in one direction, or is read across a seam where its cells do not
    /// repeat.
    fn hides_distance(&self, tape: &Tape, value: Value, subs: &[Expr], direction: usize) -> bool {
        let Some(own_axis) = axis_along(self.cuts, direction) else { return false };
        match self.domain.ties(value)[direction] {
            Tie::Free => false,
            Tie::Fixed => true,
            Tie::Along(axis) => {
                let along = &self.domain.directions[direction];
                let has_extra_face = along.cut.periodic && !along.repeats(tape[value].shape[axis]);
                has_extra_face && (self.wraps[own_axis] || !tape.is_linear_in_indices(subs[axis]))
            }
        }
    }

    /// A read of a value that lacks some of the reader's cut axes, from a broadcast that has them.
    fn read_of_broadcast(&self, tape: &mut Tape, value: Value, subs: &[Expr]) -> Option<Expr> {
        let ties = self.domain.ties(value);
        let mut added = Vec::new();
        let mut own_axes = Vec::new();
        for direction in (0..ties.len()).filter(|&direction| ties[direction] == Tie::Fixed) {
            if let Some(own_axis) = axis_along(self.cuts, direction) {
                added.push(AddedAxis { direction, extent: self.shape[own_axis] });
                own_axes.push(own_axis);
            }
        }
        if added.is_empty() {
            return None;
        }
        let broadcast = self.domain.broadcasts.borrow_mut().broadcast(tape, value, &ties, added);
        let mut cell = subs.to_vec();
        cell.extend(own_axes.into_iter().map(|axis| tape.axis(axis, self.shape[axis])));
        Some(tape.read(broadcast, &cell))
    }

    /// Whether a fold runs along a cut axis over cells that are near the statement's own.
    fn is_window(&self, tape: &Tape, fold: &Fold) -> bool {
        let operands: Vec<Expr> = fold.operands().collect();
        tape.postorder_where(&operands, |expr| tape.facts(expr).reads).into_iter().any(|expr| {
            let Node::Read(value, subs) = &tape[expr] else { return false };
            self.domain.ties(*value).iter().enumerate().any(|(direction, &tie)| {
                let (Tie::Along(axis), Some(own_axis)) = (tie, axis_along(self.cuts, direction)) else { return false };
                if tape.as_int(subs[axis]).is_some() {
                    chooses_region(tape, fold, own_axis)
                } else {
                    self.stays_near(tape, fold, subs[axis], own_axis)
                }
            })
        })
    }

    /// Whether a subscript moves with the loops of a fold, but not far from the statement's index along an axis.
    fn stays_near(&self, tape: &Tape, fold: &Fold, sub: Expr, own_axis: usize) -> bool {
        let follows =
            uses_level(tape, sub, own_axis) || fold.bounds.iter().any(|&(start, _)| uses_level(tape, start, own_axis));
        // In a box of one cell the statement's index is a literal, and only the few cells give the window away.
        let Range { lo, hi } = tape.range(sub);
        let is_short = hi.saturating_sub(lo) < MAX_FIXED_WIDTH.min(self.shape[own_axis].max / 2);
        let fold_follows = fold.operands().any(|operand| uses_level(tape, operand, own_axis));
        uses_loops(tape, sub, fold) && (fold_follows && follows || is_short)
    }

    /// `total` after the terms whose first loops stand at `point`, unless the loops vary in length or are too long.
    /// `room` is how many more terms there may be.
    fn unrolled(
        &mut self,
        tape: &mut Tape,
        fold: &Fold,
        point: &mut Vec<Expr>,
        total: Expr,
        room: &mut i64,
    ) -> Option<Expr> {
        let images: Vec<_> =
            std::iter::repeat_n(None, fold.level.into()).chain(point.iter().copied().map(Some)).collect();
        let Some(&(start, end)) = fold.bounds.get(point.len()) else {
            if *room == 0 {
                return None;
            }
            *room -= 1;
            let [filter, term] = [fold.filter, fold.term].map(|expr| self.apply(tape, expr, images.clone()));
            let next = tape.combine(fold.op, total, term);
            return Some(tape.select(filter, next, total));
        };
        let [start, end] = [start, end].map(|bound| self.apply(tape, bound, images.clone()));
        let length = tape.affine(&[(end, 1), (start, -1)], 0);
        (0..tape.as_int(length).filter(|&length| length <= MAX_TERMS)?).try_fold(total, |total, step| {
            point.push(tape.offset(start, step));
            let total = self.unrolled(tape, fold, point, total, room);
            point.pop();
            total
        })
    }
}

fn uses_level(tape: &Tape, expr: Expr, level: usize) -> bool {
    tape.facts(expr).levels >> level & 1 == 1
}

fn uses_loops(tape: &Tape, expr: Expr, fold: &Fold) -> bool {
    tape.facts(expr).levels & fold.bound_levels() != 0
}

/// A region at a boundary has literal subscripts, and the window shows in the condition that chooses it.
fn chooses_region(tape: &Tape, fold: &Fold, own_axis: usize) -> bool {
    let operands: Vec<Expr> = fold.operands().collect();
    let mixed =
        tape.postorder_where(&operands, |expr| uses_level(tape, expr, own_axis) && uses_loops(tape, expr, fold));
    mixed.into_iter().any(|expr| matches!(tape[expr], Node::Compare(_, a, _) if tape.ty(a) == Type::Int))
}
