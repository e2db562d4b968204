//! Simplifications of float arithmetic and of conversions.

use crate::{BinaryOp, CompareOp, Expr, Node, Tape, Type, UnaryOp, deep, scalar};

impl Tape {
    pub(super) fn simplify_float_unary(&mut self, op: UnaryOp, a: Expr) -> Option<Expr> {
        let ty = self.ty(a);
        match (op, &self[a]) {
            (UnaryOp::Encode, &Node::Float(_, bits)) => Some(self.int(bits.cast_signed())),
            (_, &Node::Float(_, bits)) => Some(self.literal(ty, scalar::unary(op, ty, f64::from_bits(bits)))),
            (UnaryOp::Neg, &Node::Unary(UnaryOp::Neg, x)) | (UnaryOp::Encode, &Node::Unary(UnaryOp::Decode, x)) => {
                Some(x)
            }
            (UnaryOp::Abs, &Node::Unary(UnaryOp::Neg | UnaryOp::Abs, x)) => Some(self.unary(op, x)),
            (UnaryOp::Floor | UnaryOp::Ceil, _) if self.facts(a).whole => Some(a),
            _ => None,
        }
    }

    pub(super) fn simplify_float_binary(&mut self, op: BinaryOp, a: Expr, b: Expr) -> Option<Expr> {
        let ty = self.ty(a);
        let is = |x: Option<f64>, literal: f64| x.map(f64::to_bits) == Some(literal.to_bits());
        let negated = |expr: Expr| if let Node::Unary(UnaryOp::Neg, x) = self[expr] { Some(x) } else { None };
        let has_zero_added = |expr: Expr| match self[expr] {
            Node::Binary(BinaryOp::Add, x, y) => is(self.as_float(x), 0.0) || is(self.as_float(y), 0.0),
            _ => false,
        };
        let x = self.as_float(a);
        let y = self.as_float(b);
        let minus_a = negated(a);
        let minus_b = negated(b);
        if let (Some(x), Some(y)) = (x, y) {
            return Some(self.literal(ty, scalar::binary(op, ty, x, y)));
        }
        match op {
            // Adding +0 is no identity, since it turns -0 into +0. But once is enough.
            BinaryOp::Add if is(y, 0.0) && has_zero_added(a) => Some(a),
            BinaryOp::Add if is(x, 0.0) && has_zero_added(b) => Some(b),
            BinaryOp::Add if is(y, -0.0) => Some(a),
            BinaryOp::Add if is(x, -0.0) => Some(b),
            BinaryOp::Add if minus_b.is_some() => Some(self.binary(BinaryOp::Sub, a, minus_b?)),
            BinaryOp::Add if minus_a.is_some() => Some(self.binary(BinaryOp::Sub, b, minus_a?)),
            BinaryOp::Sub if is(y, 0.0) => Some(a),
            BinaryOp::Sub if minus_b.is_some() => Some(self.binary(BinaryOp::Add, a, minus_b?)),
            BinaryOp::Mul if is(y, 1.0) => Some(a),
            BinaryOp::Mul if is(x, 1.0) => Some(b),
            BinaryOp::Mul if is(y, -1.0) => Some(self.unary(UnaryOp::Neg, a)),
            BinaryOp::Mul if is(x, -1.0) => Some(self.unary(UnaryOp::Neg, b)),
            // Only a power of two has an exact reciprocal.
            BinaryOp::Div => {
                let reciprocal = scalar::round(ty, y?.recip());
                let exact = y?.is_normal() && y?.to_bits() << 12 == 0 && reciprocal * y? == 1.0;
                let reciprocal = exact.then(|| self.literal(ty, reciprocal))?;
                Some(self.binary(BinaryOp::Mul, a, reciprocal))
            }
            BinaryOp::Min | BinaryOp::Max if a == b => Some(a),
            _ => None,
        }
    }

