//! Lowers an expression, keeping it scalar wherever all lanes agree.

use super::emit::Block;
use super::regions::Region;
use super::{Lanes, Lowering, Scope};
use crate::ir::{Binary, Compare, Inst, Op, Reg, RegKind};
use esmc_tape::{CompareOp, Expr, Node, Type, deep};
use rustc_hash::FxHashMap;

impl Lowering<'_> {
    /// Brings an index into scope, in the innermost block.
    pub(super) fn bind(&mut self, level: usize, index: Lanes) {
        self.scopes.push(Scope { level, index, block: self.out.innermost(), known: FxHashMap::default() });
    }

    /// The scopes of the indices that an expression depends on, innermost first.
    fn scopes_of(&self, expr: Expr) -> impl Iterator<Item = usize> {
        let mut levels = self.tape.facts(expr).levels;
        (0..self.scopes.len()).rev().filter(move |&scope| {
            let bit = 1 << self.scopes[scope].level;
            let is_used = levels & bit != 0;
            levels &= !bit;
            is_used
        })
    }

    /// Whether an expression may differ among lanes.
    pub(super) fn varies(&self, expr: Expr) -> bool {
        self.scopes_of(expr).any(|scope| !matches!(self.scopes[scope].index, Lanes::Uniform(_)))
    }

    /// The outermost block that a loop or a branch for an expression can go in.
    pub(super) fn block_for(&self, expr: Expr) -> Block {
        self.scopes_of(expr).fold(self.out.floor, |block, scope| self.out.deeper(block, self.scopes[scope].block))
    }

    /// An expression in the lanes. It is computed once in the scope of its innermost index.
    pub(super) fn value(&mut self, expr: Expr) -> Lanes {
        let scope = self.scopes_of(expr).next();
        let known = scope.map_or(&self.known, |scope| &self.scopes[scope].known).get(&expr);
        if let Some(&known) = known.filter(|known| self.out.is_open(self.out.home(known.reg()))) {
            return known;
        }
        // Nothing moves out of the arm that alone needs it, and no load out of a loop that may not run.
        let arm = self.regions.blocks(expr).find(|&block| self.out.is_open(block)).unwrap_or(self.out.root());
        let floor = if self.tape.facts(expr).reads { self.out.deeper(arm, self.load_floor) } else { arm };
        let outer = std::mem::replace(&mut self.out.floor, floor);
        let value = deep(|| self.compute(expr, scope));
        self.out.floor = outer;
        scope.map_or(&mut self.known, |scope| &mut self.scopes[scope].known).insert(expr, value);
        value
    }

    /// A value with one number in each lane.
    pub(super) fn vector(&mut self, value: Lanes) -> Reg {
        match value {
            Lanes::Uniform(scalar) => self.out.splat(scalar, self.lanes),
            Lanes::Affine(first, step) => {
                let first = self.out.splat(first, self.lanes);
                let ramp = self.out.emit(Op::Ramp(step), self.out.kind(first));
                self.out.binary(Binary::Add, first, ramp)
            }
            Lanes::Varying(vector) => vector,
        }
    }

    /// An expression as a vector if `wide`, else as the scalar that it is.
    pub(super) fn reg(&mut self, expr: Expr, wide: bool) -> Reg {
        let value = self.value(expr);
        if wide { self.vector(value) } else { value.reg() }
    }

    /// A register of which no more is known than its lanes.
    pub(super) fn wrap(&self, reg: Reg) -> Lanes {
        if self.out.kind(reg).lanes == 1 { Lanes::Uniform(reg) } else { Lanes::Varying(reg) }
    }

    /// The registers of some values: all scalars, or all vectors.
    pub(super) fn alike<const N: usize>(&mut self, values: [Lanes; N]) -> [Reg; N] {
        let is_uniform = values.iter().all(|value| matches!(value, Lanes::Uniform(_)));
        values.map(|value| if is_uniform { value.reg() } else { self.vector(value) })
    }

    fn operands<const N: usize>(&mut self, exprs: [Expr; N]) -> [Reg; N] {
        let values = exprs.map(|expr| self.value(expr));
        self.alike(values)
    }

    fn compute(&mut self, expr: Expr, scope: Option<usize>) -> Lanes {
        let scalar = RegKind { ty: self.tape.ty(expr), lanes: 1 };
        let reg = match self.tape[expr].clone() {
            Node::Float(_, bits) => self.out.emit(Op::Float(bits), scalar),
            Node::Int(x) => self.out.int(x),
            Node::Bool(x) => self.out.emit(Op::Bool(x), scalar),
            Node::Index { .. } => return self.scopes[scope.expect("an index is in scope")].index,
            Node::Size(size) => self.size(size),
            Node::Affine(terms, constant) => {
                let terms: Vec<_> = terms.iter().map(|&(term, scale)| (self.value(term), scale)).collect();
                return self.sum(terms, constant);
            }
            Node::Unary(op, a) => {
                let [a] = self.operands([a]);
                self.unary(expr, op, a)
            }
            Node::Binary(op, a, b) => {
                let regs = self.operands([a, b]);
                self.binary(op, regs, [a, b])
            }
            Node::Fma(a, b, c) => {
                let [a, b, c] = self.operands([a, b, c]);
                self.out.emit(Op::Fma(a, b, c), self.out.kind(a))
            }
            Node::Compare(op, a, b) => {
                let [a, b] = self.operands([a, b]);
                self.comparison(op, a, b)
            }
            Node::Select(condition, a, b) => return self.select(expr, condition, [a, b]),
            Node::Convert(ty, a) => self.conversion(ty, a),
            Node::Read(value, subs) => self.load(value, &subs),
            Node::Fold(fold) => self.fold(expr, &fold),
            Node::Prior(..) | Node::Guarded { .. } => unreachable!("priors and guards are gone before lowering"),
        };
        self.wrap(reg)
    }

    fn comparison(&mut self, op: CompareOp, a: Reg, b: Reg) -> Reg {
        match op {
            CompareOp::Eq => self.out.compare(Compare::Eq, a, b),
            CompareOp::Ne => self.out.compare(Compare::Ne, a, b),
            CompareOp::Lt => self.out.compare(Compare::Lt, a, b),
            CompareOp::Le => self.out.compare(Compare::Le, a, b),
            CompareOp::Gt => self.out.compare(Compare::Lt, b, a),
            CompareOp::Ge => self.out.compare(Compare::Le, b, a),
        }
    }

    /// A sum of integer multiples. Outer terms come first, so that their partial sums leave the inner loops.
    pub(super) fn sum(&mut self, mut terms: Vec<(Lanes, i64)>, constant: i64) -> Lanes {
        terms.sort_by_key(|(term, _)| (matches!(term, Lanes::Varying(_)), self.out.depth(self.out.home(term.reg()))));
        let mut total = self.out.int(constant);
        let mut step = 0i64;
        for (term, scale) in terms {
            match term {
                Lanes::Affine(_, own) => step = step.wrapping_add(own.wrapping_mul(scale)),
                Lanes::Varying(_) if self.out.kind(total).lanes == 1 => {
                    total = self.vector(if step == 0 { Lanes::Uniform(total) } else { Lanes::Affine(total, step) });
                }
                _ => {}
            }
            let (op, scale) = if scale == -1 { (Binary::Sub, 1) } else { (Binary::Add, scale) };
            let multiple = self.out.with(Binary::Mul, term.reg(), scale);
            total = self.out.binary(op, total, multiple);
        }
        if step != 0 && self.out.kind(total).lanes == 1 { Lanes::Affine(total, step) } else { self.wrap(total) }
    }

    fn select(&mut self, expr: Expr, condition: Expr, arms: [Expr; 2]) -> Lanes {
        let costly = self.regions.costly_arms(expr, self.options.tuning.branch_cost);
        if let Some(regions) = costly.filter(|_| !self.varies(condition)) {
            let wide = self.varies(expr);
            let result = self.branch(self.block_for(expr), condition, regions, |this, arm| this.reg(arms[arm], wide));
            return self.wrap(result);
        }
        match [condition, arms[0], arms[1]].map(|operand| self.value(operand)) {
            [Lanes::Uniform(condition), Lanes::Affine(a, step), Lanes::Affine(b, other)] if step == other => {
                Lanes::Affine(self.out.select(condition, a, b), step)
            }
            values => {
                let [condition, a, b] = self.alike(values);
                let result = self.out.select(condition, a, b);
                self.wrap(result)
            }
        }
    }

    /// A branch on a uniform condition, at or within `block`, with the result of the arm taken.
    pub(super) fn branch(
        &mut self,
        block: Block,
        condition: Expr,
        regions: [Region; 2],
        mut arm: impl FnMut(&mut Self, usize) -> Reg,
    ) -> Reg {
        let condition = self.value(condition).reg();
        let parent = self.out.deeper(block, self.out.home(condition));
        let [(taken, a), (other, b)] = [0, 1].map(|k| {
            let opened = self.out.open(parent);
            self.regions.set_block(regions[k], Some(opened.block));
            self.out.floor = opened.block;
            let result = arm(self, k);
            self.regions.set_block(regions[k], None);
            (self.out.close(opened), result)
        });
        let result = self.out.fresh(self.out.kind(a), parent);
        self.out.push(parent, Inst::If { condition, arms: [taken, other], results: vec![(result, [a, b])] });
        result
    }

    fn conversion(&mut self, ty: Type, from: Expr) -> Reg {
        match self.value(from) {
            // Small whole floats add exactly, and not every CPU converts a vector of integers.
            Lanes::Affine(first, step) if self.tape.range(from).within(1 << 22) => {
                let ramp = self.out.emit(Op::Ramp(step), RegKind { ty: Type::Int, lanes: self.lanes });
                let first = self.out.convert(ty, first);
                let ramp = self.out.convert(ty, ramp);
                let first = self.out.splat(first, self.lanes);
                self.out.binary(Binary::Add, first, ramp)
            }
            value => {
                let [a] = self.alike([value]);
                if ty == Type::Int { self.rounded(a) } else { self.out.convert(ty, a) }
            }
        }
    }
}
