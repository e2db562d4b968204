//! Writes out the parts of a statement that hide a short distance along a cut axis.
//!
//! A window sum becomes its terms. Three kinds of value are computed where they are read: index arithmetic, such as a
//! table of neighbours; one that lacks the axis, such as a slice at a boundary; and one whose cells do not repeat along
//! a periodic axis, such as a flux on `n + 1` faces.

use crate::domain::{Cuts, Domain, Tie};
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
                self.unrolled(tape, fold, &mut Vec::new(), identity, &mut { MAX_TERMS })
            }
            _ => None,
        };
        let local = deep(|| tape.rewrite_reads(&[lifted], written_out)[0]);
        *self.known.entry(lifted).or_insert(local)
    }

    fn axis_of(&self, direction: usize) -> Option<usize> {
        self.cuts.iter().position(|&cut| cut == Some(direction))
    }

    fn inlined(&mut self, tape: &mut Tape, value: Value, subs: &[Expr]) -> Option<Expr> {
        let statement = tape[value].clone();
        let body = match (statement.def, statement.fault) {
            (Def::Map(body), None) => body,
            (Def::Map(_) | Def::Sweep { .. }, _) => return self.stretched(tape, value, subs),
            _ => return None,
        };
        let hides = |(at, &tie): (usize, &Tie)| match (tie, self.axis_of(at), &self.domain.directions[at]) {
            (Tie::Fixed, Some(_), _) => true,
            (Tie::Along(axis), Some(own), direction)
                if direction.cut.periodic && !direction.repeats(statement.shape[axis]) =>
            {
                self.wraps[own]
                    || tape.as_affine(subs[axis]).0.iter().any(|&(x, _)| !matches!(tape[x], Node::Index { .. }))
            }
            _ => false,
        };
        let facts = tape.facts(body);
        let is_coordinate = !facts.reads && (facts.whole || facts.ty == Type::Int);
        if !is_coordinate && !self.domain.ties(value).iter().enumerate().any(hides) {
            return None;
        }
        tape.values_read(&[body]).into_iter().for_each(|operand| _ = self.origins.insert(operand, statement.rule));
        let cell = self.apply(tape, body, subs.iter().copied().map(Some).collect());
        let inside = tape.in_box(subs, &statement.shape);
        let zero = tape.literal(statement.ty, 0.0);
        Some(tape.select(inside, cell, zero))
    }

    /// A read of a value that lacks some of the reader's cut axes, from a copy that has them.
    fn stretched(&self, tape: &mut Tape, value: Value, subs: &[Expr]) -> Option<Expr> {
        let ties = self.domain.ties(value);
        let lacking = (0..ties.len()).filter(|&at| ties[at] == Tie::Fixed);
        let own_axes: Vec<(usize, usize)> = lacking.filter_map(|at| Some((at, self.axis_of(at)?))).collect();
        if own_axes.is_empty() {
            return None;
        }
        let added = own_axes.iter().map(|&(at, own)| (at, self.shape[own])).collect();
        let copy = self.domain.stretched.borrow_mut().stretch(tape, value, &ties, added);
        let mut cell = subs.to_vec();
        cell.extend(own_axes.iter().map(|&(_, own)| tape.axis(own, self.shape[own])));
        Some(tape.read(copy, &cell))
    }

    /// Whether a fold runs along a cut axis over cells that are near the statement's own.
    fn is_window(&self, tape: &Tape, fold: &Fold) -> bool {
        let operands: Vec<Expr> = fold.operands().collect();
        let levels = operands.iter().fold(0, |levels, &operand| levels | tape.facts(operand).levels);
        let moves = |expr: Expr, own: usize| tape.facts(expr).levels >> own & 1 == 1;
        let loops = |expr: Expr| tape.facts(expr).levels & fold.bound_levels() != 0;
        let is_near = |sub: Expr, own: usize| {
            let follows = moves(sub, own) || fold.bounds.iter().any(|&(start, _)| moves(start, own));
            // In a box of one cell the statement's index is a literal, and only the few cells give the window away.
            let Range { lo, hi } = tape.range(sub);
            let is_short = hi.saturating_sub(lo) < MAX_FIXED_WIDTH.min(self.shape[own].max / 2);
            loops(sub) && ((levels >> own & 1 == 1 && follows) || is_short)
        };
        // A region at a boundary has literal subscripts, and the window shows in the condition that chooses it.
        let chooses_region = |own: usize| {
            let is_test = |expr: Expr| matches!(tape[expr], Node::Compare(_, a, _) if tape.ty(a) == Type::Int);
            tape.postorder_where(&operands, |expr| moves(expr, own) && loops(expr)).into_iter().any(is_test)
        };
        tape.postorder_where(&operands, |expr| tape.facts(expr).reads).into_iter().any(|expr| {
            let Node::Read(value, subs) = &tape[expr] else { return false };
            self.domain.ties(*value).iter().enumerate().any(|(at, &tie)| match (tie, self.axis_of(at)) {
                (Tie::Along(axis), Some(own)) if tape.as_int(subs[axis]).is_some() => chooses_region(own),
                (Tie::Along(axis), Some(own)) => is_near(subs[axis], own),
                _ => false,
            })
        })
    }

    /// `total` after the terms whose first loops stand at `point`, unless the loops vary in length or are too long.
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
            *room = Some(*room - 1).filter(|&room| room >= 0)?;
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
