//! Works out the [`Facts`] of a new expression from those of its operands.

use crate::facts::Nan;
use crate::scalar::{self, INT_LIMIT};
use crate::{BinaryOp, Cadence, CompareOp, Expr, Facts, FoldOp, Node, Range, Tape, Type, UnaryOp, Value};

/// How many conditions deep the range of a select is refined.
const REFINE_DEPTH: usize = 4;

/// The range that a condition gives an integer within one arm of a select.
pub(super) struct Implied {
    atom: Expr,
    range: Range,
}

/// The furthest that a float of this type stays exact in sums, products and floored quotients of integers.
fn exact_limit(ty: Type) -> i64 {
    if ty == Type::F32 { 1 << 22 } else { 1 << 51 }
}

impl Tape {
    /// The bounds of an integer expression.
    pub fn range(&self, expr: Expr) -> Range {
        self.facts(expr).range.unwrap_or(Range::ALL)
    }

    pub(super) fn infer(&self, node: &Node) -> Facts {
        let ty = self.infer_type(node);
        let mut facts = Facts {
            ty,
            levels: 0,
            cadence: Cadence::Const,
            range: None,
            range_unless_nan: None,
            whole: false,
            reads: false,
            prior: false,
        };
        for operand in node.operands() {
            let known = self.facts(operand);
            facts.levels |= known.levels;
            facts.cadence = facts.cadence.max(known.cadence);
            facts.reads |= known.reads;
            facts.prior |= known.prior;
        }
        match node {
            Node::Index { level, .. } => facts.levels = 1 << level,
            Node::Fold(fold) => facts.levels &= !fold.bound_levels(),
            Node::Read(value, _) => {
                facts.reads = true;
                facts.cadence = facts.cadence.max(self[*value].cadence);
            }
            Node::Prior(..) => {
                facts.reads = true;
                facts.prior = true;
            }
            _ => {}
        }
        match ty {
            Type::Int => {
                facts.range = Some(self.int_range(node).unwrap_or(Range::ALL));
                facts.range_unless_nan = facts.range;
            }
            Type::Bool => {}
            Type::F64 | Type::F32 => {
                facts.range = self.float_range(node, ty, Nan::RuledOut);
                facts.range_unless_nan = facts.range.or_else(|| self.float_range(node, ty, Nan::Allowed));
                facts.whole = facts.range.is_some_and(|range| range.within(exact_limit(ty))) && self.is_whole(node);
            }
        }
        facts
    }

    fn infer_type(&self, node: &Node) -> Type {
        match *node {
            Node::Float(ty, _) | Node::Convert(ty, _) | Node::Prior(ty, _) => ty,
            Node::Int(_) | Node::Index { .. } | Node::Size(_) | Node::Affine(..) => Type::Int,
            Node::Unary(UnaryOp::Encode, _) => Type::Int,
            Node::Unary(UnaryOp::Decode, _) => Type::F64,
            Node::Bool(_) | Node::Compare(..) => Type::Bool,
            Node::Unary(_, a) | Node::Binary(_, a, _) | Node::Fma(a, ..) | Node::Select(_, a, _) => self.ty(a),
            Node::Guarded { value, .. } => self.ty(value),
            Node::Read(value, _) => self[value].ty,
            Node::Fold(ref fold) => self.ty(fold.term),
        }
    }

    /// The range of a cell of an array, or of the 0 that is read outside it.
    fn read_range(&self, value: Value, subs: &[Expr], nan: Nan) -> Option<Range> {
        let statement = &self[value];
        let inside = subs
            .iter()
            .zip(&statement.shape)
            .all(|(&sub, extent)| extent.size.is_none() && Range { lo: 0, hi: extent.max - 1 }.covers(self.range(sub)));
        let range = if nan == Nan::Allowed { statement.range_unless_nan } else { statement.range };
        range.map(|range| if inside { range } else { range.hull(Range::at(0)) })
    }

