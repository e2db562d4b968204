//! Random expressions. Most stay finite, since a NaN would hide whatever else is wrong in its cell.

use super::{Array, Axis, Feature, Generator, Index};
use esmc_tape::{BinaryOp, CompareOp, Expr, Fold, FoldOp, Node, Type, UnaryOp, Value};

/// The most points at which the term of a fold is computed in one statement.
const MAX_POINTS: i64 = 4000;

impl Generator {
    pub(super) fn number(&mut self) -> f64 {
        if self.uses(Feature::Specials, 0.1) {
            self.pick(&[f64::NAN, -0.0, f64::INFINITY, f64::NEG_INFINITY])
        } else if self.chance(0.3) {
            self.pick(&[0.0, 0.5, 1.0, 2.0, -1.0, 3.0])
        } else {
            f64::from(self.rng.i16(-200..400)) / 100.0
        }
    }

    pub(super) fn numeric(&mut self, ty: Type, depth: usize) -> Expr {
        if ty == Type::Int { self.integer(depth) } else { self.float(ty, depth) }
    }

    fn float(&mut self, ty: Type, depth: usize) -> Expr {
        let expr = if !self.shared.is_empty() && self.chance(0.1) {
            self.shared[self.rng.usize(..self.shared.len())]
        } else if depth == 0 {
            self.leaf(ty)
        } else if self.uses(Feature::Regions, 0.2) {
            self.choice(Self::region, ty, depth)
        } else if self.uses(Feature::Kinks, 0.12) {
            self.choice(|g| g.condition(1), ty, depth)
        } else if self.uses(Feature::Kinks, 0.15) {
            self.kink(ty, depth)
        } else if self.uses(Feature::Elementary, 0.2) {
            self.elementary(ty, depth)
        } else if self.uses(Feature::Folds, 0.2) {
            self.fold(ty, depth)
        } else if self.uses(Feature::Faults, 0.1) {
            self.guarded(ty, depth)
        } else {
            self.arithmetic(ty, depth)
        };
        self.shared.push(expr);
        self.tape.convert(ty, expr)
    }

    fn leaf(&mut self, ty: Type) -> Expr {
        if self.chance(0.07) {
            let coordinate = self.integer(1);
            return self.tape.convert(ty, coordinate);
        }
        self.chance(0.88).then(|| self.read()).flatten().unwrap_or_else(|| {
            let number = self.number();
            self.tape.literal(ty, number)
        })
    }

    pub(super) fn may_read(&self, value: Value) -> bool {
        self.cadence.is_none_or(|latest| self.tape[value].cadence <= latest)
    }

    fn readable(&self) -> Vec<Array> {
        self.arrays.iter().filter(|array| self.may_read(array.value)).cloned().collect()
    }

    /// A cell of some array, most often of a recent one, so that stencils form chains.
    fn read(&mut self) -> Option<Expr> {
        let readable = self.readable();
        let reach = readable.len().min(self.pick(&[1, 2, 3, 99]));
        let Array { value, axes } = self.rng.choice(&readable[readable.len() - reach..])?;
        let subs: Vec<Expr> = axes.iter().map(|&axis| self.subscript(axis)).collect();
        let cell = self.tape.read(*value, &subs);
        if !self.uses(Feature::Faults, 0.01) {
            return Some(cell);
        }
        let inside = self.tape.in_box(&subs, &super::shape(axes));
        let cause = self.tape.cause("out of range");
        Some(self.tape.guard(inside, cause, cell))
    }

    /// A number from the data that is not far from 0.
    pub(super) fn datum(&mut self) -> Expr {
        let readable = self.readable();
        let Some(Array { value, axes }) = self.rng.choice(readable) else { return self.tape.float(1.0) };
        let subs: Vec<Expr> = axes.iter().map(|&axis| self.plain_subscript(axis)).collect();
        let cell = self.tape.read(value, &subs);
        self.tape.convert(Type::F64, cell)
    }

