//! Short names for the expressions that derivatives are made of.

use esmc_tape::{BinaryOp, CompareOp, Expr, Node, Tape, UnaryOp};
use rustc_hash::FxHashSet;

/// The most operations that are repeated rather than stored.
const CHEAP: usize = 2;

/// Shorthands for arithmetic and conditions on a tape.
pub trait Algebra {
    /// `a + b`.
    fn add(&mut self, a: Expr, b: Expr) -> Expr;
    /// `a - b`.
    fn sub(&mut self, a: Expr, b: Expr) -> Expr;
    /// `a * b`.
    fn mul(&mut self, a: Expr, b: Expr) -> Expr;
    /// `a / b`.
    fn div(&mut self, a: Expr, b: Expr) -> Expr;
    /// `-a`.
    fn neg(&mut self, a: Expr) -> Expr;
    /// The opposite condition.
    fn not(&mut self, a: Expr) -> Expr;
    /// Either condition holds.
    fn or(&mut self, a: Expr, b: Expr) -> Expr;
    /// A literal of the type of `like`.
    fn like(&mut self, like: Expr, x: f64) -> Expr;
    /// `a op x`.
    fn test(&mut self, a: Expr, op: CompareOp, x: f64) -> Expr;
    /// `a` where the condition holds, else zero.
    fn mask(&mut self, condition: Expr, a: Expr) -> Expr;
    /// The condition that `start <= a < end`.
    fn between(&mut self, a: Expr, start: Expr, end: Expr) -> Expr;
    /// Every condition holds.
    fn all(&mut self, conditions: &[Expr]) -> Expr;
    /// The terms added from the left, if there are any.
    fn sum(&mut self, terms: &[Expr]) -> Option<Expr>;
    /// The operands of a tree of `and`.
    fn conjuncts(&self, condition: Expr) -> Vec<Expr>;
    /// Whether it is the literal `true`.
    fn is_true(&self, condition: Expr) -> bool;
    /// Whether it is a literal 0.
    fn is_zero(&self, a: Expr) -> bool;
    /// Whether computing it again costs no more than storing it and reading it back.
    fn is_cheap(&self, a: Expr) -> bool;
}

impl Algebra for Tape {
    fn add(&mut self, a: Expr, b: Expr) -> Expr {
        self.binary(BinaryOp::Add, a, b)
    }

    fn sub(&mut self, a: Expr, b: Expr) -> Expr {
        self.binary(BinaryOp::Sub, a, b)
    }

    /// Signs move outwards, where a sum absorbs them, and products that differ only in sign are shared.
    fn mul(&mut self, a: Expr, b: Expr) -> Expr {
        for (signed, other) in [(a, b), (b, a)] {
            if let Node::Unary(UnaryOp::Neg, plain) = self[signed] {
                let product = self.mul(plain, other);
                return self.neg(product);
            }
        }
        self.binary(BinaryOp::Mul, a, b)
    }

    fn div(&mut self, a: Expr, b: Expr) -> Expr {
        if let Node::Unary(UnaryOp::Neg, plain) = self[a] {
            let quotient = self.div(plain, b);
            return self.neg(quotient);
        }
        self.binary(BinaryOp::Div, a, b)
    }

    fn neg(&mut self, a: Expr) -> Expr {
        self.unary(UnaryOp::Neg, a)
    }

    fn not(&mut self, a: Expr) -> Expr {
        self.unary(UnaryOp::Not, a)
    }

    /// Also joins the two arms of a select again: `g & c | g & !c` and `g | g & c` are `g`.
    fn or(&mut self, a: Expr, b: Expr) -> Expr {
        let always = self.bool(true);
        let factors = |x: Expr| if let Node::Binary(BinaryOp::And, p, q) = self[x] { (p, q) } else { (always, x) };
        let (outer_a, last_a) = factors(a);
        let (outer_b, last_b) = factors(b);
        if outer_b == a || outer_a == b {
            return if outer_b == a { a } else { b };
        }
        if outer_a == outer_b && self.not(last_a) == last_b {
            return outer_a;
        }
        self.binary(BinaryOp::Or, a, b)
    }

    fn like(&mut self, like: Expr, x: f64) -> Expr {
        self.literal(self.ty(like), x)
    }

    fn test(&mut self, a: Expr, op: CompareOp, x: f64) -> Expr {
        let x = self.like(a, x);
        self.compare(op, a, x)
    }

    fn mask(&mut self, condition: Expr, a: Expr) -> Expr {
        let zero = self.like(a, 0.0);
        self.select(condition, a, zero)
    }

    fn between(&mut self, a: Expr, start: Expr, end: Expr) -> Expr {
        let low = self.compare(CompareOp::Le, start, a);
        let high = self.compare(CompareOp::Lt, a, end);
        self.and(low, high)
    }

    fn all(&mut self, conditions: &[Expr]) -> Expr {
        let always = self.bool(true);
        conditions.iter().fold(always, |all, &condition| self.and(all, condition))
    }

    fn sum(&mut self, terms: &[Expr]) -> Option<Expr> {
        terms.iter().copied().reduce(|sum, term| self.add(sum, term))
    }

    fn conjuncts(&self, condition: Expr) -> Vec<Expr> {
        let mut found = Vec::new();
        let mut pending = vec![condition];
        let mut seen = FxHashSet::default();
        while let Some(next) = pending.pop() {
            match self[next] {
                _ if self.is_true(next) || !seen.insert(next) => {}
                Node::Binary(BinaryOp::And, a, b) => pending.extend([b, a]),
                _ => found.push(next),
            }
        }
        found
    }

    fn is_true(&self, condition: Expr) -> bool {
        self.as_bool(condition) == Some(true)
    }

    fn is_zero(&self, a: Expr) -> bool {
        self.as_float(a) == Some(0.0)
    }

    fn is_cheap(&self, a: Expr) -> bool {
        let mut operations = 0;
        let mut pending = vec![a];
        while let Some(next) = pending.pop() {
            match self[next] {
                Node::Read(..) | Node::Float(..) => {}
                Node::Unary(UnaryOp::Neg, x) | Node::Convert(_, x) => pending.push(x),
                Node::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, x, y) if operations < CHEAP => {
                    operations += 1;
                    pending.extend([x, y]);
                }
                _ => return false,
            }
        }
        true
    }
}