    fn int_range(&self, node: &Node) -> Option<Range> {
        match *node {
            Node::Int(x) => Some(Range::at(x)),
            Node::Index { range, .. } => Some(range),
            Node::Size(size) => Some(Range { lo: 0, hi: self.interface.sizes[size.index()].max }),
            Node::Affine(ref terms, constant) => self.affine_range(terms, constant, &[]),
            Node::Unary(UnaryOp::Abs, a) => Some(self.range(a).neg()?.max(self.range(a)).max(Range::at(0))),
            Node::Binary(op, a, b) => binary_range(op, self.range(a), self.range(b)),
            Node::Select(condition, a, b) => Some(self.select_range(condition, a, b, &mut Vec::new(), REFINE_DEPTH)),
            Node::Convert(_, a) => {
                let limit = Range { lo: -INT_LIMIT, hi: INT_LIMIT };
                // A NaN becomes 0.
                let facts = self.facts(a);
                let range = facts.range.unwrap_or(facts.range_unless_nan.unwrap_or(Range::ALL).hull(Range::at(0)));
                Some(range.max(Range::at(limit.lo)).min(Range::at(limit.hi)))
            }
            Node::Read(value, ref subs) => self.read_range(value, subs, Nan::RuledOut),
            Node::Fold(ref fold) if fold.op != FoldOp::Add && fold.op != FoldOp::Mul => {
                Some(self.range(fold.term).hull(Range::at(scalar::identity_int(fold.op))))
            }
            _ => None,
        }
    }

    /// The range of a sum, unless it can wrap. `given` narrows some of its terms.
    pub(super) fn affine_range(&self, terms: &[(Expr, i64)], constant: i64, given: &[Implied]) -> Option<Range> {
        let mut total = Range::at(constant);
        for &(term, scale) in terms {
            let narrowed = given.iter().rev().find(|narrowed| narrowed.atom == term);
            total = total.add(narrowed.map_or(self.range(term), |narrowed| narrowed.range).mul(Range::at(scale))?)?;
        }
        // An index along an axis of run-time length stays as far below that length as it does at the maximum.
        if let [first, second] = *terms {
            for ((index, scale), (length, other)) in [(first, second), (second, first)] {
                if let (&Node::Index { range, size: Some(size), .. }, &Node::Size(of)) = (&self[index], &self[length])
                    && size == of
                    && scale.checked_neg() == Some(other)
                {
                    let below = range.add(Range::at(-self.interface.sizes[size.index()].max))?;
                    return below.mul(Range::at(scale))?.add(Range::at(constant));
                }
            }
        }
        Some(total)
    }

    /// The hull of both arms, each under what the condition says: `select(i < 1, i + 9, i - 1)` stays in `0..=9`.
    fn select_range(&self, condition: Expr, a: Expr, b: Expr, given: &mut Vec<Implied>, depth: usize) -> Range {
        let [a, b] = [(a, true), (b, false)].map(|(arm, holds)| {
            let known = given.len();
            given.extend(self.implied(condition, holds, given));
            let range = match self[arm] {
                Node::Select(inner, x, y) if depth > 0 => self.select_range(inner, x, y, given, depth - 1),
                Node::Affine(ref terms, constant) => self.affine_range(terms, constant, given).unwrap_or(Range::ALL),
                _ => self.affine_range(&[(arm, 1)], 0, given).unwrap_or(Range::ALL),
            };
            given.truncate(known);
            range
        });
        a.hull(b)
    }

    /// The narrower range of the one integer that a condition compares with a literal.
    fn implied(&self, condition: Expr, holds: bool, given: &[Implied]) -> Option<Implied> {
        let Node::Compare(op, a, b) = self[condition] else { return None };
        let (atom, bound) = match (op, self.as_int(a), self.as_int(b), holds) {
            (CompareOp::Le, None, Some(k), true) => (a, Range { lo: i64::MIN, hi: k }),
            (CompareOp::Le, None, Some(k), false) => (a, Range { lo: k.checked_add(1)?, hi: i64::MAX }),
            (CompareOp::Le, Some(k), None, true) => (b, Range { lo: k, hi: i64::MAX }),
            (CompareOp::Le, Some(k), None, false) => (b, Range { lo: i64::MIN, hi: k.checked_sub(1)? }),
            (CompareOp::Eq, None, Some(k), true) | (CompareOp::Ne, None, Some(k), false) => (a, Range::at(k)),
            _ => return None,
        };
        let known = self.affine_range(&[(atom, 1)], 0, given)?;
        let range = Range { lo: known.lo.max(bound.lo), hi: known.hi.min(bound.hi) };
        (range.lo <= range.hi).then_some(Implied { atom, range })
    }