    fn arithmetic(&mut self, ty: Type, depth: usize) -> Expr {
        let a = self.float(ty, depth - 1);
        let b = self.float(ty, depth - 1);
        match self.rng.u8(..20) {
            0 => self.tape.unary(UnaryOp::Neg, a),
            1 => {
                let c = self.float(ty, 0);
                self.tape.make(Node::Fma(a, b, c))
            }
            2..5 => {
                let divisor = self.positive(b);
                self.tape.binary(BinaryOp::Div, a, divisor)
            }
            5..10 => self.tape.binary(BinaryOp::Mul, a, b),
            10..15 => self.tape.binary(BinaryOp::Sub, a, b),
            _ => self.tape.binary(BinaryOp::Add, a, b),
        }
    }

    /// `x * x + 0.5`, but sometimes `x` itself.
    fn positive(&mut self, x: Expr) -> Expr {
        if self.uses(Feature::Specials, 0.3) {
            return x;
        }
        let square = self.tape.binary(BinaryOp::Mul, x, x);
        let half = self.tape.literal(self.tape.ty(x), 0.5);
        self.tape.binary(BinaryOp::Add, square, half)
    }

    fn kink(&mut self, ty: Type, depth: usize) -> Expr {
        let a = self.float(ty, depth - 1);
        if self.rng.bool() {
            let op = self.pick(&[UnaryOp::Abs, UnaryOp::Sign, UnaryOp::Floor, UnaryOp::Ceil]);
            return self.tape.unary(op, a);
        }
        let op = self.pick(&[BinaryOp::Min, BinaryOp::Max]);
        let b = self.float(ty, depth - 1);
        self.tape.binary(op, a, b)
    }

    fn elementary(&mut self, ty: Type, depth: usize) -> Expr {
        use UnaryOp::*;
        let x = self.float(ty, depth - 1);
        let positive = self.positive(x);
        let one = self.tape.literal(ty, 0.45);
        let small = self.tape.binary(BinaryOp::Div, one, positive);
        let (op, operand) = match self.rng.u8(..9) {
            0..3 => (self.pick(&[Sqrt, Log, Log10]), positive),
            3..5 => (Exp, small),
            5 => (self.pick(&[Asin, Acos, Atanh, Sinh, Cosh]), small),
            6 => (self.pick(&[Sin, Cos, Tan, Atan, Tanh, Asinh, Acosh]), x),
            _ => {
                let op = self.pick(&[BinaryOp::Pow, BinaryOp::Pow, BinaryOp::Atan2]);
                let other = self.float(ty, 0);
                return self.tape.binary(op, small, other);
            }
        };
        self.tape.unary(op, operand)
    }

    fn choice(&mut self, condition: fn(&mut Self) -> Expr, ty: Type, depth: usize) -> Expr {
        let condition = condition(self);
        let a = self.numeric(ty, depth - 1);
        let b = self.numeric(ty, depth - 1);
        self.tape.select(condition, a, b)
    }

    fn condition(&mut self, depth: usize) -> Expr {
        let ty = self.cell_type();
        let op = self.pick(CompareOp::ALL);
        let a = self.numeric(ty, depth);
        let b = self.numeric(ty, 0);
        let condition = self.tape.compare(op, a, b);
        match self.rng.u8(..8) {
            0 => self.tape.unary(UnaryOp::Not, condition),
            1 | 2 => {
                let other = if self.rng.bool() { self.region() } else { self.condition(0) };
                let op = self.pick(&[BinaryOp::And, BinaryOp::Or]);
                self.tape.binary(op, condition, other)
            }
            _ => condition,
        }
    }

    /// A value that faults at few cells, or at none.
    fn guarded(&mut self, ty: Type, depth: usize) -> Expr {
        let value = self.float(ty, depth - 1);
        let limit = self.pick(&[3.0, 4.0, 12.0, 100.0]);
        let limit = self.tape.literal(ty, limit);
        let bad = self.tape.compare(CompareOp::Gt, value, limit);
        let message = format!("cause {}", self.tape.causes.len());
        let ok = self.tape.unary(UnaryOp::Not, bad);
        let cause = self.tape.cause(&message);
        self.tape.guard(ok, cause, value)
    }

