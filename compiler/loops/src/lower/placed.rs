//! Splits a row whose conditions depend on where a tile lies.
//!
//! In a tile, an edge or a seam is a comparison of `index + origin` with a literal, where the origin is a size. Over
//! the longest stretch of the domain all of them are decided. The cells of a row that lie there get a loop without
//! them, and only the rest pay for masks.

use super::Lowering;
use super::emit::Span;
use super::lengths::Next;
use crate::fuse::Write;
use crate::ir::{Binary, Compare, Inst, Reg};
use esmc_tape::{CompareOp, Expr, Node, Range, Size, Tape, scalar};
use rustc_hash::FxHashMap;

/// How many times decided conditions may reveal further conditions.
const ROUNDS: usize = 4;
/// Further than any index reaches.
const FAR: i64 = 1 << 40;

/// The stretch of one axis on which its conditions are decided.
struct Interior {
    axis: usize,
    origin: Size,
    /// The values of `index + origin`.
    range: Range,
}

/// A comparison of `index + origin` with a literal.
struct Edge {
    expr: Expr,
    origin: Size,
    op: CompareOp,
    bound: i64,
    /// Whether the literal is on the left.
    is_left: bool,
}

impl Edge {
    /// An expression as such a comparison of the index of an axis.
    fn of(tape: &Tape, expr: Expr, axis: usize) -> Option<Edge> {
        let Node::Compare(op, left, right) = tape[expr] else { return None };
        let is_left = tape.as_int(right).is_none();
        let [sum, bound] = if is_left { [right, left] } else { [left, right] };
        let bound = tape.as_int(bound).filter(|bound| bound.unsigned_abs() < FAR as u64)?;
        let Node::Affine(ref terms, 0) = tape[sum] else { return None };
        let [(first, 1), (second, 1)] = terms[..] else { return None };
        match (&tape[first], &tape[second]) {
            (&Node::Index { level, .. }, &Node::Size(origin)) | (&Node::Size(origin), &Node::Index { level, .. }) => {
                (usize::from(level) == axis).then_some(Edge { expr, origin, op, bound, is_left })
            }
            _ => None,
        }
    }

    /// The values of `index + origin` at which its outcome differs from that at the value before.
    fn cuts(&self) -> Vec<i64> {
        match self.op {
            CompareOp::Le if self.is_left => vec![self.bound],
            CompareOp::Le => vec![self.bound + 1],
            _ => vec![self.bound, self.bound + 1],
        }
    }

    fn holds_at(&self, position: i64) -> bool {
        if self.is_left {
            scalar::compare(self.op, self.bound, position)
        } else {
            scalar::compare(self.op, position, self.bound)
        }
    }
}

impl Interior {
    /// Decides the conditions of one axis in `bodies`, if it has any.
    fn of(tape: &mut Tape, bodies: &mut [Expr], axis: usize) -> Option<Interior> {
        let mut found: Option<Interior> = None;
        for _ in 0..ROUNDS {
            let order = tape.postorder_where(bodies, |expr| tape.facts(expr).levels >> axis & 1 == 1);
            let mut edges: Vec<Edge> = order.iter().filter_map(|&expr| Edge::of(tape, expr, axis)).collect();
            let Some(&Edge { origin, .. }) = edges.first() else { break };
            let interior = found.get_or_insert(Interior { axis, origin, range: Range { lo: -FAR, hi: FAR } });
            edges.retain(|edge| edge.origin == interior.origin);
            interior.narrow(tape, edges.iter().flat_map(Edge::cuts));
            interior.decide(tape, &edges, &order, bodies);
        }
        found
    }

    /// Its first index in the tile, and the one after its last.
    fn bounds(&self, tape: &mut Tape) -> [Expr; 2] {
        let origin = tape.make(Node::Size(self.origin));
        [self.range.lo, self.range.hi + 1].map(|bound| tape.affine(&[(origin, -1)], bound))
    }

    /// Puts its outcome in the place of each edge. `order` has the expressions that may change, operands first.
    fn decide(&self, tape: &mut Tape, edges: &[Edge], order: &[Expr], bodies: &mut [Expr]) {
        let mut images: FxHashMap<Expr, Expr> =
            edges.iter().map(|edge| (edge.expr, tape.bool(edge.holds_at(self.range.lo)))).collect();
        for &expr in order {
            let node = tape[expr].map(|operand| images.get(&operand).copied().unwrap_or(operand));
            images.entry(expr).or_insert_with(|| tape.make(node));
        }
        for body in bodies {
            *body = images.get(body).copied().unwrap_or(*body);
        }
    }