    /// Rounding is monotonic and small integers are exact, so integer bounds on the operands bound the result.
    fn float_range(&self, node: &Node, ty: Type, nan: Nan) -> Option<Range> {
        let of = |expr: Expr| self.facts(expr).bounds(nan);
        let small = |range: Option<Range>| range.filter(|range| range.within(exact_limit(ty)));
        match *node {
            Node::Float(_, bits) => Range::around(f64::from_bits(bits)),
            Node::Convert(_, a) => of(a).map(|range| small(Some(range)).unwrap_or(Range::ALL)),
            Node::Unary(UnaryOp::Floor | UnaryOp::Ceil, a) => of(a),
            Node::Unary(UnaryOp::Sign, _) => Some(Range { lo: -1, hi: 1 }),
            Node::Unary(UnaryOp::Sin | UnaryOp::Cos, a) => small(of(a)).map(|_| Range { lo: -1, hi: 1 }),
            Node::Unary(UnaryOp::Neg, a) => small(of(a))?.neg(),
            Node::Unary(UnaryOp::Abs, a) => small(of(a)).and_then(|r| Some(r.neg()?.max(r).max(Range::at(0)))),
            Node::Binary(op @ (BinaryOp::Min | BinaryOp::Max), a, b) => {
                let unknown = (nan == Nan::Allowed).then_some(Range::ALL);
                binary_range(op, of(a).or(unknown)?, of(b).or(unknown)?)
            }
            Node::Binary(BinaryOp::Add, a, b) => small(small(of(a))?.add(small(of(b))?)),
            Node::Binary(BinaryOp::Sub, a, b) => small(small(of(a))?.add(small(of(b))?.neg()?)),
            Node::Binary(BinaryOp::Mul, a, b) => small(small(of(a))?.mul(small(of(b))?)),
            Node::Binary(BinaryOp::Div, a, b) if of(b)?.lo >= 1 => Some(small(of(a))?.hull(Range::at(0))),
            Node::Select(_, a, b) => Some(of(a)?.hull(of(b)?)),
            Node::Read(value, ref subs) => self.read_range(value, subs, nan),
            _ => None,
        }
    }

    /// Whether a float operation gives a whole number, provided that its result is small enough to be exact.
    fn is_whole(&self, node: &Node) -> bool {
        let whole = |expr: Expr| self.facts(expr).whole;
        match *node {
            Node::Float(_, bits) => f64::from_bits(bits).fract() == 0.0,
            Node::Convert(_, a) => self.ty(a) == Type::Int || whole(a),
            Node::Unary(UnaryOp::Neg | UnaryOp::Abs, a) => whole(a),
            Node::Unary(UnaryOp::Floor | UnaryOp::Ceil, a) => self.as_quotient(a).is_some(),
            Node::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Min | BinaryOp::Max, a, b)
            | Node::Select(_, a, b) => whole(a) && whole(b),
            _ => false,
        }
    }

    /// A whole float and the positive whole literal that it is divided by.
    pub(super) fn as_quotient(&self, expr: Expr) -> Option<(Expr, i64)> {
        let (dividend, divisor) = match self[expr] {
            Node::Binary(BinaryOp::Div, a, b) => (a, self.as_float(b)?),
            // Division by a power of two has become a product.
            Node::Binary(BinaryOp::Mul, a, b) => {
                let (a, scale) = self.as_float(b).map(|scale| (a, scale)).or_else(|| Some((b, self.as_float(a)?)))?;
                (scale.to_bits() << 12 == 0).then(|| (a, scale.recip()))?
            }
            _ => return None,
        };
        let fits = (1.0..=exact_limit(self.ty(expr)) as f64).contains(&divisor) && divisor.fract() == 0.0;
        (fits && self.facts(dividend).whole).then_some((dividend, divisor as i64))
    }
}

fn binary_range(op: BinaryOp, a: Range, b: Range) -> Option<Range> {
    match op {
        BinaryOp::Mul => a.mul(b),
        BinaryOp::Div => Some(Range { lo: a.lo.div_euclid(b.lo), hi: a.hi.div_euclid(b.lo) }),
        BinaryOp::Mod => Some(Range { lo: 0, hi: b.hi - 1 }),
        BinaryOp::Min => Some(a.min(b)),
        BinaryOp::Max => Some(a.max(b)),
        BinaryOp::And => [a, b].iter().filter(|side| side.lo >= 0).map(|side| Range { lo: 0, hi: side.hi }).next(),
        _ => None,
    }
}
