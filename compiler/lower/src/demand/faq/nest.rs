//! The loops of a `faq`, which are opened from the outside in. Throughout, `id` is the node that the `faq` is.

use super::join::InHand;
use crate::analysis::conditions::Condition;
use crate::analysis::loops::{invents_values, is_output, loop_order, parents, set_of, window};
use crate::analysis::sets::ring_of;
use crate::axes::{Axis, extents, show_axes};
use crate::build::loops::{Course, Nest, Order, check_level};
use crate::build::positions::clamped;
use crate::demand::lowerer::Lowerer;
use crate::place::{At, Binding, require_index};
use crate::refusal::{Lowered, Refusal};
use crate::shape::checks::checked_range;
use crate::shape::joins::conditions;
use esmc_model::{ExprId, Faq, SetKind, Symbol};
use esmc_tape::{CompareOp, Expr, Subs, Type};

impl Lowerer<'_> {
    /// The loops of a `faq` whose output indices are in scope.
    pub(super) fn nest(&mut self, id: ExprId, faq: &Faq, at: At) -> Lowered<Nest> {
        let mut conditions = conditions(&mut self.shapes(), id, faq)?;
        let reserved = self.sweep_levels();
        let mut nest = Nest::inside(&mut self.writer.tape, at.scope, reserved)?;
        if !faq.distinct {
            self.confine_outputs(id, faq, &mut nest, at.scope)?;
        }

        let order = loop_order(self.system, faq);
        for opened in 0..order.len() {
            let level = nest.next_level();
            let course = self.course(id, faq, &order[opened..], level, &mut conditions, at.within(&nest.scope))?;
            let counter = nest.add_loop(&mut self.writer.tape, course.start, course.end);
            let index = self.visit(id, faq, &course, counter, &nest.scope)?;
            nest.scope.push(index);
            if !course.is_whole(&self.writer.tape) {
                self.writer.mark_narrowed(counter);
            }
        }

        let rest_hold = self.all_hold(&conditions, at.within(&nest.scope))?;
        nest.require(&mut self.writer.tape, rest_hold);
        Ok(nest)
    }

    /// An output index over a ragged set or a ring runs on past the members that there are. No term counts there.
    fn confine_outputs(&mut self, id: ExprId, faq: &Faq, nest: &mut Nest, scope: &[Binding]) -> Lowered<()> {
        for (k, &output) in scope.iter().enumerate().filter(|(_, index)| is_output(faq, index.symbol)) {
            let Some(len) = self.present_len(id, faq, output.symbol, output.axis, scope)? else { continue };
            let exists = self.writer.tape.compare(CompareOp::Lt, output.position, len);
            nest.require(&mut self.writer.tape, exists);
            nest.scope[k] = self.with_member(id, faq, output, scope)?;
        }
        Ok(())
    }

    /// The course of the first of the `waiting` indices. Conditions that it makes sure of are taken from the list.
    pub(super) fn course(
        &mut self,
        id: ExprId,
        faq: &Faq,
        waiting: &[Symbol],
        level: usize,
        conditions: &mut Vec<Condition>,
        at: At,
    ) -> Lowered<Course> {
        check_level(level)?;
        let symbol = waiting[0];
        let axis = checked_range(&mut self.shapes(), id, faq, symbol)?;
        let present_len = self.present_len(id, faq, symbol, axis, at.scope)?;
        let start = self.writer.tape.int(0);
        let end = present_len.unwrap_or_else(|| self.writer.tape.int(axis.len));
        let mut course = Course { symbol, axis, start, end, order: Order::Ascending };

        // The conditions are tried with the index over its whole range. Members come in no order that could be used.
        let counter = self.writer.tape.counter(level, start, end);
        let index = self.visit(id, faq, &course, counter, at.scope)?;
        if index.member.is_some() {
            return Ok(course);
        }
        let in_hand = InHand { index, waiting };

        // Rows take the place of the bounds, so they must start from all the conditions.
        let mut before_narrowing = conditions.clone();
        let is_pinned = self.narrow(&mut course, in_hand, conditions, at)?;
        if window(self.system, faq).is_some_and(|window| window.is_reverse != (axis.step < 0)) {
            course.order = Order::Descending;
        } else if !is_pinned
            && present_len.is_none()
            && let Some(rows) =
                self.partners(faq, in_hand, !course.is_whole(&self.writer.tape), &mut before_narrowing, at)?
        {
            *conditions = before_narrowing;
            course.follow(&mut self.writer.tape, rows);
        }
        Ok(course)
    }

    /// The index at one value of its loop's counter.
    pub(super) fn visit(
        &mut self,
        id: ExprId,
        faq: &Faq,
        course: &Course,
        counter: Expr,
        scope: &[Binding],
    ) -> Lowered<Binding> {
        let index = course.index_at(&mut self.writer.tape, counter);
        self.with_member(id, faq, index, scope)
    }

    /// How many values an index takes at present, if that can be fewer than its axis has.
    fn present_len(
        &mut self,
        id: ExprId,
        faq: &Faq,
        symbol: Symbol,
        axis: Axis,
        scope: &[Binding],
    ) -> Lowered<Option<Expr>> {
        let model = self.system.model;
        let Some(set) = set_of(faq, symbol) else { return Ok(None) };
        if let Some(ring) = ring_of(model, set) {
            return Ok(Some(self.ring(ring)?.vertex_count(&mut self.writer.tape)));
        }
        let SetKind::Ragged { offsets, .. } = model.sets[set].kind else { return Ok(None) };

        let name = &model.sets[set].name;
        let row = self.ragged_row(id, faq, symbol, scope)?;
        let rows = self.shapes().of_variable(offsets);
        if row.len() != rows.len() {
            let text = format!("a row of the ragged set `{name}` is chosen by {} indices, listed in `of`", rows.len());
            return Err(Refusal::shape_mismatch(id, text));
        }
        let len = self.variable_cell(offsets, &row)?;

        let writer = &mut self.writer;
        let len = writer.tape.convert(Type::Int, len);
        let most = writer.tape.int(axis.len);
        let exists = writer.tape.in_box(&row, &extents(&rows));
        let fits = writer.tape.compare(CompareOp::Le, len, most);
        let len = writer.guard(exists, || format!("the ragged set `{name}` has no such row"), len);
        let len = writer.guard(fits, || format!("a row of the ragged set `{name}` is longer than its `values`"), len);
        Ok(Some(clamped(&mut writer.tape, len, axis.len)))
    }

    /// The index, with the member that it stands for if it runs over a ragged set in a `faq` that invents values.
    pub(super) fn with_member(&mut self, id: ExprId, faq: &Faq, index: Binding, scope: &[Binding]) -> Lowered<Binding> {
        let model = self.system.model;
        let values = match index.axis.set.map(|set| &model.sets[set].kind) {
            Some(&SetKind::Ragged { values, .. }) if invents_values(&model.exprs, faq) => values,
            _ => return Ok(Binding { member: None, ..index }),
        };
        let mut cell = self.ragged_row(id, faq, index.symbol, scope)?;
        cell.push(index.position);
        let shape = self.shapes().of_variable(values);
        if shape.len() != cell.len() {
            let name = self.system.name(values);
            let text = format!("`{name}` has the shape {}, which is no list of rows", show_axes(model, &shape));
            return Err(Refusal::shape_mismatch(id, text));
        }
        let member = self.variable_cell(values, &cell)?;
        Ok(Binding { member: Some(self.writer.tape.convert(Type::Int, member)), ..index })
    }

    /// The row of a ragged range, as a cell of its `offsets`.
    fn ragged_row(&mut self, id: ExprId, faq: &Faq, symbol: Symbol, scope: &[Binding]) -> Lowered<Subs> {
        let model = self.system.model;
        let position = |parent| Ok(require_index(model, scope, parent, Some(id))?.as_subscript(&mut self.writer.tape));
        parents(model, faq, symbol).into_iter().map(position).collect()
    }
}