    /// Exponents 0, 1, 2, -1 and 1/2 are correctly rounded; 3 and 4 are within 2 and 3 ULP.
    pub(super) fn expand_power(&mut self, x: Expr, exponent: f64) -> Option<Expr> {
        let ty = self.ty(x);
        Some(match exponent {
            0.0 => self.literal(ty, 1.0),
            1.0 => x,
            2.0 => self.binary(BinaryOp::Mul, x, x),
            3.0 | 4.0 => {
                let square = self.binary(BinaryOp::Mul, x, x);
                self.binary(BinaryOp::Mul, square, if exponent == 3.0 { x } else { square })
            }
            -1.0 => {
                let one = self.literal(ty, 1.0);
                self.binary(BinaryOp::Div, one, x)
            }
            0.5 => {
                // Unlike a square root, the power is +0 at -0 and +infinity at -infinity.
                let [zero, lowest, highest] = [0.0, f64::NEG_INFINITY, f64::INFINITY].map(|k| self.literal(ty, k));
                let root = self.unary(UnaryOp::Sqrt, x);
                let at_lowest = self.compare(CompareOp::Eq, x, lowest);
                let root = self.binary(BinaryOp::Add, root, zero);
                self.select(at_lowest, highest, root)
            }
            _ => return None,
        })
    }

    pub(super) fn simplify_fma(&mut self, a: Expr, b: Expr, c: Expr) -> Option<Expr> {
        let ty = self.ty(a);
        match (self.as_float(a), self.as_float(b), self.as_float(c)) {
            (Some(x), Some(y), Some(z)) => Some(self.literal(ty, scalar::fma(ty, x, y, z))),
            (Some(1.0), ..) => Some(self.binary(BinaryOp::Add, b, c)),
            (_, Some(1.0), _) => Some(self.binary(BinaryOp::Add, a, c)),
            _ => None,
        }
    }

    pub(super) fn simplify_convert(&mut self, ty: Type, a: Expr) -> Option<Expr> {
        let from = self.ty(a);
        match (ty, &self[a]) {
            _ if ty == from => Some(a),
            (Type::Bool, _) => {
                let zero = self.literal(from, 0.0);
                Some(self.compare(CompareOp::Ne, a, zero))
            }
            _ if from == Type::Bool => {
                let one = self.literal(ty, 1.0);
                let zero = self.literal(ty, 0.0);
                Some(self.select(a, one, zero))
            }
            (Type::Int, &Node::Float(_, bits)) => Some(self.int(scalar::to_int(f64::from_bits(bits)))),
            (Type::Int, _) if self.facts(a).whole => Some(self.integer_form(a)),
            (_, &Node::Float(_, bits)) => Some(self.literal(ty, f64::from_bits(bits))),
            (_, &Node::Int(x)) => Some(self.literal(ty, scalar::to_float(ty, x))),
            (Type::F32, &Node::Convert(Type::F64, inner)) if self.ty(inner) == Type::F32 => Some(inner),
            _ => None,
        }
    }

    /// The integer expression that equals a whole float.
    pub(super) fn integer_form(&mut self, whole: Expr) -> Expr {
        if let Some(&known) = self.integers.get(&whole) {
            return known;
        }
        let integer = deep(|| match self[whole].clone() {
            Node::Float(_, bits) => self.int(f64::from_bits(bits) as i64),
            Node::Convert(_, a) => self.convert(Type::Int, a),
            Node::Unary(op @ (UnaryOp::Floor | UnaryOp::Ceil), quotient) => {
                let (dividend, divisor) = self.as_quotient(quotient).expect("only a quotient is whole when floored");
                let dividend = self.integer_form(dividend);
                let dividend = self.offset(dividend, if op == UnaryOp::Ceil { divisor - 1 } else { 0 });
                let divisor = self.int(divisor);
                self.binary(BinaryOp::Div, dividend, divisor)
            }
            node => {
                let node = node.map(|a| if self.ty(a) == Type::Bool { a } else { self.integer_form(a) });
                self.make(node)
            }
        });
        self.integers.insert(whole, integer);
        integer
    }
}
