//! The result of a `faq`. Throughout, `id` is the node that the `faq` is.

use crate::analysis::conditions::Condition;
use crate::analysis::loops::{Window, loop_order, window};
use crate::analysis::patterns::conjuncts;
use crate::analysis::sets::has_fixed_size;
use crate::build::loops::{any_of, is_best};
use crate::build::positions::own_cell;
use crate::build::scan::Scan;
use crate::demand::lowerer::Lowerer;
use crate::place::{At, Binding, Scope, axes_of, can_tabulate, positions, rebind, require_index};
use crate::refusal::Lowered;
use crate::shape::checks::{checked_range, output_bindings};
use esmc_model::{ExprId, Faq, Node, Reduce, Symbol};
use esmc_tape::{CompareOp, Expr, FoldOp, Type};

impl Lowerer<'_> {
    /// A cell of the result, along its own axes.
    pub(in crate::demand) fn faq(&mut self, id: ExprId, faq: &Faq, at: At) -> Lowered<Expr> {
        // The node that produces a set is 1 at each member.
        if faq.distinct {
            let one = self.writer.tape.literal(at.ty, 1.0);
            return Ok(self.members(id)?.guard(&mut self.writer.tape, one));
        }

        // A number that some index round it does not change is computed once for each value of the others.
        let over = self.system.traits.used_bindings(&[id], at.scope);
        if faq.output.is_empty() && over.len() < at.scope.len() && self.is_worth_a_table(id, &over) {
            let table = self.tabulate(&[], &over, |this, scope, _| this.cell(id, at.within(scope)))?;
            return Ok(table.load(&mut self.writer.tape, &positions(&over)));
        }

        let outputs = output_bindings(&mut self.shapes(), id, faq, at.cell)?;
        self.reduce(id, faq, &outputs, at)
    }

    /// Whether an expression can be computed beforehand for every value of some indices, and none would go unread.
    fn is_worth_a_table(&self, id: ExprId, over: &[Binding]) -> bool {
        self.writer.are_dense(over) && can_tabulate(over) && !self.reads_sweep(id)
    }

    /// The result at given values of the output indices.
    pub(in crate::demand) fn reduce(&mut self, id: ExprId, faq: &Faq, outputs: &[Binding], at: At) -> Lowered<Expr> {
        let mut scope = self.system.traits.used_bindings(&[id], at.scope);
        scope.extend_from_slice(outputs);
        let at = at.within(&scope);
        let result = match faq.reduce {
            Reduce::Sum => self.total(id, faq, FoldOp::Add, at)?,
            Reduce::Product => self.total(id, faq, FoldOp::Mul, at)?,
            Reduce::Max => self.total(id, faq, FoldOp::Max, at)?,
            Reduce::Min => self.total(id, faq, FoldOp::Min, at)?,
            Reduce::Any => {
                let greatest = self.total(id, faq, FoldOp::Max, at)?;
                any_of(&mut self.writer.tape, greatest, at.ty)
            }
            Reduce::ArgMin(symbol) => return self.index_of_best(id, faq, FoldOp::Min, symbol, at),
            Reduce::ArgMax(symbol) => return self.index_of_best(id, faq, FoldOp::Max, symbol, at),
        };
        Ok(self.guard_derived_ranges(faq, result))
    }

    /// The terms, combined by `op`.
    fn total(&mut self, id: ExprId, faq: &Faq, op: FoldOp, at: At) -> Lowered<Expr> {
        if faq.joins.is_empty()
            && let Some(window) = window(self.system, faq)
            && let Some(total) = self.running_total(id, faq, op, window, at)?
        {
            return Ok(total);
        }
        let nest = self.nest(id, faq, at)?;
        let term = self.term(faq, at.within(&nest.scope))?;
        Ok(nest.fold(&mut self.writer.tape, op, term))
    }

    /// The body at one point.
    fn term(&mut self, faq: &Faq, at: At) -> Lowered<Expr> {
        // The rank of an index set is the position of the innermost index over it.
        if let Node::Rank(operands) = self.system.node(faq.body)
            && let [operand] = operands[..]
            && let Node::Coordinate(_, Some(set)) = *self.system.node(operand)
            && let Some(index) = at.scope.iter().rev().find(|index| index.axis.set == Some(set))
        {
            return Ok(self.writer.tape.convert(at.ty, index.position));
        }
        if faq.reduce == Reduce::Any && !loop_order(self.system, faq).is_empty() {
            let holds = self.truth(faq.body, at)?;
            return Ok(self.writer.tape.convert(at.ty, holds));
        }
        self.cell(faq.body, at)
    }

    /// The total over a window, if one running total can serve every place of its edge.
    fn running_total(&mut self, id: ExprId, faq: &Faq, op: FoldOp, window: Window, at: At) -> Lowered<Option<Expr>> {
        let system = self.system;
        let mut masks = conjuncts(&system.model.exprs, faq.filter);
        masks.retain(|&mask| mask != window.condition);
        let terms_use = |symbol: Symbol| masks.iter().chain([&faq.body]).any(|&id| system.traits.uses(id, symbol));

        let axis = checked_range(&mut self.shapes(), id, faq, window.inner)?;
        let edge = require_index(system.model, at.scope, window.edge, Some(id))?;
        if axis.step != 1 || terms_use(window.edge) || self.reads_sweep(id) {
            return Ok(None);
        }

        // The table runs over the indices that the terms use, and over the reduced one in place of the edge.
        let mut over: Scope =
            at.scope.iter().filter(|index| index.symbol == window.edge || terms_use(index.symbol)).copied().collect();
        let along = over.iter().position(|index| index.symbol == window.edge).unwrap_or(0);
        over[along] = Binding { symbol: window.inner, axis, ..edge };
        let has_fixed_sizes = at.scope.iter().chain(&over).all(|index| has_fixed_size(system.model, index.axis));
        if !has_fixed_sizes || !can_tabulate(&over) {
            return Ok(None);
        }

        let scope = rebind(&over, &own_cell(&mut self.writer.tape, &axes_of(&over)));
        let masks: Vec<Condition> = masks.iter().copied().map(Condition::Holds).collect();
        let counts = self.outside_sweep(|this| this.all_hold(&masks, at.within(&scope)))?;
        let term = self.outside_sweep(|this| this.term(faq, at.within(&scope)))?;

        let scan = Scan { window, op, over, along };
        let totals = scan.totals(&mut self.writer, counts, term);
        Ok(Some(scan.total_at(&mut self.writer.tape, totals, edge, at.ty)))
    }

    /// `argmin` or `argmax`: the least value of an index at which the body is at its best.
    fn index_of_best(&mut self, id: ExprId, faq: &Faq, op: FoldOp, symbol: Symbol, at: At) -> Lowered<Expr> {
        let compared = self.system.in_own_precision(&[faq.body], at);
        let best = if self.is_worth_a_table(id, at.scope) {
            let entry = |this: &mut Self, scope: &[Binding], _: &[Expr]| this.best(id, faq, op, compared.within(scope));
            self.tabulate(&[], at.scope, entry)?.load(&mut self.writer.tape, &positions(at.scope))
        } else {
            self.best(id, faq, op, compared)?
        };

        // A second pass looks for the points at which the body has that value.
        let mut nest = self.nest(id, faq, compared)?;
        let term = self.cell(faq.body, compared.within(&nest.scope))?;
        let tape = &mut self.writer.tape;
        let is_best = is_best(tape, term, best);
        nest.require(tape, is_best);
        let candidate = require_index(self.system.model, &nest.scope, symbol, Some(id))?.value(tape);
        let candidate = tape.convert(Type::F64, candidate);
        let least = nest.fold(tape, FoldOp::Min, candidate);

        let none = tape.float(f64::INFINITY);
        let is_found = tape.compare(CompareOp::Lt, least, none);
        let name = if op == FoldOp::Min { "argmin" } else { "argmax" };
        let least = self.writer.guard(is_found, || format!("`{name}` has no candidate"), least);
        let least = self.guard_derived_ranges(faq, least);
        Ok(self.writer.tape.convert(at.ty, least))
    }

    /// The least or the greatest value of the body.
    fn best(&mut self, id: ExprId, faq: &Faq, op: FoldOp, at: At) -> Lowered<Expr> {
        let nest = self.nest(id, faq, at)?;
        let term = self.cell(faq.body, at.within(&nest.scope))?;
        Ok(nest.fold(&mut self.writer.tape, op, term))
    }
}
