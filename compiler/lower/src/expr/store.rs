//! Temporaries: arrays that the document does not name.
//!
//! A temporary is computed whole, but only a read that happens may fault. So the causes of its faults are a second
//! array, and each read takes its cell's cause along.

use crate::context::{Lowered, Lowerer};
use crate::limits::{MAX_CELLS, MAX_RANK};
use crate::place::{At, Axes, Axis, Binding, axes_of, cell_count, extents, positions, rebind};
use esmc_model::{ExprId, Literal};
use esmc_source::Diagnostic;
use esmc_tape::{BinaryOp, CompareOp, Def, Expr, Extent, Fold, FoldOp, NO_CAUSE, Node, Routine, Subs, Type, Value};
use smallvec::SmallVec;

/// A temporary.
#[derive(Clone, Copy, Debug)]
pub struct Stored {
    pub value: Value,
    /// The cause of each cell's fault, if any cell can have one.
    pub causes: Option<Value>,
}

impl Lowerer<'_> {
    /// The array with this expression in each cell. Its faults are those of the present rule.
    pub fn define(&mut self, shape: &[Extent], body: Expr) -> Value {
        if let Node::Read(value, subs) = self.tape[body].clone()
            && self.tape[value].shape[..] == *shape
            && subs == self.tape.axes(shape)
        {
            return value;
        }
        self.tape.define(self.site.rule, shape, Def::Map(body))
    }

    /// The cause of an expression's fault, if it can have one, and its value.
    pub fn split_fault(&self, expr: Expr) -> (Option<Expr>, Expr) {
        if let Node::Guarded { cause, value } = self.tape[expr] { (Some(cause), value) } else { (None, expr) }
    }

    pub fn store(&mut self, shape: &[Extent], body: Expr) -> Stored {
        let (cause, body) = self.split_fault(body);
        let mut shared = |body: Expr| {
            let value = self.arrays.get(&(shape.into(), body)).copied().unwrap_or_else(|| self.define(shape, body));
            self.arrays.insert((shape.into(), body), value);
            value
        };
        Stored { value: shared(body), causes: cause.map(shared) }
    }

    /// A cell of a temporary, or +0 outside it.
    pub fn load(&mut self, stored: Stored, cell: &[Expr]) -> Expr {
        let read = self.tape.read(stored.value, cell);
        let Some(causes) = stored.causes else { return read };
        let cell: Subs = cell.iter().map(|&position| self.tape.unguarded(position)).collect();
        let shape = self.tape[causes].shape.clone();
        let (inside, none) = (self.tape.in_box(&cell, &shape), self.tape.int(NO_CAUSE));
        let cause = self.tape.read(causes, &cell);
        let cause = self.tape.select(inside, cause, none);
        let guarded = self.tape.make(Node::Guarded { cause, value: self.tape.unguarded(read) });
        self.with_faults_of(read, guarded)
    }

    /// An expression that faults if any cell of a temporary does.
    pub fn faults_of_all(&mut self, stored: Stored) -> Expr {
        let (always, first) = (self.tape.bool(true), self.tape.int(0));
        let Some(causes) = stored.causes else { return always };
        let shape = self.tape[causes].shape.clone();
        let bounds: SmallVec<_> = shape.iter().map(|&extent| (first, self.tape.extent(extent))).collect();
        let cell = self.tape.axes(&shape);
        let mut cause = self.tape.read(causes, &cell);
        if !bounds.is_empty() {
            cause = self.tape.fold(Fold { op: FoldOp::Min, level: 0, bounds, filter: always, term: cause });
        }
        let cause = self.clamped(cause, 0, NO_CAUSE);
        let cause = self.store(&[], cause);
        let cause = self.load(cause, &[]);
        self.tape.make(Node::Guarded { cause, value: always })
    }

    /// `value`, which faults first wherever `other` does.
    pub fn with_faults_of(&mut self, other: Expr, value: Expr) -> Expr {
        let Some(cause) = self.split_fault(other).0 else { return value };
        let always = self.tape.bool(true);
        let always = self.tape.make(Node::Guarded { cause, value: always });
        self.tape.select(always, value, value)
    }

    /// The whole of an expression that uses no loop index from outside it.
    pub fn temporary(&mut self, id: ExprId, at: At) -> Lowered<Stored> {
        let key = (id, at.axes.len(), at.ty, self.site.moment);
        if let Some(&known) = self.temporaries.get(&key) {
            return Ok(known);
        }
        self.check_size(at.axes)?;
        let cell = self.tape.axes(&extents(at.axes));
        let body = self.outside_sweep(|this| this.own_cell(id, At { scope: &[], cell: &cell, ..at }))?;
        let stored = self.store(&extents(at.axes), body);
        self.temporaries.insert(key, stored);
        Ok(stored)
    }

    /// Does work whose result is computed before the present recurrence, and so cannot read it.
    pub fn outside_sweep<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let sweep = self.site.sweep.take();
        let done = work(self);
        self.site.sweep = sweep;
        done
    }

    /// Whether a table over these indices can be made.
    pub fn can_tabulate(&self, over: &[Binding]) -> bool {
        let fits = over.len() + 2 <= MAX_RANK && cell_count(&axes_of(over)) <= MAX_CELLS / 64;
        fits && over.iter().all(|binding| binding.member.is_none())
    }

    /// A table of `entry` at every value of some indices, after the axes `inner`.
    ///
    /// `entry` is given a scope of just those indices, and the cell along `inner`.
    pub fn tabulate(
        &mut self,
        inner: &[Axis],
        over: &[Binding],
        entry: impl FnOnce(&mut Self, &[Binding], &[Expr]) -> Lowered<Expr>,
    ) -> Lowered<Stored> {
        let axes: Axes = inner.iter().copied().chain(axes_of(over)).collect();
        self.check_size(&axes)?;
        let cell = self.tape.axes(&extents(&axes));
        let (inner, outer) = cell.split_at(inner.len());
        let scope = rebind(over, outer);
        let body = self.outside_sweep(|this| entry(this, &scope, inner))?;
        Ok(self.store(&extents(&axes), body))
    }

    /// The position of the present values of some indices in a table over them.
    pub fn flat_position(&mut self, over: &[Binding]) -> Expr {
        self.flatten(&axes_of(over), &positions(over))
    }

    /// The position of a cell among all, first index fastest.
    pub fn flatten(&mut self, axes: &[Axis], cell: &[Expr]) -> Expr {
        let terms: Vec<(Expr, i64)> = cell.iter().enumerate().map(|(k, &at)| (at, cell_count(&axes[..k]))).collect();
        self.tape.affine(&terms, 0)
    }

    /// The result of a routine on two binary64 arrays.
    pub fn routine(&mut self, routine: Routine, arguments: [Value; 2]) -> Lowered<Value> {
        if let Some(&known) = self.routines.get(&(routine, arguments)) {
            return Ok(known);
        }
        let cells = arguments.map(|value| self.tape[value].shape.iter().map(|extent| extent.max as usize).product());
        let len = routine.result_len(&cells).ok_or_else(|| self.record(Diagnostic::bug("a routine does not fit")))?;
        let axes = [Axis::plain(len as i64)];
        self.check_size(&axes)?;
        let value = self.tape.define(self.site.rule, &extents(&axes), Def::Routine(routine, arguments.to_vec()));
        self.routines.insert((routine, arguments), value);
        Ok(value)
    }

    /// The number at `offset + position` in the result of a routine.
    pub fn part(&mut self, result: Value, offset: i64, position: Expr) -> Expr {
        let position = self.tape.offset(position, offset);
        self.tape.read(result, &[position])
    }

    /// A number as an integer from `least` to `most`.
    pub fn clamped(&mut self, number: Expr, least: i64, most: i64) -> Expr {
        let (integer, least, most) = (self.tape.convert(Type::Int, number), self.tape.int(least), self.tape.int(most));
        let integer = self.tape.binary(BinaryOp::Min, integer, most);
        self.tape.binary(BinaryOp::Max, integer, least)
    }

    /// One of some expressions, chosen by its position.
    pub fn choose(&mut self, position: Expr, choices: &[Expr]) -> Expr {
        choices.iter().enumerate().skip(1).fold(choices[0], |before, (k, &choice)| {
            let k = self.tape.int(k as i64);
            let is_reached = self.tape.compare(CompareOp::Le, k, position);
            self.tape.select(is_reached, choice, before)
        })
    }

    /// The data of a literal array, which equal literals share.
    pub fn literal_array(&mut self, literal: &Literal, ty: Type) -> Lowered<Value> {
        let key = (literal.clone(), ty);
        if let Some(&known) = self.literals.get(&key) {
            return Ok(known);
        }
        let axes: Axes = literal.0.shape.iter().map(|&len| Axis::plain(len as i64)).collect();
        self.check_size(&axes)?;
        let data = Def::Floats(ty, crate::first_index_fastest(&literal.0).into());
        let value = self.tape.define(self.site.rule, &extents(&axes), data);
        self.literals.insert(key, value);
        Ok(value)
    }
}