    /// Keeps the stretch between two `cuts` that holds the most of the domain. A cut is the first value of a stretch.
    fn narrow(&mut self, tape: &Tape, cuts: impl Iterator<Item = i64>) {
        let Range { lo, hi } = self.range;
        let len = tape.interface.sizes[self.origin.index()].max;
        let mut cuts: Vec<i64> = cuts.filter(|&cut| lo < cut && cut <= hi).chain([lo, hi + 1]).collect();
        cuts.sort_unstable();
        cuts.dedup();
        let longest = cuts.windows(2).max_by_key(|pair| pair[1].min(len) - pair[0].max(0));
        self.range = longest.map_or(self.range, |pair| Range { lo: pair[0], hi: pair[1] - 1 });
    }
}

impl Lowering<'_> {
    /// The vectors of a row of run-time length. `last` is the start of its last vector, and `span` is empty if it has
    /// room for none.
    pub(super) fn placed_row(&mut self, writes: &[Write], axis: usize, span: Span, last: Reg) {
        let shape = &self.job.member.stage.shape;
        if !self.is_light(writes) {
            return self.split_row(writes, 0..shape.len(), axis, span, last);
        }
        // A light row must not pay for finding its interior. With the other axes decided, that is the same in every row.
        let (inner, across) = self.decided(writes, (0..shape.len()).filter(|&other| other != axis));
        if across.is_empty() {
            return self.split_row(writes, axis..axis + 1, axis, span, last);
        }
        let is_inside = self.row_is_inside(&across);
        self.unless_at_edge(is_inside, writes, axis, span, &|this| {
            this.split_row(&inner, axis..axis + 1, axis, span, last);
        });
    }

    /// A whole row of so many vectors, written out if only its first and its last can meet an edge. As in a row of fixed
    /// length, the last moves back to end with the row, and the stores come after all loads.
    pub(super) fn written_out_row(&mut self, writes: &[Write], axis: usize, vectors: i64, span: Span) {
        let lanes = self.job.lanes;
        let width = lanes as i64;
        let rank = self.job.member.stage.shape.len();
        let (at_ends, across) = self.decided(writes, (0..rank).filter(|&other| other != axis));
        let (between, along) = self.decided(&at_ends, axis..axis + 1);
        let mut is_clear = self.row_is_inside(&across);
        if let Some(along) = along.first().filter(|_| vectors > 2) {
            let [lo, hi] = along.bounds(self.tape);
            let [from, to] = [width, (vectors - 1) * width].map(|position| self.tape.int(position));
            let [low, high] = [(lo, from), (to, hi)].map(|(less, more)| self.tape.compare(CompareOp::Le, less, more));
            let is_covered = self.tape.and(low, high);
            let is_covered = self.value(is_covered).reg();
            is_clear = self.out.binary(Binary::And, is_clear, is_covered);
        }

        self.unless_at_edge(is_clear, writes, axis, span, &|this| {
            this.out.hold_stores();
            for vector in 0..vectors - 1 {
                let first = this.out.int(vector * width);
                this.next_vector = Some(if vector + 2 < vectors { Next::Adjacent } else { Next::Unknown });
                this.vector_at(if vector == 0 { &at_ends } else { &between }, axis, lanes, first);
            }
            let last = this.out.with(Binary::Sub, span.end, width);
            this.vector_at(&at_ends, axis, lanes, last);
            this.next_vector = None;
            this.out.release_stores();
        });
    }

    /// A branch between the code that `clear` writes, and a loop that tests every condition in every cell.
    fn unless_at_edge(&mut self, is_clear: Reg, writes: &[Write], axis: usize, span: Span, clear: &dyn Fn(&mut Self)) {
        let parent = self.out.innermost();
        let arms = [true, false].map(|holds| {
            let opened = self.out.open(parent);
            let floor = std::mem::replace(&mut self.load_floor, opened.block);
            if holds {
                clear(self)
            } else {
                self.vectors_between(writes, axis, span)
            }
            self.load_floor = floor;
            self.out.close(opened)
        });
        self.out.push(parent, Inst::If { condition: is_clear, arms, results: Vec::new() });
    }

    /// Whether some condition of a stage depends on where a tile lies.
    pub(super) fn has_edges(&mut self, writes: &[Write]) -> bool {
        !self.decided(writes, 0..self.job.member.stage.shape.len()).1.is_empty()
    }

    /// The stores within the interiors of some axes, and those interiors.
    fn decided(&mut self, writes: &[Write], axes: impl Iterator<Item = usize>) -> (Vec<Write>, Vec<Interior>) {
        let mut bodies: Vec<Expr> = writes.iter().map(|write| write.body).collect();
        let interiors = axes.filter_map(|axis| Interior::of(self.tape, &mut bodies, axis)).collect();
        (writes.iter().zip(bodies).map(|(write, body)| Write { body, ..write.clone() }).collect(), interiors)
    }

    /// A row as two loops: one for the cells within the interiors of some axes, and one for the rest.
    fn split_row(&mut self, writes: &[Write], axes: std::ops::Range<usize>, axis: usize, span: Span, last: Reg) {
        let lanes = self.job.lanes;
        let Span { start, end } = span;
        let (inner, interiors) = self.decided(writes, axes);
        if interiors.is_empty() {
            return self.vectors_between(writes, axis, span);
        }
        let Span { start: from, end: to } = self.interior_of_row(interiors, axis, span);
        // One loop takes the cells on both sides, and jumps over the interior.
        let before = self.out.binary(Binary::Sub, from, start);
        let before = self.out.with(Binary::Add, before, lanes as i64 - 1);
        let before = self.out.with(Binary::And, before, -(lanes as i64));
        let seam = self.out.binary(Binary::Add, start, before);
        let jump = self.out.binary(Binary::Sub, to, seam);
        let steps = self.out.binary(Binary::Sub, end, jump);
        self.vector_loop(writes, axis, lanes, Span { start, end: steps }, |this, step| {
            let is_before = this.out.compare(Compare::Lt, step, seam);
            let after = this.out.binary(Binary::Add, step, jump);
            let first = this.out.select(is_before, step, after);
            this.out.min(first, last)
        });
        self.vectors_between(&inner, axis, Span { start: from, end: to });
    }

    /// The vectors of a span that is empty or has room for one. The first and the last move back inside it.
    fn vectors_between(&mut self, writes: &[Write], axis: usize, Span { start, end }: Span) {
        let lanes = self.job.lanes;
        let array = self.array_to_align_with(writes);
        let early = array.map(|array| self.aligned_start(array, &writes[0].subs, Span { start, end }));
        let last = self.out.with(Binary::Sub, end, lanes as i64);
        self.vector_loop(writes, axis, lanes, Span { start: early.unwrap_or(start), end }, |this, step| {
            let first = early.map_or(step, |_| this.out.max(step, start));
            this.out.min(first, last)
        });
    }

    /// The cells of the present row that lie in every interior; none, at its end, if they do not fill a vector.
    fn interior_of_row(&mut self, mut across: Vec<Interior>, axis: usize, Span { start, end }: Span) -> Span {
        let mut from = start;
        let mut to = end;
        if let Some(along) = across.extract_if(.., |interior| interior.axis == axis).next() {
            let [lo, hi] = along.bounds(self.tape).map(|bound| self.value(bound).reg());
            from = self.out.max(from, lo);
            to = self.out.min(to, hi);
        }
        if !across.is_empty() {
            let inside = self.row_is_inside(&across);
            to = self.out.select(inside, to, start);
        }
        let last = self.out.with(Binary::Sub, to, self.job.lanes as i64);
        let has_room = self.out.compare(Compare::Le, from, last);
        Span { start: self.out.select(has_room, from, end), end: self.out.select(has_room, to, end) }
    }

    /// Whether the present row lies in the interiors of some other axes.
    fn row_is_inside(&mut self, across: &[Interior]) -> Reg {
        let mut all = self.tape.bool(true);
        // The outermost axis comes first, so that its part is tested outside the other loops.
        for interior in across.iter().rev() {
            let [lo, hi] = interior.bounds(self.tape);
            let index = self.tape.axis(interior.axis, self.job.member.stage.shape[interior.axis]);
            let low = self.tape.compare(CompareOp::Le, lo, index);
            let high = self.tape.compare(CompareOp::Lt, index, hi);
            let inside = self.tape.and(low, high);
            all = self.tape.and(all, inside);
        }
        self.value(all).reg()
    }
}
