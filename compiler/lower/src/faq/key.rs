//! Keys: tuples of numbers that are compared and ranked, and never computed with.

use super::join::Key;
use crate::context::{Lowered, Lowerer, Refused};
use crate::limits::MAX_KEY_PARTS;
use crate::place::{At, Axis, Binding, axes_of, cell_count, extents, positions};
use esmc_model::{Array, ExprId, Literal, Member, Model, Node, SetKind, Symbol, VarId};
use esmc_tape::{CompareOp, Expr, FoldOp, Routine, Subs, Type, Value, deep};
use smallvec::{SmallVec, smallvec};
use std::sync::Arc;

/// The texts among the members of all categorical sets, sorted.
pub fn member_texts(model: &Model) -> Vec<&str> {
    let members = model.sets.as_slice().iter().flat_map(|set| match &set.kind {
        SetKind::Categorical(members) => &members[..],
        _ => &[],
    });
    let mut texts: Vec<&str> =
        members.filter_map(|m| if let Member::Text(text) = m { Some(&text[..]) } else { None }).collect();
    texts.sort_unstable();
    texts.dedup();
    texts
}

impl Lowerer<'_> {
    /// How many numbers make the key that an expression gives: 1 unless it is a `skolem` or reads one.
    /// A key that is empty or too long counts as one more than the limit.
    pub fn key_width(&self, id: ExprId) -> usize {
        match &self.model.exprs[id] {
            Node::Skolem(parts) => {
                let add = |width, &part| (width <= MAX_KEY_PARTS).then(|| width + deep(|| self.key_width(part)));
                parts.iter().try_fold(0, add).filter(|&width| width > 0).unwrap_or(usize::MAX).min(MAX_KEY_PARTS + 1)
            }
            Node::Index(array, _) => self.key_width(*array),
            Node::Var(variable) => self.variable_key_width(*variable),
            _ => 1,
        }
    }

    /// The parts of a key, in binary64.
    pub fn key(&mut self, id: ExprId, at: At) -> Lowered<Subs> {
        let model = self.model;
        let (variable, cell) = match &model.exprs[id] {
            _ if self.key_width(id) == 1 => {
                let number = self.exact(id, at)?;
                return Ok(smallvec![self.tape.convert(Type::F64, number)]);
            }
            _ if self.key_width(id) > MAX_KEY_PARTS => {
                return Err(self.unsupported(id, "limit_exceeded", format!("a key needs 1 to {MAX_KEY_PARTS} parts")));
            }
            Node::Skolem(parts) => {
                let parts = parts.iter().map(|&part| deep(|| self.key(part, at))).collect::<Lowered<Vec<_>>>()?;
                return Ok(parts.into_iter().flatten().collect());
            }
            Node::Index(array, subscripts) if let Node::Var(variable) = model.exprs[*array] => {
                (variable, self.subscripts(id, *array, subscripts, at)?)
            }
            Node::Var(variable) => {
                let own = self.shape(id);
                (*variable, self.align(id, &own, at)?)
            }
            _ => return Err(self.key_is_no_number(id)),
        };
        self.key_cell(variable, &cell)
    }

    fn key_cell(&mut self, variable: VarId, cell: &[Expr]) -> Lowered<Subs> {
        match self.variable_key_width(variable) {
            1 => Ok(smallvec![self.variable_cell(variable, cell)?]),
            width => (0..width).map(|k| self.key_part(variable, k).map(|part| self.tape.read(part, cell))).collect(),
        }
    }

    pub fn key_is_no_number(&mut self, id: ExprId) -> Refused {
        let text = "a `skolem` key of several parts can be joined, compared and ranked, but it is not a number";
        self.invalid(id, "unevaluable_operator", text)
    }

    /// Whether two keys are equal. Their parts may differ in precision.
    pub fn keys_equal(&mut self, a: &[Expr], b: &[Expr]) -> Expr {
        let same_width = self.tape.bool(a.len() == b.len());
        a.iter().zip(b).fold(same_width, |all, (&a, &b)| {
            let ty = if self.tape.ty(a) == self.tape.ty(b) { self.tape.ty(a) } else { Type::F64 };
            let (a, b) = (self.tape.convert(ty, a), self.tape.convert(ty, b));
            let equal = self.tape.compare(CompareOp::Eq, a, b);
            self.tape.and(all, equal)
        })
    }

    /// The indices on which a key depends.
    pub(super) fn key_symbols(&self, key: Key) -> SmallVec<[Symbol; 4]> {
        match key {
            Key::Expr(id) => self.traits[id].free.clone(),
            Key::Column(_, symbol) | Key::Member(symbol) => smallvec![symbol],
        }
    }

    pub(super) fn key_pair(&mut self, a: Key, b: Key, at: At) -> Lowered<(Subs, Subs)> {
        Ok((self.side_parts([a, b], at)?, self.side_parts([b, a], at)?))
    }

    /// The parts of the first key, in the precision in which it is compared with the second.
    pub(super) fn side_parts(&mut self, keys: [Key; 2], at: At) -> Lowered<Subs> {
        match keys {
            [Key::Expr(id), Key::Expr(other)] if self.key_width(id) == 1 => {
                Ok(smallvec![self.cell(id, self.own_precision(&[id.min(other), id.max(other)], at))?])
            }
            [Key::Expr(id), _] => self.key(id, at),
            [Key::Column(variable, symbol), _] => {
                let cell = [self.binding(symbol, at.scope, None)?.position];
                self.key_cell(variable, &cell)
            }
            [Key::Member(symbol), _] => {
                let binding = self.binding(symbol, at.scope, None)?;
                Ok(smallvec![self.member_key(binding)?])
            }
        }
    }

    /// The member of a categorical set as a number, or else the index itself.
    fn member_key(&mut self, binding: Binding) -> Lowered<Expr> {
        let Some(SetKind::Categorical(members)) = binding.axis.set.map(|set| &self.model.sets[set].kind) else {
            let value = binding.value(&mut self.tape);
            return Ok(self.tape.convert(Type::F64, value));
        };
        // A text becomes a number so small that it is no identifier and no measurement.
        let code = |member: &Member| match member {
            Member::Integer(code) => (code.unsigned_abs() <= 1 << 53).then_some(*code as f64),
            Member::Text(text) => {
                Some(1e-300 * (1 + self.texts.partition_point(|other| *other < text.as_str())) as f64)
            }
        };
        let Some(values) = members.iter().map(code).collect::<Option<Vec<f64>>>() else {
            return Err(self.unsupported(None, "limit_exceeded", "a member that is a join key lies beyond ±2^53"));
        };
        let codes = self.literal_array(&Literal(Arc::new(Array { shape: vec![values.len()], values })), Type::F64)?;
        Ok(self.tape.read(codes, &[binding.position]))
    }

    /// `rank`: how many distinct keys are less, among the keys at every cell and every value of the indices.
    pub fn rank(&mut self, id: ExprId, parts: &[ExprId], at: At) -> Lowered<Expr> {
        if let [part] = *parts
            && matches!(self.model.exprs[part], Node::Coordinate(_, Some(_)))
        {
            let own = self.shape(id);
            let position = self.align(id, &own, at)?[0];
            return Ok(self.tape.convert(at.ty, position));
        }
        let (over, own) = (self.free_bindings(&[id], at), self.shape(id));
        let width: usize = parts.iter().map(|&part| self.key_width(part)).sum();
        let is_ragged = |set| matches!(self.model.sets[set].kind, SetKind::Ragged { .. });
        if width == 0 || !self.can_tabulate(&over) || over.iter().any(|binding| binding.axis.set.is_some_and(is_ragged))
        {
            return Err(self.unsupported(id, "unsupported_construct", "`rank` needs keys over dense ranges"));
        }
        let inner: Vec<Axis> = [Axis::plain(width as i64)].into_iter().chain(own.iter().copied()).collect();
        let keys = self.tabulate(&inner, &over, |this, scope, cell| {
            let at = at.within(scope).cell_of(&own, &cell[1..]);
            let parts = parts.iter().map(|&part| this.key(part, at)).collect::<Lowered<Vec<_>>>()?;
            Ok(this.choose(cell[0], &parts.into_iter().flatten().collect::<Subs>()))
        })?;
        let axes: Vec<Axis> = own.iter().copied().chain(axes_of(&over)).collect();
        let cell: Subs = self.align(id, &own, at)?.into_iter().chain(positions(&over)).collect();
        let sorted = self.routine(Routine::Matches { width }, [keys.value; 2])?;
        let item = self.flatten(&axes, &cell);
        let rank = self.dense_rank(sorted, cell_count(&axes), item);
        let faults = self.faults_of_all(keys);
        let rank = self.with_faults_of(faults, rank);
        Ok(self.tape.convert(at.ty, rank))
    }

    /// Given a join of keys with themselves, counts the runs of equal keys that come before an item's own.
    fn dense_rank(&mut self, sorted: Value, count: i64, item: Expr) -> Expr {
        let shape = extents(&[Axis::plain(count)]);
        let (slot, always) = (self.tape.axes(&shape)[0], self.tape.bool(true));
        let begin_of = |this: &mut Self, item: Expr| {
            let [begin, end] = [0, count].map(|offset| this.part(sorted, offset, item));
            (this.tape.convert(Type::Int, begin), this.tape.compare(CompareOp::Lt, begin, end))
        };
        let occupant = self.part(sorted, 2 * count, slot);
        let occupant = self.tape.convert(Type::Int, occupant);
        let begin = begin_of(self, occupant).0;
        let starts_run = self.tape.compare(CompareOp::Eq, begin, slot);
        let starts_run = self.tape.convert(Type::F64, starts_run);
        let runs = self.tape.scan(self.site.rule, &shape, (0, false), FoldOp::Add, always, starts_run);
        let (begin, is_ordered) = begin_of(self, item);
        let before = self.tape.offset(begin, -1);
        let rank = self.tape.read(runs, &[before]);
        self.guard(is_ordered, |_| "`rank` is given a key with a NaN".to_owned(), rank)
    }
}
