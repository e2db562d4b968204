//! The values that the indices of a `faq` take.

use crate::analysis::reachable;
use crate::context::{Lowered, Lowerer};
use crate::limits::MAX_CELLS;
use crate::place::{Axes, Axis, Binding, extents};
use esmc_model::{ExprId, Faq, Node, Op, Range, Reduce, SetId, SetKind, Symbol};
use esmc_tape::{CompareOp, Expr, Subs, Type};

/// The range that a `faq` declares for one of its indices.
pub fn range_of(faq: &Faq, symbol: Symbol) -> &Range {
    faq.ranges.iter().find(|(bound, _)| *bound == symbol).map_or(&Range::Inferred, |(_, range)| range)
}

/// Whether the index is one of the result's axes.
pub fn is_output(faq: &Faq, symbol: Symbol) -> bool {
    faq.output.contains(&Some(symbol))
}

impl Lowerer<'_> {
    pub fn faq_shape(&mut self, id: ExprId, faq: &Faq) -> Axes {
        if faq.distinct {
            return [self.members_axis(id)].into_iter().collect();
        }
        let axis = |symbol: &Option<Symbol>| {
            let axis = symbol.and_then(|symbol| self.find_axis(faq, symbol));
            axis.map_or(Axis::plain(1), |axis| Axis { start: 1, step: 1, ..axis })
        };
        faq.output.iter().map(axis).collect()
    }

    /// The values of one index, if they can be found.
    pub fn find_axis(&mut self, faq: &Faq, symbol: Symbol) -> Option<Axis> {
        match *range_of(faq, symbol) {
            Range::Dense { start, step, stop } => {
                let steps = ((i128::from(stop) - i128::from(start)) * i128::from(step.signum()))
                    .div_euclid(i128::from(step).abs());
                Some(Axis { start, step, ..Axis::plain((steps + 1).clamp(0, i64::MAX.into()) as i64) })
            }
            Range::Set(set, _) => {
                // The positions in a ragged row have no set of their own by which they could align.
                let declared = !matches!(self.model.sets[set].kind, SetKind::Ragged { .. });
                Some(Axis { declared, ..self.set_axis(set) })
            }
            Range::Inferred => self.infer_axis(faq, symbol),
        }
    }

    pub fn range_axis(&mut self, id: ExprId, faq: &Faq, symbol: Symbol) -> Lowered<Axis> {
        let name = self.model.exprs.name(symbol);
        if let Range::Set(set, _) = *range_of(faq, symbol) {
            self.require_set(set)?;
        }
        let Some(axis) = self.find_axis(faq, symbol) else {
            let text = format!("the range of `{name}` is not declared, and the arrays that it subscripts settle none");
            return Err(self.invalid(id, "unbound_index_symbol", text));
        };
        let is_small = |number: i64, limit: i64| number.unsigned_abs() <= limit.unsigned_abs();
        if axis.len > MAX_CELLS
            || !is_small(axis.start, 1 << 50)
            || !is_small(axis.step, 1 << 50 >> (axis.len + 1).ilog2())
        {
            let text = format!("the range of `{name}` is beyond the limit of {MAX_CELLS} values within ±2^50");
            return Err(self.unsupported(id, "limit_exceeded", text));
        }
        Ok(axis)
    }

    /// The values at which every subscript `symbol + constant` is in range. Those without a constant must agree.
    fn infer_axis(&mut self, faq: &Faq, symbol: Symbol) -> Option<Axis> {
        let model = self.model;
        let (mut first, mut last, mut whole) = (i64::MIN, i64::MAX, None::<Axis>);
        let nodes = [Some(faq.body), faq.filter, faq.key].into_iter().flatten();
        let nodes: Vec<ExprId> = nodes.flat_map(|root| reachable(model, root, |id| self.uses(id, symbol))).collect();
        for id in nodes {
            let Node::Index(array, subscripts) = &model.exprs[id] else { continue };
            for (&subscript, axis) in subscripts.iter().zip(self.shape(*array)) {
                let Some((_, shift)) = self.as_shifted(subscript).filter(|&(found, _)| found == symbol) else {
                    continue;
                };
                if shift == 0 && whole.replace(axis).is_some_and(|other| other.len != axis.len) {
                    return None;
                }
                (first, last) = (first.max(1 - shift), last.min(axis.len.saturating_sub(shift)));
            }
        }
        let len = (first > i64::MIN).then(|| last.saturating_sub(first).saturating_add(1).max(0))?;
        let set = whole.filter(|axis| axis.len == len).and_then(|axis| axis.set);
        Some(Axis { start: first, set, ..Axis::plain(len) })
    }

    /// An expression as an index plus a whole number.
    pub fn as_shifted(&self, id: ExprId) -> Option<(Symbol, i64)> {
        let exprs = &self.model.exprs;
        let whole = |number: f64| (number.fract() == 0.0 && number.abs() < 1e12).then_some(number as i64);
        match &exprs[id] {
            Node::Loop(symbol) => Some((*symbol, 0)),
            Node::Apply(op @ (Op::Add | Op::Sub), operands) if operands.len() == 2 => {
                match (op, &exprs[operands[0]], &exprs[operands[1]]) {
                    (Op::Add, Node::Loop(symbol), Node::Number(by))
                    | (Op::Add, Node::Number(by), Node::Loop(symbol)) => Some((*symbol, whole(by.0)?)),
                    (Op::Sub, Node::Loop(symbol), Node::Number(by)) => Some((*symbol, -whole(by.0)?)),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// The indices that select the row of a ragged range: those that it names, or else those over the parent sets.
    pub(super) fn parents(&self, faq: &Faq, symbol: Symbol) -> Vec<Symbol> {
        let Range::Set(set, named) = range_of(faq, symbol) else { return Vec::new() };
        let SetKind::Ragged { parents, .. } = &self.model.sets[*set].kind else { return Vec::new() };
        let over = |parent: &SetId| {
            let mut found = faq.ranges.iter().filter(|(_, range)| matches!(range, Range::Set(set, _) if set == parent));
            found.next().filter(|_| found.next().is_none()).map(|(symbol, _)| *symbol)
        };
        if named.is_empty() { parents.iter().filter_map(over).collect() } else { named.clone() }
    }

    /// The row of a ragged range, as a cell of its `offsets`.
    fn row(&mut self, id: ExprId, faq: &Faq, symbol: Symbol, scope: &[Binding]) -> Lowered<Subs> {
        let parents = self.parents(faq, symbol);
        let position = |parent: Symbol| {
            let subscript = self.binding(parent, scope, Some(id))?.value(&mut self.tape);
            Ok(self.tape.offset(subscript, -1))
        };
        parents.into_iter().map(position).collect()
    }

    /// How many values an index takes at present, if that can be fewer than its axis has.
    pub(super) fn present_len(
        &mut self,
        id: ExprId,
        faq: &Faq,
        (symbol, axis): (Symbol, Axis),
        scope: &[Binding],
    ) -> Lowered<Option<Expr>> {
        let (model, Range::Set(set, _)) = (self.model, range_of(faq, symbol)) else { return Ok(None) };
        let (name, offsets) = match model.sets[*set].kind {
            SetKind::Ragged { offsets, .. } => (&model.sets[*set].name, offsets),
            SetKind::Derived { producer, .. } if matches!(model.exprs[producer], Node::IntersectPolygon(..)) => {
                return self.ring_len(producer).map(Some);
            }
            _ => return Ok(None),
        };
        let (row, rows) = (self.row(id, faq, symbol, scope)?, self.variable_shape(offsets));
        if row.len() != rows.len() {
            let text = format!("a row of the ragged set `{name}` is chosen by {} indices, listed in `of`", rows.len());
            return Err(self.invalid(id, "array_shape_mismatch", text));
        }
        let len = self.variable_cell(offsets, &row)?;
        let len = self.tape.convert(Type::Int, len);
        let (most, exists) = (self.tape.int(axis.len), self.tape.in_box(&row, &extents(&rows)));
        let fits = self.tape.compare(CompareOp::Le, len, most);
        let len = self.guard(exists, |_| format!("the ragged set `{name}` has no such row"), len);
        let len = self.guard(fits, |_| format!("a row of the ragged set `{name}` is longer than its `values`"), len);
        Ok(Some(self.clamped(len, 0, axis.len)))
    }

    /// The member that an index over a ragged set stands for, in a node that invents values.
    pub(super) fn member(
        &mut self,
        id: ExprId,
        faq: &Faq,
        binding: Binding,
        scope: &[Binding],
    ) -> Lowered<Option<Expr>> {
        let model = self.model;
        let is_arg = |faq: &Faq| matches!(faq.reduce, Reduce::ArgMin(_) | Reduce::ArgMax(_));
        let invents = faq.distinct
            || faq.key.is_some()
            || is_arg(faq)
            || matches!(&model.exprs[faq.body], Node::Skolem(_) | Node::Rank(_));
        let Some(&SetKind::Ragged { values, .. }) = binding.axis.set.map(|set| &model.sets[set].kind) else {
            return Ok(None);
        };
        if !invents {
            return Ok(None);
        }
        let mut cell = self.row(id, faq, binding.symbol, scope)?;
        cell.push(binding.position);
        let shape = self.variable_shape(values);
        if shape.len() != cell.len() {
            let text = format!("`{}` has the shape {}, which is no list of rows", self.name(values), self.show(&shape));
            return Err(self.invalid(id, "array_shape_mismatch", text));
        }
        let member = self.variable_cell(values, &cell)?;
        Ok(Some(self.tape.convert(Type::Int, member)))
    }
}
