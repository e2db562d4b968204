//! The loops of a reduction.
//!
//! They nest in the order of their names, a ragged one inside its parents. Each visits as few values as its
//! conditions allow, and always in ascending order, so the result has the bits of the full product.

use super::join::Condition;
use super::ranges::is_output;
use crate::context::{Lowered, Lowerer};
use crate::limits::MAX_LOOPS;
use crate::place::{At, Axis, Binding, Scope};
use esmc_model::{ExprId, Faq, Symbol};
use esmc_tape::{CompareOp, Expr, Fold, FoldOp, Value};
use smallvec::SmallVec;

/// Loops, and the condition under which a point counts.
pub struct Nest {
    pub level: usize,
    pub bounds: SmallVec<[(Expr, Expr); 2]>,
    pub filter: Expr,
    /// The indices at a point.
    pub scope: Scope,
}

/// The rows that a routine found, each the partners of one left item.
#[derive(Clone, Copy)]
pub struct Rows {
    pub result: Value,
    /// The number of left items.
    pub count: i64,
    /// The number of columns in all rows together.
    pub room: i64,
    /// The present left item.
    pub row: Expr,
}

/// The values that one loop visits.
pub struct Course {
    pub symbol: Symbol,
    pub axis: Axis,
    pub start: Expr,
    pub end: Expr,
    pub order: Order,
}

/// How the counter of a loop gives the position of its index.
pub enum Order {
    Ascending,
    Descending,
    Listed(Rows),
}

