//! Random statements.

use super::{Array, Axis, Feature, Generator, Index, shape};
use esmc_tape::{BinaryOp, Def, Expr, Fold, FoldOp, Node, SweepOrder, Type, Value, cells};

impl Generator {
    pub(super) fn define(&mut self, axes: &[Axis], def: Def) -> Value {
        let rule = self.tape.rule(&format!("r{}", self.tape.rules.len()), "");
        let value = self.tape.define(rule, &shape(axes), def);
        self.arrays.push(Array { value, axes: axes.to_vec() });
        value
    }

    pub(super) fn cell_type(&mut self) -> Type {
        if self.uses(Feature::Single, 0.5) {
            Type::F32
        } else if self.uses(Feature::Integers, 0.25) {
            Type::Int
        } else {
            Type::F64
        }
    }

    pub(super) fn statement(&mut self) {
        let axes = self.axes();
        let ty = self.cell_type();
        let depth = self.pick(&[1, 2, 2, 3, 3, 4]);
        if !axes.is_empty() && self.uses(Feature::Sweeps, 0.35) {
            self.sweep(&axes, ty)
        } else if self.uses(Feature::Scatters, 0.25) {
            self.scatter(&axes, ty)
        } else if self.uses(Feature::Packs, 0.25) {
            self.pack(ty)
        } else if self.chance(0.1) {
            self.data(&axes, ty)
        } else {
            self.map(&axes, ty, depth);
        }
    }

    /// Brings a statement's indices into scope.
    fn enter(&mut self, axes: &[Axis]) {
        self.scope =
            self.tape.axes(&shape(axes)).into_iter().zip(axes).map(|(expr, &axis)| Index { expr, axis }).collect();
        self.shared.clear();
    }

    pub(super) fn map(&mut self, axes: &[Axis], ty: Type, depth: usize) -> Value {
        self.enter(axes);
        let body = self.numeric(ty, depth);
        self.define(axes, Def::Map(body))
    }

    fn data(&mut self, axes: &[Axis], ty: Type) {
        let Some(count) = cells(&shape(axes)).fixed() else { return };
        let def = match ty {
            Type::Int => Def::Ints((0..count).map(|_| self.rng.i64(-1..9)).collect()),
            _ => Def::Floats(ty, (0..count).map(|_| self.number()).collect()),
        };
        self.define(axes, def);
    }

    fn pack(&mut self, ty: Type) {
        let fits = cells(&shape(&self.grid)).fixed().is_some_and(|count| count < 20);
        let axes = if fits { self.grid.clone() } else { vec![self.own_axis(1..=11)] };
        self.enter(&[]);
        let count = axes.iter().map(|axis| axis.extent.max).product();
        let parts = (0..count).map(|_| self.numeric(ty, 1)).collect();
        self.define(&axes, Def::Pack(parts));
    }

    fn scatter(&mut self, axes: &[Axis], ty: Type) {
        self.enter(&[]);
        let sources = self.axes();
        let bounds = sources.iter().map(|&axis| self.open_loop(axis)).collect();
        let mut fold = self.fold_over(0, ty, 2);
        fold.bounds = bounds;
        let subs = axes.iter().map(|&axis| self.subscript(axis)).collect();
        self.define(axes, Def::Scatter { fold, subs });
    }

    fn sweep(&mut self, axes: &[Axis], ty: Type) {
        let axis = self.rng.usize(..axes.len());
        let reverse = self.rng.bool();
        self.enter(axes);
        if self.rng.bool() {
            let op = self.fold_op(ty);
            let filter = self.filter();
            let term = self.numeric(ty, 2);
            let rule = self.tape.rule(&format!("r{}", self.tape.rules.len()), "");
            let value = self.tape.scan(rule, &shape(axes), (axis, reverse), op, filter, term);
            return self.arrays.push(Array { value, axes: axes.to_vec() });
        }
        let mut body = self.numeric(ty, 2);
        for _ in 0..self.rng.usize(1..=2) {
            let prior = self.prior(axes, SweepOrder { axis, reverse }, ty);
            self.shared.extend(ty.is_float().then_some(prior));
            let damping = self.tape.literal(ty, -0.75);
            let other = self.numeric(ty, 1);
            let prior = if ty == Type::Int { prior } else { self.tape.binary(BinaryOp::Mul, prior, damping) };
            let op = self.pick(&[BinaryOp::Add, BinaryOp::Sub]);
            let part = self.tape.binary(op, prior, other);
            body = self.tape.binary(BinaryOp::Add, body, part);
        }
        self.define(axes, Def::Sweep { axis, reverse, body });
    }

    /// Mostly a cell shortly before this one, but also any cell along the axis, or the sum of them all.
    fn prior(&mut self, axes: &[Axis], SweepOrder { axis, reverse }: SweepOrder, ty: Type) -> Expr {
        let mut subs = self.tape.axes(&shape(axes));
        if axes[axis].extent.max < 16 && self.uses(Feature::Folds, 0.3) {
            let bounds = [self.open_loop(axes[axis])].into_iter().collect();
            subs[axis] = self.scope.pop().expect("a loop is open").expr;
            let filter = self.tape.bool(true);
            let term = self.tape.make(Node::Prior(ty, subs));
            return self.tape.fold(Fold { op: FoldOp::Add, level: axes.len() as u8, bounds, filter, term });
        }
        let back = self.pick(&[1, 1, 1, 2, 3]) * if reverse { 1 } else { -1 };
        subs[axis] = if self.chance(0.15) { self.subscript(axes[axis]) } else { self.tape.offset(subs[axis], back) };
        self.tape.make(Node::Prior(ty, subs))
    }
}
