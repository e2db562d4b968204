//! Indices, reads and folds.

use crate::{CompareOp, Def, Expr, Extent, Fold, FoldOp, Node, Range, Subs, Tape, Type, Value, scalar};

impl Tape {
    /// The index at `level` that runs over a whole axis. Along an axis of length 1 it is the literal 0.
    pub fn axis(&mut self, level: usize, extent: Extent) -> Expr {
        self.make(Tape::axis_node(level, extent))
    }

    pub(crate) fn axis_node(level: usize, extent: Extent) -> Node {
        let range = Range { lo: 0, hi: (extent.max - 1).max(0) };
        Node::Index { level: level as u8, range, size: extent.size.map(|(size, _)| size) }
    }

    /// The indices of a statement with this shape.
    pub fn axes(&mut self, shape: &[Extent]) -> Subs {
        shape.iter().enumerate().map(|(level, &extent)| self.axis(level, extent)).collect()
    }

    /// The length of an axis.
    pub fn extent(&mut self, extent: Extent) -> Expr {
        self.poly(&extent.poly())
    }

    /// The index at `level` of a fold's loop from `start` up to `end`, which it does not reach.
    pub fn counter(&mut self, level: usize, start: Expr, end: Expr) -> Expr {
        self.make(self.counter_node(level, start, end))
    }

    pub(crate) fn counter_node(&self, level: usize, start: Expr, end: Expr) -> Node {
        let start = self.unguarded(start);
        let end = self.unguarded(end);
        let lo = self.range(start).lo;
        let range = Range { lo, hi: self.range(end).hi.saturating_sub(1).max(lo) };
        let size = match self.as_affine(end).0[..] {
            [(term, 1)] if let Node::Size(size) = self[term] => Some(size),
            _ => None,
        };
        Node::Index { level: level as u8, range, size }
    }

    /// The condition that a subscript lies on an axis.
    pub fn in_range(&mut self, sub: Expr, extent: Extent) -> Expr {
        let zero = self.int(0);
        let len = self.extent(extent);
        let low = self.compare(CompareOp::Le, zero, sub);
        let high = self.compare(CompareOp::Lt, sub, len);
        self.and(low, high)
    }

    /// The condition that an integer lies in a range.
    pub fn lies_in(&mut self, integer: Expr, range: Range) -> Expr {
        let from_start = self.offset(integer, -range.lo);
        self.in_range(from_start, Extent::fixed(range.hi - range.lo + 1))
    }

    /// The subscripts of the cell at a position of a fixed box, as literals.
    pub fn subscripts_at(&mut self, mut position: i64, shape: &[Extent]) -> Subs {
        let mut subs = Subs::new();
        for extent in shape {
            subs.push(self.int(position % extent.max));
            position /= extent.max;
        }
        subs
    }

    /// The condition that subscripts lie in a box.
    pub fn in_box(&mut self, subs: &[Expr], shape: &[Extent]) -> Expr {
        let always = self.bool(true);
        subs.iter().zip(shape).fold(always, |all, (&sub, &extent)| {
            let inside = self.in_range(sub, extent);
            self.and(all, inside)
        })
    }

    /// A cell of a value, or +0 outside it.
    pub fn read(&mut self, value: Value, subs: &[Expr]) -> Expr {
        self.make(Node::Read(value, subs.into()))
    }

    /// A reduction. Its indices come from [`Tape::counter`], at levels above all that are in scope.
    pub fn fold(&mut self, fold: Fold) -> Expr {
        self.make(Node::Fold(Box::new(fold)))
    }

    /// Where a fold starts.
    pub fn identity(&mut self, op: FoldOp, ty: Type) -> Expr {
        if ty == Type::Int { self.int(scalar::identity_int(op)) } else { self.literal(ty, scalar::identity(op)) }
    }

    /// `total` after it has taken in `term`.
    pub fn combine(&mut self, op: FoldOp, total: Expr, term: Expr) -> Expr {
        op.binary().map_or(term, |op| self.binary(op, total, term))
    }

    pub(super) fn simplify_read(&mut self, value: Value, subs: &[Expr]) -> Option<Expr> {
        let ty = self[value].ty;
        let shape = self[value].shape.clone();
        let misses =
            |(&sub, extent): (&Expr, &Extent)| self.range(sub).hi < 0 || self.range(sub).lo.max(0) >= extent.max;
        if subs.iter().zip(&shape).any(misses) {
            return Some(self.literal(ty, 0.0));
        }
        let position = subs.iter().zip(&shape).rev().try_fold(0i64, |position, (&sub, extent)| {
            position.checked_mul(extent.max)?.checked_add(self.as_int(sub)?)
        });
        match (&self[value].def, position) {
            (Def::Floats(_, data), Some(at)) => Some(self.literal(ty, data[at as usize])),
            (Def::Ints(data), Some(at)) => Some(self.int(data[at as usize])),
            (&Def::Map(body), _) if self.is_literal(body) && self[value].fault.is_none() => {
                let inside = self.in_box(subs, &shape);
                let zero = self.literal(ty, 0.0);
                Some(self.select(inside, body, zero))
            }
            _ => None,
        }
    }

    pub(super) fn simplify_fold(&mut self, fold: &Fold) -> Option<Expr> {
        let identity = self.identity(fold.op, self.ty(fold.term));
        let is_empty = |&(start, end): &(Expr, Expr)| start == end || self.range(end).hi <= self.range(start).lo;
        let is_idle = fold.term == identity;
        if is_idle || self.as_bool(fold.filter) == Some(false) || fold.bounds.iter().any(is_empty) {
            return Some(identity);
        }
        let length = |start: Expr, end: Expr| self.as_int(end)?.checked_sub(self.as_int(start)?);
        let is_single = |&(start, end): &(Expr, Expr)| length(start, end) == Some(1);
        let uses_loops = (self.facts(fold.term).levels | self.facts(fold.filter).levels) & fold.bound_levels() != 0;
        (fold.bounds.iter().all(is_single) && !uses_loops).then(|| {
            let total = self.combine(fold.op, identity, fold.term);
            self.select(fold.filter, total, identity)
        })
    }
}
