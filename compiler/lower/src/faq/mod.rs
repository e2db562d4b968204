//! `faq`: a map over some indices, and a reduction over the others.

mod derived;
mod join;
mod key;
mod narrow;
mod nest;
mod ranges;
mod scan;

pub use derived::Members;
pub use join::Envelope;
pub use key::member_texts;
pub use nest::Rows;

use crate::context::{Lowered, Lowerer};
use crate::place::{At, Binding, Scope, lookup, positions};
use esmc_model::{ExprId, Faq, Node, Reduce, Symbol};
use esmc_tape::{CompareOp, Expr, FoldOp, Type};

impl Lowerer<'_> {
    /// A cell of the result, along its own axes.
    pub fn faq(&mut self, id: ExprId, faq: &Faq, at: At) -> Lowered<Expr> {
        if faq.distinct {
            return self.membership(id, at);
        }
        // A number that some index round it does not change is computed once for each value of the others.
        let over = self.free_bindings(&[id], at);
        let is_shared = faq.output.is_empty() && over.len() < at.scope.len() && over.iter().all(|&b| self.is_dense(b));
        if is_shared && self.can_tabulate(&over) && !self.reads_sweep(id) {
            let table = self.tabulate(&[], &over, |this, scope, _| this.cell(id, at.within(scope)))?;
            return Ok(self.load(table, &positions(&over)));
        }
        let outputs = self.output_bindings(id, faq, at.cell)?;
        self.reduce(id, faq, &outputs, at)
    }

    /// Whether an index takes every value of its axis, so that a table over it wastes no work.
    fn is_dense(&self, binding: Binding) -> bool {
        let is_plain = matches!(self.tape[binding.position], esmc_tape::Node::Index { .. })
            && !self.narrowed.contains(&binding.position);
        is_plain || binding.axis.len == 1
    }

    /// The output indices at one cell.
    pub fn output_bindings(&mut self, id: ExprId, faq: &Faq, cell: &[Expr]) -> Lowered<Scope> {
        let mut outputs = Scope::new();
        for (symbol, &position) in faq.output.iter().zip(cell).filter_map(|(symbol, at)| Some(((*symbol)?, at))) {
            if lookup(&outputs, symbol).is_some() {
                let text = format!("the output index `{}` is listed twice", self.model.exprs.name(symbol));
                return Err(self.invalid(id, "array_shape_mismatch", text));
            }
            outputs.push(Binding { symbol, axis: self.range_axis(id, faq, symbol)?, position, member: None });
        }
        Ok(outputs)
    }

    /// The result at given values of the output indices.
    pub fn reduce(&mut self, id: ExprId, faq: &Faq, outputs: &[Binding], at: At) -> Lowered<Expr> {
        let mut scope = self.free_bindings(&[id], at);
        scope.extend_from_slice(outputs);
        let at = at.within(&scope);
        let op = match faq.reduce {
            Reduce::Sum => FoldOp::Add,
            Reduce::Product => FoldOp::Mul,
            Reduce::Max | Reduce::Any => FoldOp::Max,
            Reduce::Min => FoldOp::Min,
            Reduce::ArgMin(symbol) => return self.witness(id, faq, (FoldOp::Min, symbol), at),
            Reduce::ArgMax(symbol) => return self.witness(id, faq, (FoldOp::Max, symbol), at),
        };
        let mut total = match self.scan(id, faq, op, at)? {
            Some(total) => total,
            None => {
                let nest = self.nest(id, faq, at)?;
                let term = self.term(faq, at.within(&nest.scope))?;
                self.fold(&nest, op, term)
            }
        };
        if faq.reduce == Reduce::Any {
            let none = self.tape.literal(at.ty, 0.0);
            let is_absent = self.tape.identity(op, at.ty);
            let is_absent = self.tape.compare(CompareOp::Eq, total, is_absent);
            total = self.tape.select(is_absent, none, total);
        }
        Ok(self.guard_derived_ranges(faq, total))
    }

    /// The body at one point.
    fn term(&mut self, faq: &Faq, at: At) -> Lowered<Expr> {
        if let Node::Rank(operands) = &self.model.exprs[faq.body]
            && let [operand] = operands[..]
            && let Node::Coordinate(_, Some(set)) = self.model.exprs[operand]
            && let Some(binding) = at.scope.iter().rev().find(|binding| binding.axis.set == Some(set))
        {
            return Ok(self.tape.convert(at.ty, binding.position));
        }
        if faq.reduce != Reduce::Any || self.loop_order(faq).is_empty() {
            return self.cell(faq.body, at);
        }
        let holds = self.truth(faq.body, at)?;
        Ok(self.tape.convert(at.ty, holds))
    }

    /// `argmin` or `argmax`: the least value of an index at which the body is at its best.
    fn witness(&mut self, id: ExprId, faq: &Faq, (op, symbol): (FoldOp, Symbol), at: At) -> Lowered<Expr> {
        let metric = self.own_precision(&[faq.body], at);
        let best = |this: &mut Self, scope: &[Binding], _: &[Expr]| {
            let nest = this.nest(id, faq, metric.within(scope))?;
            let term = this.cell(faq.body, metric.within(&nest.scope))?;
            Ok(this.fold(&nest, op, term))
        };
        let is_dense = at.scope.iter().all(|&binding| self.is_dense(binding));
        let best = if is_dense && self.can_tabulate(at.scope) && !self.reads_sweep(id) {
            let table = self.tabulate(&[], at.scope, best)?;
            self.load(table, &positions(at.scope))
        } else {
            best(self, at.scope, &[])?
        };
        let mut nest = self.nest(id, faq, metric)?;
        let term = self.cell(faq.body, metric.within(&nest.scope))?;
        let is_equal = self.tape.compare(CompareOp::Eq, term, best);
        // One NaN makes the best NaN, so the first NaN wins.
        let is_nan = self.tape.compare(CompareOp::Ne, term, term);
        let is_best = self.tape.binary(esmc_tape::BinaryOp::Or, is_equal, is_nan);
        nest.filter = self.and_then(nest.filter, is_best);
        let candidate = self.binding(symbol, &nest.scope, Some(id))?.value(&mut self.tape);
        let candidate = self.tape.convert(Type::F64, candidate);
        let (least, none) = (self.fold(&nest, FoldOp::Min, candidate), self.tape.float(f64::INFINITY));
        let is_found = self.tape.compare(CompareOp::Lt, least, none);
        let name = if op == FoldOp::Min { "argmin" } else { "argmax" };
        let least = self.guard(is_found, |_| format!("`{name}` has no candidate"), least);
        let least = self.guard_derived_ranges(faq, least);
        Ok(self.tape.convert(at.ty, least))
    }
}
