//! Making expressions and statements. Everything goes through [`Tape::make`], which numbers and simplifies.
//!
//! A simplification never changes a bit of a result, NaN payloads aside. A power with a small literal exponent is
//! rewritten by [`Tape::binary`] alone, so an exponent that becomes a literal in a later pass keeps its bits.
//!
//! Operand types must agree with the operation. That is the caller's duty, and the verifier checks it.

mod array;
mod define;
mod fault;
mod float;
mod infer;
mod int;
mod logic;

pub use fault::NO_CAUSE;

use crate::numbering::Digest;
use crate::{BinaryOp, CompareOp, Expr, Node, Tape, Type, UnaryOp, scalar};
use fault::Split;

impl Tape {
    /// The simplest expression that equals `node`.
    pub fn make(&mut self, node: Node) -> Expr {
        if let Some(guarded) = self.lift_guards(&node) {
            return guarded;
        }
        let simpler = match node {
            Node::Affine(ref terms, constant) => Some(self.simplify_affine(terms, constant)),
            Node::Unary(op, a) => match self.ty(a) {
                Type::Bool => self.simplify_not(a),
                Type::Int => self.simplify_int_unary(op, a),
                Type::F64 | Type::F32 => self.simplify_float_unary(op, a),
            },
            Node::Binary(op, a, b) => match self.ty(a) {
                Type::Bool => self.simplify_connective(op, a, b),
                Type::Int => self.simplify_int_binary(op, a, b),
                Type::F64 | Type::F32 => self.simplify_float_binary(op, a, b),
            },
            Node::Fma(a, b, c) => self.simplify_fma(a, b, c),
            Node::Compare(op, a, b) => self.simplify_compare(op, a, b),
            Node::Select(condition, a, b) => self.simplify_select(condition, a, b),
            Node::Convert(ty, a) => self.simplify_convert(ty, a),
            Node::Read(value, ref subs) => self.simplify_read(value, subs),
            Node::Fold(ref fold) => self.simplify_fold(fold),
            _ => None,
        };
        simpler.unwrap_or_else(|| self.number(node))
    }

    /// The one expression with this node, or with its operands exchanged where that means the same.
    fn number(&mut self, node: Node) -> Expr {
        let digest = Digest::of(&node);
        if let Some(known) = self.numbering.find(digest, &node, &self.nodes) {
            return known;
        }
        let facts = self.infer(&node);
        // An integer that can take only one value is that literal.
        if let Some(range) = facts.range
            && facts.ty == Type::Int
            && range.lo == range.hi
            && !matches!(node, Node::Int(_))
        {
            return self.int(range.lo);
        }
        let expr = Expr::new(self.nodes.len());
        self.nodes.push((node, facts));
        self.numbering.insert(digest, expr);
        expr
    }

    /// A literal of any numeric type, rounded to it.
    pub fn literal(&mut self, ty: Type, x: f64) -> Expr {
        match ty {
            Type::Int => self.int(x as i64),
            Type::Bool => self.bool(x != 0.0),
            Type::F64 | Type::F32 => self.number(Node::Float(ty, scalar::round(ty, x).to_bits())),
        }
    }

    /// A binary64 literal.
    pub fn float(&mut self, x: f64) -> Expr {
        self.literal(Type::F64, x)
    }

    /// An integer literal.
    pub fn int(&mut self, x: i64) -> Expr {
        self.number(Node::Int(x))
    }

    /// A literal condition.
    pub fn bool(&mut self, x: bool) -> Expr {
        self.number(Node::Bool(x))
    }

    /// `op(a)`.
    pub fn unary(&mut self, op: UnaryOp, a: Expr) -> Expr {
        self.make(Node::Unary(op, a))
    }

    /// `op(a, b)`. A power with a small literal exponent becomes products, a quotient or a root.
    pub fn binary(&mut self, op: BinaryOp, a: Expr, b: Expr) -> Expr {
        if op == BinaryOp::Pow
            && let Some(exponent) = self.as_float(b)
            && let Split { cause, value: base } = self.split_guard(a)
            && let Some(value) = self.expand_power(base, exponent)
        {
            return self.make(Node::Guarded { cause, value });
        }
        self.make(Node::Binary(op, a, b))
    }

    /// `a op b`, as a condition.
    pub fn compare(&mut self, op: CompareOp, a: Expr, b: Expr) -> Expr {
        self.make(Node::Compare(op, a, b))
    }

    /// `a` where the condition holds, else `b`. A fault of the other arm is none.
    pub fn select(&mut self, condition: Expr, a: Expr, b: Expr) -> Expr {
        self.make(Node::Select(condition, a, b))
    }

    /// `a` in another type. A condition becomes 1 or 0, and a number becomes the condition that it is not 0.
    ///
    /// Float arithmetic on indices and whole literals becomes integer arithmetic when it is converted to an integer
    /// or compared, so a frontend may write subscripts in floats.
    pub fn convert(&mut self, ty: Type, a: Expr) -> Expr {
        self.make(Node::Convert(ty, a))
    }

    /// The value of a float literal.
    pub fn as_float(&self, expr: Expr) -> Option<f64> {
        if let Node::Float(_, bits) = self[expr] { Some(f64::from_bits(bits)) } else { None }
    }

    /// The value of an integer literal.
    pub fn as_int(&self, expr: Expr) -> Option<i64> {
        if let Node::Int(x) = self[expr] { Some(x) } else { None }
    }

    /// The value of a literal condition.
    pub fn as_bool(&self, expr: Expr) -> Option<bool> {
        if let Node::Bool(x) = self[expr] { Some(x) } else { None }
    }

    /// Whether the expression is a literal of any type.
    pub fn is_literal(&self, expr: Expr) -> bool {
        matches!(self[expr], Node::Float(..) | Node::Int(_) | Node::Bool(_))
    }
}
