//! Integer arithmetic, kept as sums of multiples so that subscripts can be compared and bounded.

use crate::{BinaryOp, CompareOp, Expr, Node, Poly, Range, Tape, UnaryOp, scalar};
use smallvec::SmallVec;

/// The terms of a sum.
type Terms = SmallVec<[(Expr, i64); 4]>;

/// A longer sum stays whole inside another, so that building a sum term by term takes linear time.
const MAX_TERMS: usize = 16;

/// `a - b`, where nothing on the way can wrap.
struct Difference {
    terms: Terms,
    constant: i64,
    range: Range,
}

impl Tape {
    /// The sum of integer multiples and a constant.
    pub fn affine(&mut self, terms: &[(Expr, i64)], constant: i64) -> Expr {
        self.make(Node::Affine(terms.into(), constant))
    }

    /// `a + by`.
    pub fn offset(&mut self, a: Expr, by: i64) -> Expr {
        self.affine(&[(a, 1)], by)
    }

    /// The value of a polynomial in the sizes.
    pub fn poly(&mut self, poly: &Poly) -> Expr {
        let mut terms = Terms::new();
        for (factors, scale) in poly.terms() {
            let one = self.int(1);
            let product = factors.iter().fold(one, |product, &size| {
                let size = self.make(Node::Size(size));
                self.binary(BinaryOp::Mul, product, size)
            });
            terms.push((product, *scale));
        }
        self.affine(&terms, poly.constant())
    }

    /// Any integer expression as multiples and a constant.
    pub fn as_affine(&self, expr: Expr) -> (SmallVec<[(Expr, i64); 4]>, i64) {
        match self[expr] {
            Node::Int(x) => (Terms::new(), x),
            Node::Affine(ref terms, constant) if terms.len() <= MAX_TERMS => (Terms::from_slice(terms), constant),
            _ => (Terms::from_slice(&[(expr, 1)]), 0),
        }
    }

    /// Whether an integer is a sum of multiples of indices and a constant, with no wrap, clamp or read in it.
    pub fn is_linear_in_indices(&self, expr: Expr) -> bool {
        self.as_affine(expr).0.iter().all(|&(term, _)| matches!(self[term], Node::Index { .. }))
    }

    /// Multiplies out the sums among the parts, and leaves each term once, in order.
    fn collect(&self, parts: &[(Expr, i64)], mut constant: i64) -> (Terms, i64) {
        let mut terms = Terms::new();
        for &(part, scale) in parts {
            let (inner, offset) = self.as_affine(part);
            terms.extend(inner.iter().map(|&(term, by)| (term, by.wrapping_mul(scale))));
            constant = constant.wrapping_add(offset.wrapping_mul(scale));
        }
        terms.sort_unstable();
        terms.dedup_by(|next, kept| {
            let same = next.0 == kept.0;
            kept.1 = kept.1.wrapping_add(if same { next.1 } else { 0 });
            same
        });
        terms.retain(|&mut (_, scale)| scale != 0);
        (terms, constant)
    }

    pub(super) fn simplify_affine(&mut self, parts: &[(Expr, i64)], constant: i64) -> Expr {
        match self.collect(parts, constant) {
            (terms, constant) if terms.is_empty() => self.int(constant),
            (terms, 0) if terms.len() == 1 && terms[0].1 == 1 => terms[0].0,
            (terms, constant) => self.number(Node::Affine(terms[..].into(), constant)),
        }
    }

    fn difference(&self, a: Expr, b: Expr) -> Option<Difference> {
        let (terms, constant) = self.collect(&[(a, 1), (b, -1)], 0);
        let safe = |range: Range| range.within(1 << 61);
        let range = self.affine_range(&terms, constant, &[])?;
        (safe(self.range(a)) && safe(self.range(b)) && safe(range) && safe(Range::at(constant))).then_some(Difference {
            terms,
            constant,
            range,
        })
    }

    pub(super) fn simplify_int_unary(&mut self, op: UnaryOp, a: Expr) -> Option<Expr> {
        match (op, &self[a]) {
            (UnaryOp::Decode, &Node::Int(x)) => Some(self.float(f64::from_bits(x.cast_unsigned()))),
            (UnaryOp::Decode, &Node::Unary(UnaryOp::Encode, x)) => Some(x),
            (UnaryOp::Abs, _) if self.range(a).lo >= 0 => Some(a),
            (UnaryOp::Abs, _) if self.range(a).hi > 0 => None,
            (UnaryOp::Abs | UnaryOp::Neg, _) => Some(self.affine(&[(a, -1)], 0)),
            _ => None,
        }
    }

    pub(super) fn simplify_int_binary(&mut self, op: BinaryOp, a: Expr, b: Expr) -> Option<Expr> {
        match (op, self.as_int(a), self.as_int(b)) {
            (_, Some(x), Some(y)) => Some(self.int(scalar::binary_int(op, x, y))),
            (BinaryOp::Add, ..) => Some(self.affine(&[(a, 1), (b, 1)], 0)),
            (BinaryOp::Sub, ..) => Some(self.affine(&[(a, 1), (b, -1)], 0)),
            (BinaryOp::Mul, Some(scale), _) => Some(self.affine(&[(b, scale)], 0)),
            (BinaryOp::Mul, _, Some(scale)) => Some(self.affine(&[(a, scale)], 0)),
            (BinaryOp::Div, _, Some(1)) | (BinaryOp::Shl | BinaryOp::Shr, _, Some(0)) => Some(a),
            (BinaryOp::Mod, _, Some(period)) => {
                let Range { lo, hi } = self.range(a);
                let turns = lo.div_euclid(period);
                (turns == hi.div_euclid(period)).then(|| self.offset(a, turns.wrapping_mul(period).wrapping_neg()))
            }
            (BinaryOp::Min | BinaryOp::Max, ..) => {
                let [low, high] = [(a, b), (b, a)].into_iter().find(|&(x, y)| self.never_above(x, y))?.into();
                Some(if op == BinaryOp::Min { low } else { high })
            }
            _ => None,
        }
    }

    fn never_above(&self, a: Expr, b: Expr) -> bool {
        a == b || self.range(a).hi <= self.range(b).lo || self.difference(a, b).is_some_and(|gap| gap.range.hi <= 0)
    }

    /// Brings a comparison to `sum <= k`, `k <= sum`, `sum == k` or `sum != k`, where the sum has no constant and
    /// its first coefficient is positive.
    pub(super) fn simplify_int_compare(&mut self, op: CompareOp, a: Expr, b: Expr) -> Option<Expr> {
        let Difference { mut terms, constant, range } = self.difference(a, b)?;
        // Among integers `d < 0` is `d + 1 <= 0`.
        let slack = i64::from(op == CompareOp::Lt);
        let is_order = matches!(op, CompareOp::Lt | CompareOp::Le);
        if is_order && (range.hi + slack <= 0 || range.lo + slack > 0) {
            return Some(self.bool(range.hi + slack <= 0));
        }
        if !is_order && (range.lo > 0 || range.hi < 0 || range.lo == range.hi) {
            return Some(self.bool(scalar::compare(op, range.lo, 0)));
        }
        let sign = terms[0].1.signum();
        terms.iter_mut().for_each(|(_, scale)| *scale = scale.wrapping_mul(sign));
        let sum = self.affine(&terms, 0);
        let bound = self.int(-sign * (constant + slack));
        Some(self.number(match (is_order, sign > 0) {
            (true, true) => Node::Compare(CompareOp::Le, sum, bound),
            (true, false) => Node::Compare(CompareOp::Le, bound, sum),
            (false, _) => Node::Compare(op, sum, bound),
        }))
    }
}
