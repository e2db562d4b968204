//! The value of one expression at one point.

use crate::cell::{Array, Cell, binary, unary};
use esmc_tape::{Expr, Fold, MAX_LEVELS, Node, Tape, Type, deep, scalar};

/// A value, and the time at which it was set.
#[derive(Clone, Copy, Default)]
struct Stamped<T> {
    value: T,
    time: u64,
}

/// The last value of each expression, so that a shared graph costs its size and not that of its tree.
///
/// Every change of an index takes a new time. A value stays good while the latest time among its indices is the same.
pub(crate) struct Memo {
    values: Vec<Stamped<Cell>>,
    now: u64,
    /// The time of the last call.
    epoch: u64,
}

impl Memo {
    pub fn new(tape: &Tape) -> Self {
        Memo { values: vec![Stamped::default(); tape.expr_count()], now: 0, epoch: 0 }
    }

    pub fn forget(&mut self) {
        self.epoch = self.tick();
    }

    fn tick(&mut self) -> u64 {
        self.now += 1;
        self.now
    }
}

/// Where a sweep has got to.
#[derive(Clone, Copy)]
struct Front {
    axis: usize,
    reverse: bool,
    index: i64,
    time: u64,
}

/// A point of one statement.
pub(crate) struct Point<'a> {
    tape: &'a Tape,
    sizes: &'a [i64],
    earlier: &'a [Array],
    /// The statement's own cells.
    pub own: &'a mut Array,
    memo: &'a mut Memo,
    /// The index at each level.
    indices: [Stamped<i64>; MAX_LEVELS],
    front: Option<Front>,
}

impl<'a> Point<'a> {
    pub fn new(tape: &'a Tape, sizes: &'a [i64], earlier: &'a [Array], own: &'a mut Array, memo: &'a mut Memo) -> Self {
        Point { tape, sizes, earlier, own, memo, indices: [Stamped::default(); MAX_LEVELS], front: None }
    }

    pub fn set_index(&mut self, level: usize, index: i64) {
        self.indices[level] = Stamped { value: index, time: self.memo.tick() };
    }

    /// Says that the cell at the present indices is the next of a sweep.
    pub fn advance(&mut self, axis: usize, reverse: bool) {
        self.front = Some(Front { axis, reverse, index: self.indices[axis].value, time: self.memo.tick() });
    }

    pub fn eval(&mut self, expr: Expr) -> Cell {
        let facts = self.tape.facts(expr);
        let mut time = self.front.filter(|_| facts.prior).map_or(self.memo.epoch, |front| front.time);
        let mut levels = facts.levels;
        while levels != 0 {
            time = time.max(self.indices[levels.trailing_zeros() as usize].time);
            levels &= levels - 1;
        }
        if self.memo.values[expr.index()].time != time {
            self.memo.values[expr.index()] = Stamped { value: deep(|| self.compute(expr, facts.ty)), time };
        }
        self.memo.values[expr.index()].value
    }

    fn compute(&mut self, expr: Expr, ty: Type) -> Cell {
        let tape = self.tape;
        match tape[expr] {
            Node::Float(_, bits) => Cell::from_bits(bits),
            Node::Int(x) => x.into(),
            Node::Bool(x) => x.into(),
            Node::Index { level, .. } => self.indices[usize::from(level)].value.into(),
            Node::Size(size) => self.sizes[size.index()].into(),
            Node::Affine(ref terms, constant) => {
                let products = terms.iter().map(|&(term, scale)| self.eval(term).int().wrapping_mul(scale));
                products.fold(constant, i64::wrapping_add).into()
            }
            Node::Unary(op, a) => unary(op, ty, self.eval(a)),
            Node::Binary(op, a, b) => binary(op, ty, self.eval(a), self.eval(b)),
            Node::Fma(a, b, c) => {
                scalar::fma(ty, self.eval(a).float(), self.eval(b).float(), self.eval(c).float()).into()
            }
            Node::Compare(op, a, b) => match (tape.ty(a), self.eval(a), self.eval(b)) {
                (Type::Int, a, b) => scalar::compare(op, a.int(), b.int()).into(),
                (_, a, b) => scalar::compare(op, a.float(), b.float()).into(),
            },
            Node::Select(condition, a, b) => {
                let taken = if self.eval(condition).holds() { a } else { b };
                self.eval(taken)
            }
            Node::Convert(_, a) => match (tape.ty(a), ty, self.eval(a)) {
                (Type::Int, _, a) => scalar::to_float(ty, a.int()).into(),
                (_, Type::Int, a) => scalar::to_int(a.float()).into(),
                (.., a) => scalar::round(ty, a.float()).into(),
            },
            Node::Read(value, ref subs) => {
                let array = &self.earlier[value.index()];
                self.position(subs, |_, axis| array.shape[axis]).map_or(Cell::default(), |at| array.cells[at])
            }
            Node::Prior(_, ref subs) => self.prior(subs).unwrap_or_default(),
            Node::Fold(ref fold) => {
                let mut total = Cell::identity(fold.op, ty);
                self.visit(fold, 0, &mut |point| total = total.combine(fold.op, ty, point.eval(fold.term)));
                total
            }
            Node::Guarded { value, .. } => self.eval(value),
        }
    }

    /// Where a cell lies in an array, if it is in range.
    fn position(&mut self, subs: &[Expr], extent: impl Fn(&Self, usize) -> i64) -> Option<usize> {
        subs.iter().enumerate().rev().try_fold(0, |position, (axis, &sub)| {
            let sub = self.eval(sub).int();
            let len = extent(self, axis);
            (0..len).contains(&sub).then(|| position * len as usize + sub as usize)
        })
    }

    /// Where a cell of the statement itself lies, if it is in range.
    pub fn own_position(&mut self, subs: &[Expr]) -> Option<usize> {
        self.position(subs, |point, axis| point.own.shape[axis])
    }

    fn prior(&mut self, subs: &[Expr]) -> Option<Cell> {
        let front = self.front?;
        let at = self.own_position(subs)?;
        let sub = self.eval(subs[front.axis]).int();
        (if front.reverse { sub > front.index } else { sub < front.index }).then(|| self.own.cells[at])
    }

    /// Calls `each` at every point of a fold's loops, from the loop at `depth` inwards, where its filter holds.
    pub fn visit(&mut self, fold: &Fold, depth: usize, each: &mut dyn FnMut(&mut Self)) {
        let Some(&(start, end)) = fold.bounds.get(depth) else {
            if self.eval(fold.filter).holds() {
                each(self);
            }
            return;
        };
        let level = usize::from(fold.level) + depth;
        let indices = self.eval(start).int()..self.eval(end).int();
        let shadowed = self.indices[level];
        for index in indices {
            self.set_index(level, index);
            self.visit(fold, depth + 1, each);
        }
        self.indices[level] = shadowed;
    }
}
