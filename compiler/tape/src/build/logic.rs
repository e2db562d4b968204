//! Simplifications of comparisons, connectives and selects.

use crate::{BinaryOp, CompareOp, Expr, Node, Tape, Type, UnaryOp, scalar};

impl Tape {
    /// The one of some parts that lies at `position`, where the first is at `first`. There is at least one, and a
    /// position beyond either end gives the part there.
    pub fn choose(&mut self, position: Expr, first: i64, parts: &[Expr]) -> Expr {
        let (low, high) = parts.split_at(parts.len() / 2);
        if low.is_empty() {
            return high[0];
        }
        let middle = first + low.len() as i64;
        let low = self.choose(position, first, low);
        let high = self.choose(position, middle, high);
        let middle = self.int(middle);
        let is_low = self.compare(CompareOp::Lt, position, middle);
        self.select(is_low, low, high)
    }

    /// Both conditions hold.
    pub fn and(&mut self, a: Expr, b: Expr) -> Expr {
        self.binary(BinaryOp::And, a, b)
    }

    pub(super) fn simplify_not(&mut self, a: Expr) -> Option<Expr> {
        match self[a] {
            Node::Bool(x) => Some(self.bool(!x)),
            Node::Unary(UnaryOp::Not, x) => Some(x),
            Node::Compare(CompareOp::Eq, x, y) => Some(self.compare(CompareOp::Ne, x, y)),
            Node::Compare(CompareOp::Ne, x, y) => Some(self.compare(CompareOp::Eq, x, y)),
            Node::Compare(CompareOp::Le, x, y) if self.ty(x) == Type::Int => Some(self.compare(CompareOp::Lt, y, x)),
            _ => None,
        }
    }

    pub(super) fn simplify_connective(&mut self, op: BinaryOp, a: Expr, b: Expr) -> Option<Expr> {
        let decisive = op == BinaryOp::Or;
        match (self.as_bool(a), self.as_bool(b)) {
            (Some(x), _) => Some(if x == decisive { a } else { b }),
            (_, Some(y)) => Some(if y == decisive { b } else { a }),
            _ => (a == b).then_some(a),
        }
    }

    pub(super) fn simplify_compare(&mut self, op: CompareOp, a: Expr, b: Expr) -> Option<Expr> {
        match (op, &self[a], &self[b]) {
            (CompareOp::Gt, ..) => Some(self.compare(CompareOp::Lt, b, a)),
            (CompareOp::Ge, ..) => Some(self.compare(CompareOp::Le, b, a)),
            (_, &Node::Int(x), &Node::Int(y)) => Some(self.bool(scalar::compare(op, x, y))),
            (_, &Node::Float(_, x), &Node::Float(_, y)) => {
                Some(self.bool(scalar::compare(op, f64::from_bits(x), f64::from_bits(y))))
            }
            (_, &Node::Select(c, x, y), _) if [x, y, b].iter().all(|&k| self.is_literal(k)) => {
                let x = self.compare(op, x, b);
                let y = self.compare(op, y, b);
                Some(self.select(c, x, y))
            }
            (_, _, &Node::Select(c, x, y)) if [x, y, a].iter().all(|&k| self.is_literal(k)) => {
                let x = self.compare(op, a, x);
                let y = self.compare(op, a, y);
                Some(self.select(c, x, y))
            }
            _ if self.ty(a) == Type::Int => self.simplify_int_compare(op, a, b),
            _ => self.compare_coordinates(op, a, b),
        }
    }

    /// A float comparison of index arithmetic, as an integer one.
    fn compare_coordinates(&mut self, op: CompareOp, a: Expr, b: Expr) -> Option<Expr> {
        let is_coordinate = |tape: &Tape, x: Expr| tape.facts(x).whole && !tape.facts(x).reads;
        let [a, b] = match (op, self.as_float(a), self.as_float(b)) {
            // Against a whole number, a bound with a fraction is as good as its neighbour.
            (CompareOp::Lt, _, Some(k)) => [a, self.literal(self.ty(a), k.ceil())],
            (CompareOp::Le, _, Some(k)) => [a, self.literal(self.ty(a), k.floor())],
            (CompareOp::Lt, Some(k), _) => [self.literal(self.ty(b), k.floor()), b],
            (CompareOp::Le, Some(k), _) => [self.literal(self.ty(b), k.ceil()), b],
            _ => [a, b],
        };
        (is_coordinate(self, a) && is_coordinate(self, b)).then(|| {
            let a = self.integer_form(a);
            let b = self.integer_form(b);
            self.compare(op, a, b)
        })
    }

    pub(super) fn simplify_select(&mut self, condition: Expr, a: Expr, b: Expr) -> Option<Expr> {
        match (&self[condition], &self[a], &self[b]) {
            _ if a == b => Some(a),
            (&Node::Bool(holds), ..) => Some(if holds { a } else { b }),
            (&Node::Unary(UnaryOp::Not, opposite), ..) => Some(self.select(opposite, b, a)),
            (_, &Node::Select(inner, x, _), _) if inner == condition => Some(self.select(condition, x, b)),
            (_, _, &Node::Select(inner, _, y)) if inner == condition => Some(self.select(condition, a, y)),
            _ if self.ty(a) == Type::Bool => {
                let opposite = self.unary(UnaryOp::Not, condition);
                let taken = self.and(condition, a);
                let other = self.and(opposite, b);
                Some(self.binary(BinaryOp::Or, taken, other))
            }
            _ => None,
        }
    }
}
