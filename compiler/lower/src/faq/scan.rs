//! Prefix reductions in linear time: one running total, which every cell reads.

use super::join::Condition;
use super::narrow::mirrored;
use super::ranges::is_output;
use crate::analysis::conjuncts;
use crate::context::{Lowered, Lowerer};
use crate::expr::Stored;
use crate::place::{At, Binding, Scope, axes_of, extents, positions, rebind};
use esmc_model::{ExprId, Faq, Node, Op, Symbol};
use esmc_tape::{BinaryOp, Expr, FoldOp, Subs};

/// The values of the one reduced index that count: those up to `edge + shift`, or from there on.
#[derive(Clone, Copy)]
pub struct Window {
    condition: ExprId,
    inner: Symbol,
    edge: Symbol,
    shift: i64,
    /// Whether the window runs to the end of the range, and is folded from there.
    pub is_reverse: bool,
}

impl Lowerer<'_> {
    /// The window of a scan. The format folds it in reverse only where a bare comparison with an output index is
    /// the whole filter; any other suffix is folded upwards, and so has no running total.
    pub(super) fn window(&self, faq: &Faq) -> Option<Window> {
        let &[inner] = &self.loop_order(faq)[..] else { return None };
        conjuncts(self.model, faq.filter).into_iter().find_map(|condition| {
            let Node::Apply(op @ (Op::Lt | Op::Le | Op::Gt | Op::Ge), sides) = &self.model.exprs[condition] else {
                return None;
            };
            let (a, b) = (self.as_shifted(sides[0])?, self.as_shifted(sides[1])?);
            let (op, own, (edge, ahead)) = if a.0 == inner { (*op, a, b) } else { (mirrored(*op), b, a) };
            let is_reverse = matches!(op, Op::Gt | Op::Ge);
            let is_bare = faq.filter == Some(condition) && (own.1, ahead) == (0, 0) && is_output(faq, edge);
            let shift = ahead - own.1 + i64::from(op == Op::Gt) - i64::from(op == Op::Lt);
            let window = Window { condition, inner, edge, shift, is_reverse };
            (own.0 == inner && edge != inner && (is_bare || !is_reverse)).then_some(window)
        })
    }

    /// The result of a `faq` that is a scan.
    pub(super) fn scan(&mut self, id: ExprId, faq: &Faq, op: FoldOp, at: At) -> Lowered<Option<Expr>> {
        let Some(window) = self.window(faq).filter(|_| faq.joins.is_empty()) else { return Ok(None) };
        let mut masks = conjuncts(self.model, faq.filter);
        masks.retain(|&mask| mask != window.condition);
        let parts = [&masks[..], &[faq.body]].concat();
        let (axis, edge) = (self.range_axis(id, faq, window.inner)?, self.binding(window.edge, at.scope, Some(id))?);
        if axis.step != 1 || parts.iter().any(|&part| self.uses(part, window.edge)) || self.reads_sweep(id) {
            return Ok(None);
        }
        let is_needed = |binding: &&Binding| {
            binding.symbol == window.edge || parts.iter().any(|&part| self.uses(part, binding.symbol))
        };
        let mut over: Scope = at.scope.iter().filter(is_needed).copied().collect();
        let along = over.iter().position(|binding| binding.symbol == window.edge).unwrap_or(0);
        over[along] = Binding { symbol: window.inner, axis, ..edge };
        let is_dense = |binding: &Binding| binding.axis.set.is_none_or(|set| self.has_fixed_size(set));
        if !self.can_tabulate(&over) || !at.scope.iter().chain(&over).all(is_dense) {
            return Ok(None);
        }
        let totals = self.running_totals(faq, &masks, &over, (op, along, window.is_reverse), at)?;

        let last = edge.value(&mut self.tape);
        let last = self.tape.offset(last, window.shift - axis.start);
        let (bound, limit) = if window.is_reverse { (BinaryOp::Max, 0) } else { (BinaryOp::Min, axis.len - 1) };
        let (mut cell, limit): (Subs, _) = (positions(&over), self.tape.int(limit));
        cell[along] = self.tape.binary(bound, last, limit);
        let (total, identity) = (self.load(totals, &cell), self.tape.identity(op, at.ty));
        let has_terms = self.tape.in_range(cell[along], extents(&[axis])[0]);
        Ok(Some(self.tape.select(has_terms, total, identity)))
    }

    fn running_totals(
        &mut self,
        faq: &Faq,
        masks: &[ExprId],
        over: &[Binding],
        (op, along, is_reverse): (FoldOp, usize, bool),
        at: At,
    ) -> Lowered<Stored> {
        let shape = extents(&axes_of(over));
        let scope = rebind(over, &self.tape.axes(&shape));
        let (always, at) = (self.tape.bool(true), at.within(&scope));
        let (counts, term) = self.outside_sweep(|this| {
            let masks: Vec<_> = masks.iter().map(|&mask| Condition::Holds(mask)).collect();
            Ok((this.all_hold(&masks, at)?, this.term(faq, at)?))
        })?;
        let counted = self.tape.select(counts, term, self.tape.unguarded(term));
        let (rule, direction) = (self.site.rule, (along, is_reverse));
        let value = self.tape.scan(rule, &shape, direction, op, self.tape.unguarded(counts), self.tape.unguarded(term));
        let causes = self
            .split_fault(counted)
            .0
            .map(|cause| self.tape.scan(rule, &shape, direction, FoldOp::Min, always, cause));
        Ok(Stored { value, causes })
    }
}