    fn integer(&mut self, depth: usize) -> Expr {
        if depth == 0 {
            if !self.uses(Feature::Integers, 0.5) {
                return self.index().expr;
            }
            let datum = self.datum();
            return self.tape.convert(Type::Int, datum);
        }
        if self.uses(Feature::Integers, 0.15) {
            return if self.uses(Feature::Folds, 0.5) {
                self.fold(Type::Int, depth)
            } else {
                self.choice(Self::region, Type::Int, depth)
            };
        }
        use BinaryOp::*;
        let op = if self.uses(Feature::Integers, 0.7) {
            self.pick(&[Mul, Div, Mod, Min, Max, And, Or, Shl, Shr])
        } else {
            Sub
        };
        let a = self.integer(depth - 1);
        let b = if matches!(op, Div | Mod | Shl | Shr) {
            self.tape.int(self.rng.i64(1..6))
        } else {
            self.integer(depth - 1)
        };
        let result = self.tape.binary(op, a, b);
        if self.chance(0.1) { self.tape.unary(UnaryOp::Abs, result) } else { result }
    }

    pub(super) fn fold_op(&mut self, ty: Type) -> FoldOp {
        let is_any = ty == Type::Int || self.uses(Feature::Kinks, 0.6);
        self.pick(if is_any {
            FoldOp::ALL
        } else {
            &[FoldOp::Add, FoldOp::Add, FoldOp::Add, FoldOp::Mul, FoldOp::Last]
        })
    }

    pub(super) fn filter(&mut self) -> Expr {
        if self.uses(Feature::Kinks, 0.3) {
            self.condition(0)
        } else if self.chance(0.2) {
            self.region()
        } else {
            self.tape.bool(true)
        }
    }

    /// Brings an index over a whole axis into scope, and gives its bounds.
    pub(super) fn open_loop(&mut self, axis: Axis) -> (Expr, Expr) {
        let start = self.tape.int(0);
        let end = self.tape.extent(axis.extent);
        self.scope.push(Index { expr: self.tape.counter(self.scope.len(), start, end), axis });
        (start, end)
    }

    /// The same for a loop whose bounds depend on an index or on data.
    fn open_ragged_loop(&mut self, axis: Axis) -> (Expr, Expr) {
        let (start, end) = match self.rng.u8(..3) {
            0 => (self.tape.int(0), self.subscript(axis)),
            1 => (self.subscript(axis), self.tape.extent(axis.extent)),
            _ => {
                let start = self.subscript(axis);
                let count = self.own_axis(3..=4);
                let count = self.subscript(count);
                (start, self.tape.binary(BinaryOp::Add, start, count))
            }
        };
        let lowest = self.tape.int(-2);
        let highest = self.tape.int(axis.extent.max + 2);
        let start = self.tape.binary(BinaryOp::Max, start, lowest);
        let end = self.tape.binary(BinaryOp::Min, end, highest);
        self.scope.push(Index { expr: self.tape.counter(self.scope.len(), start, end), axis });
        (start, end)
    }

    /// A fold without bounds, over loops that are open from `level` on.
    pub(super) fn fold_over(&mut self, level: usize, ty: Type, depth: usize) -> Fold {
        let op = self.fold_op(ty);
        let filter = self.filter();
        let term = self.numeric(ty, depth - 1);
        Fold { op, level: level as u8, bounds: Default::default(), filter, term }
    }

    fn fold(&mut self, ty: Type, depth: usize) -> Expr {
        let level = self.scope.len();
        let shared = self.shared.len();
        let mut bounds = Vec::new();
        for _ in 0..self.pick(&[1, 1, 1, 2, 3]) {
            let points: i64 = self.scope.iter().map(|index| index.axis.extent.max.max(1)).product();
            let along = self.rng.choice(self.grid.clone()).filter(|axis| points * axis.extent.max <= MAX_POINTS);
            let axis = along.unwrap_or_else(|| self.own_axis(0..=(MAX_POINTS / points).clamp(1, 5)));
            bounds.push(if self.chance(0.3) { self.open_ragged_loop(axis) } else { self.open_loop(axis) });
        }
        let fold = Fold { bounds: bounds.into(), ..self.fold_over(level, ty, depth) };
        self.scope.truncate(level);
        self.shared.truncate(shared);
        let total = self.tape.fold(fold);
        // Substitution moves a fold to the lowest levels that it can have, where it may shadow others.
        let indices: Vec<Expr> = self.scope.iter().map(|index| index.expr).collect();
        if self.chance(0.3) { self.tape.substitute(total, &indices) } else { total }
    }
}
