//! Random subscripts and conditions on indices.

use super::{Axis, Feature, Generator, Index};
use esmc_tape::{BinaryOp, CompareOp, Def, Expr, Extent, Type};

impl Generator {
    /// Any index in scope; where there is none, a literal.
    pub(super) fn index(&mut self) -> Index {
        self.rng.choice(&self.scope).copied().unwrap_or_else(|| Index {
            expr: self.tape.int(self.rng.i64(0..3)),
            axis: Axis { direction: None, extent: Extent::fixed(3) },
        })
    }

    /// An index along the same direction, most often the innermost; or else a fixed position or another index.
    pub(super) fn plain_subscript(&mut self, axis: Axis) -> Expr {
        let mut along =
            self.scope.iter().filter(|index| index.axis.direction == axis.direction).map(|index| index.expr);
        let index = if self.rng.u8(..4) > 0 { along.next_back() } else { along.next() };
        match index {
            Some(index) if !self.uses(Feature::Slices, 0.08) => index,
            _ if self.chance(0.3) => self.index().expr,
            _ => self.tape.int(self.rng.i64(0..axis.extent.max.max(1))),
        }
    }

    pub(super) fn subscript(&mut self, axis: Axis) -> Expr {
        let index = self.plain_subscript(axis);
        if self.uses(Feature::Gathers, 0.1) {
            self.through_table(index, axis.extent)
        } else if self.uses(Feature::Gathers, 0.06) {
            self.through_data(axis.extent)
        } else if self.uses(Feature::Slices, 0.06) {
            self.stretched(index, axis.extent)
        } else if self.chance(0.45) {
            let by = self.pick(&[-1, 1, -1, 1, -1, 1, -2, 2, 3, -5]);
            let shifted = self.tape.offset(index, by);
            self.edge(shifted, axis)
        } else {
            index
        }
    }

    /// Brings a subscript back from beyond the ends. Mostly a tape keeps to one way for each direction.
    fn edge(&mut self, sub: Expr, axis: Axis) -> Expr {
        let usual = axis.direction.unwrap_or(0) + self.grid.iter().map(|axis| axis.extent.max as usize).sum::<usize>();
        let way = if self.chance(0.85) { usual % 6 } else { self.rng.usize(..6) };
        let zero = self.tape.int(0);
        let len = self.tape.extent(axis.extent);
        let (below, above) = match way {
            0 | 1 => (self.tape.affine(&[(sub, 1), (len, 1)], 0), self.tape.affine(&[(sub, 1), (len, -1)], 0)),
            2 => (self.tape.affine(&[(sub, -1)], -1), self.tape.affine(&[(sub, -1), (len, 2)], -1)),
            3 => {
                let last = self.tape.offset(len, -1);
                let raised = self.tape.binary(BinaryOp::Max, sub, zero);
                return self.tape.binary(BinaryOp::Min, raised, last);
            }
            4 if self.tape.as_int(len).is_some_and(|len| len > 0) => return self.tape.binary(BinaryOp::Mod, sub, len),
            _ => return sub,
        };
        let is_below = self.tape.compare(CompareOp::Lt, sub, zero);
        let is_above = self.tape.compare(CompareOp::Ge, sub, len);
        let upper = self.tape.select(is_above, above, sub);
        self.tape.select(is_below, below, upper)
    }

    /// Reversed, refined, coarsened or diagonal.
    fn stretched(&mut self, index: Expr, extent: Extent) -> Expr {
        let len = self.tape.extent(extent);
        let two = self.tape.int(2);
        let other = self.index().expr;
        match self.rng.u8(..4) {
            0 => self.tape.affine(&[(len, 1), (index, -1)], -1),
            1 => self.tape.affine(&[(index, 2)], self.rng.i64(-1..=1)),
            2 => self.tape.binary(BinaryOp::Div, index, two),
            _ => self.tape.affine(&[(index, 1), (other, self.rng.choice([-1, 1]).unwrap_or(1))], 0),
        }
    }

    fn through_table(&mut self, index: Expr, extent: Extent) -> Expr {
        let len = extent.max.max(1);
        let beyond = i64::from(self.chance(0.3));
        let table = Def::Ints((0..len).map(|_| self.rng.i64(-beyond..len + beyond)).collect());
        let rule = self.tape.rule("table", "");
        let table = self.tape.define(rule, &[Extent::fixed(len)], table);
        self.tape.read(table, &[index])
    }

    fn through_data(&mut self, extent: Extent) -> Expr {
        let datum = self.datum();
        let scale = self.tape.float((extent.max / 3 + 1) as f64);
        let scaled = self.tape.binary(BinaryOp::Mul, datum, scale);
        self.tape.convert(Type::Int, scaled)
    }

    /// A condition on indices: an edge, a part of an axis, a box, a triangle or a chessboard.
    pub(super) fn region(&mut self) -> Expr {
        let Index { expr: index, axis: Axis { extent, .. } } = self.index();
        let len = self.tape.extent(extent);
        let (left, right) = match self.rng.u8(..10) {
            0..3 => (index, self.tape.int(self.rng.i64(0..3))),
            3..6 => (index, self.tape.offset(len, self.rng.i64(-3..0))),
            6 => (index, self.index().expr),
            7 => {
                let two = self.tape.int(2);
                (self.tape.binary(BinaryOp::Mod, index, two), self.tape.int(1))
            }
            _ => (index, self.tape.int(self.rng.i64(0..=extent.max))),
        };
        let op = self.pick(CompareOp::ALL);
        let condition = self.tape.compare(op, left, right);
        if self.chance(0.7) {
            return condition;
        }
        let op = self.pick(&[BinaryOp::And, BinaryOp::And, BinaryOp::Or]);
        let other = self.region();
        self.tape.binary(op, condition, other)
    }
}