impl Lowerer<'_> {
    /// The loops of a `faq` whose output indices are in scope.
    pub(super) fn nest(&mut self, id: ExprId, faq: &Faq, at: At) -> Lowered<Nest> {
        let mut conditions = self.conditions(id, faq)?;
        let mut nest = self.open_nest(at.scope)?;
        for k in (0..at.scope.len()).filter(|&k| is_output(faq, at.scope[k].symbol) && !faq.distinct) {
            let output = at.scope[k];
            if let Some(len) = self.present_len(id, faq, (output.symbol, output.axis), at.scope)? {
                let exists = self.tape.compare(CompareOp::Lt, output.position, len);
                nest.filter = self.and_then(nest.filter, exists);
                nest.scope[k].member = self.member(id, faq, output, at.scope)?;
            }
        }
        let mut waiting = self.loop_order(faq);
        while let Some(&symbol) = waiting.first() {
            let level = nest.level + nest.bounds.len();
            let course = self.course(id, faq, (&waiting, level), &mut conditions, at.within(&nest.scope))?;
            let counter = self.tape.counter(level, course.start, course.end);
            let binding = self.visit(id, faq, &course, counter, &nest.scope)?;
            if (self.tape.as_int(course.start), self.tape.as_int(course.end)) != (Some(0), Some(course.axis.len)) {
                self.narrowed.insert(counter);
            }
            nest.bounds.push((course.start, course.end));
            nest.scope.push(binding);
            waiting.retain(|&other| other != symbol);
        }
        let holds = self.all_hold(&conditions, at.within(&nest.scope))?;
        nest.filter = self.and_then(nest.filter, holds);
        Ok(nest)
    }

    /// No loops yet, inside some indices.
    pub fn open_nest(&mut self, scope: &[Binding]) -> Lowered<Nest> {
        let exprs = scope.iter().flat_map(|binding| [Some(binding.position), binding.member]).flatten();
        let level = self.level_above(exprs)?;
        Ok(Nest { level, bounds: SmallVec::new(), filter: self.tape.bool(true), scope: scope.into() })
    }

    /// The lowest level at which a loop hides no index of some expressions, nor an axis of the present recurrence.
    pub fn level_above(&mut self, exprs: impl Iterator<Item = Expr>) -> Lowered<usize> {
        let levels = exprs.fold(0, |levels, expr| levels | self.tape.facts(expr).levels);
        let level = (u64::BITS - levels.leading_zeros()) as usize;
        self.check_level(level.max(self.site.sweep.as_ref().map_or(0, |sweep| sweep.frame.len())))
    }

    pub(super) fn check_level(&mut self, level: usize) -> Lowered<usize> {
        if level < MAX_LOOPS {
            return Ok(level);
        }
        Err(self.unsupported(None, "limit_exceeded", format!("loops nest more deeply than the limit of {MAX_LOOPS}")))
    }

    /// The indices that are reduced, outermost first.
    pub(super) fn loop_order(&self, faq: &Faq) -> Vec<Symbol> {
        // The output index of a set only counts its members, unless its key or its filter uses it.
        let is_searched =
            |symbol| faq.distinct && [faq.key, faq.filter].iter().flatten().any(|&id| self.uses(id, symbol));
        let symbols = faq.ranges.iter().map(|&(symbol, _)| symbol);
        let mut waiting: Vec<Symbol> =
            symbols.filter(|&symbol| !is_output(faq, symbol) || is_searched(symbol)).collect();
        let mut order = Vec::new();
        while !waiting.is_empty() {
            let is_ready = |&symbol: &Symbol| self.parents(faq, symbol).iter().all(|parent| !waiting.contains(parent));
            order.push(waiting.remove(waiting.iter().position(is_ready).unwrap_or(0)));
        }
        order
    }

    /// The course of the first of the `waiting` indices. Conditions that it makes sure of are taken from the list.
    pub(super) fn course(
        &mut self,
        id: ExprId,
        faq: &Faq,
        (waiting, level): (&[Symbol], usize),
        conditions: &mut Vec<Condition>,
        at: At,
    ) -> Lowered<Course> {
        self.check_level(level)?;
        let (symbol, axis) = (waiting[0], self.range_axis(id, faq, waiting[0])?);
        let present = self.present_len(id, faq, (symbol, axis), at.scope)?;
        let (start, end) = (self.tape.int(0), present.unwrap_or_else(|| self.tape.int(axis.len)));
        let mut course = Course { symbol, axis, start, end, order: Order::Ascending };
        let counter = self.tape.counter(level, start, end);
        let probe = self.visit(id, faq, &course, counter, at.scope)?;
        if probe.member.is_some() {
            return Ok(course);
        }
        let mut all = conditions.clone();
        let is_pinned = self.narrow(&mut course, (probe, waiting), conditions, at)?;
        if self.window(faq).is_some_and(|window| window.is_reverse != (axis.step < 0)) {
            course.order = Order::Descending;
        } else if !is_pinned
            && present.is_none()
            && let Some(rows) = self.partners(faq, (probe, waiting), &mut all, at)?
        {
            *conditions = all;
            let [start, end] = self.row_bounds(rows);
            course = Course { start, end, order: Order::Listed(rows), ..course };
        }
        Ok(course)
    }

    pub fn row_bounds(&mut self, rows: Rows) -> [Expr; 2] {
        [0, rows.count].map(|offset| {
            let bound = self.part(rows.result, offset, rows.row);
            self.clamped(bound, 0, rows.room)
        })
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
        let position = match course.order {
            Order::Ascending => counter,
            Order::Descending => {
                let (start, end) = (self.tape.unguarded(course.start), self.tape.unguarded(course.end));
                let mirrored = self.tape.affine(&[(start, 1), (end, 1), (counter, -1)], -1);
                self.clamped(mirrored, 0, course.axis.len - 1)
            }
            Order::Listed(rows) => {
                let column = self.part(rows.result, 2 * rows.count, counter);
                self.clamped(column, 0, course.axis.len - 1)
            }
        };
        let binding = Binding { symbol: course.symbol, axis: course.axis, position, member: None };
        Ok(Binding { member: self.member(id, faq, binding, scope)?, ..binding })
    }

    /// The terms of a nest, combined. Without loops it is the one term, or the identity.
    pub fn fold(&mut self, nest: &Nest, op: FoldOp, term: Expr) -> Expr {
        if nest.bounds.is_empty() {
            let identity = self.tape.identity(op, self.tape.ty(term));
            return self.tape.select(nest.filter, term, identity);
        }
        self.tape.fold(Fold { op, level: nest.level as u8, bounds: nest.bounds.clone(), filter: nest.filter, term })
    }
}
