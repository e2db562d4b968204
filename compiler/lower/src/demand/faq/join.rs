//! The conditions of a `faq`, and how they shorten its loops.
//!
//! One that bounds an index becomes the bounds of its loop. For a join, a routine finds the partners of each left item
//! at run time, by sorting keys or by searching a tree of boxes, so keys may be parameters or forcing. It runs again
//! only when they change.

use crate::analysis::conditions::{Comparison, Condition, Envelope, Key, needed_nonzero};
use crate::axes::{Axis, cell_count};
use crate::build::destinations::Destinations;
use crate::build::envelope::{Sides, boxes_meet};
use crate::build::faults::{and_then, can_fault};
use crate::build::keys::keys_equal;
use crate::build::loops::Course;
use crate::build::positions::{choose, flat_position};
use crate::build::rows::Rows;
use crate::demand::lowerer::Lowerer;
use crate::place::{At, Binding, Scope, axes_of, can_tabulate, require_index, visible};
use crate::refusal::{Lowered, both};
use esmc_model::{Faq, Node, Op, Symbol};
use esmc_tape::{Expr, Routine, Subs, Type, Value};

/// An index with no more values than this is not worth a sort.
const FEW_VALUES: i64 = 8;

/// Nor is one with no more values than this, if each has several keys or the filter must still be tested.
const SOME_VALUES: i64 = 128;

/// The most left items for which further keys are added to a join.
const MANY_ITEMS: i64 = 1 << 22;

/// The loop that is being opened.
#[derive(Clone, Copy)]
pub struct InHand<'a> {
    /// Its index, over its whole range.
    pub index: Binding,
    /// The name of that, and then those of the loops inside it.
    pub waiting: &'a [Symbol],
}

impl InHand<'_> {
    /// The indices at a point of the loop.
    fn scope_inside(self, outer: &[Binding]) -> Scope {
        outer.iter().copied().chain([self.index]).collect()
    }
}

/// Equalities that tie the index in hand to indices further out, and that one sort can serve.
#[derive(Default)]
struct Equalities {
    comparisons: Vec<Comparison>,
    /// The indices further out that they use, each as often as it is.
    outer: Vec<Symbol>,
    /// The numbers in all keys of one side together.
    width: usize,
}

impl Lowerer<'_> {
    /// Whether every condition holds. One cannot fault where an earlier one fails.
    pub(super) fn all_hold(&mut self, conditions: &[Condition], at: At) -> Lowered<Expr> {
        let mut so_far = self.writer.tape.bool(true);
        for &condition in conditions {
            let holds = match condition {
                Condition::Holds(id) => self.truth(id, at)?,
                Condition::Equal([left, right]) => {
                    let [left, right] = self.compared_keys(left, right, at)?;
                    keys_equal(&mut self.writer.tape, &left, &right)
                }
                Condition::Overlap([left, right]) => {
                    let [left, right] = both(self.present_box(left, at.scope), self.present_box(right, at.scope))?;
                    boxes_meet(&mut self.writer.tape, left, right)
                }
            };
            so_far = and_then(&mut self.writer.tape, so_far, holds);
        }
        Ok(so_far)
    }

    fn present_box(&mut self, envelope: Envelope, scope: &[Binding]) -> Lowered<Sides> {
        let index = require_index(self.system.model, scope, envelope.symbol, None)?;
        Ok(self.boxes(envelope, Binding { member: None, ..index })?.present(&mut self.writer.tape))
    }

    /// Tightens a course by the conditions that bound its index, and says whether one value is left. Those that the
    /// bounds make sure of are taken from the list.
    pub(super) fn narrow(
        &mut self,
        course: &mut Course,
        in_hand: InHand,
        conditions: &mut Vec<Condition>,
        at: At,
    ) -> Lowered<bool> {
        let scope = in_hand.scope_inside(at.scope);
        let mut is_pinned = false;
        for condition in std::mem::take(conditions) {
            let mut is_ensured = false;
            if let Some(bound) = condition.as_bound(self.system, in_hand.waiting)
                && let Some([own, other]) = self.sides_of_bound(bound, at.within(&scope))?
                && course.narrow(&mut self.writer.tape, in_hand.index.position, own, bound.op, other)
            {
                is_pinned |= bound.op == Op::Eq;
                is_ensured = self.writer.tape.facts(other).whole;
            }
            if !is_ensured {
                conditions.push(condition);
            }
        }
        Ok(is_pinned)
    }

    /// The two sides as numbers, if the index's own is exactly an integer and neither can fault.
    fn sides_of_bound(&mut self, bound: Comparison, at: At) -> Lowered<Option<[Expr; 2]>> {
        let [own, other] = self.compared_keys(bound.own, bound.other, at)?;
        let (&[own], &[other]) = (&own[..], &other[..]) else { return Ok(None) };
        let tape = &mut self.writer.tape;
        let is_usable = tape.facts(own).whole && !can_fault(tape, own) && !can_fault(tape, other);
        Ok(is_usable.then(|| [tape.convert(Type::Int, own), other]))
    }

    /// Rows that hold every value of the index in hand at which a term can count. Conditions that they make sure of
    /// are taken from the list. `is_narrowed` says whether bounds have shortened its loop already.
    pub(super) fn partners(
        &mut self,
        faq: &Faq,
        in_hand: InHand,
        is_narrowed: bool,
        conditions: &mut Vec<Condition>,
        at: At,
    ) -> Lowered<Option<Rows>> {
        if in_hand.index.axis.len > FEW_VALUES {
            let all = conditions.clone();
            let equalities = self.take_equalities(in_hand, conditions, at)?;
            if !conditions.is_empty()
                && in_hand.index.axis.len > SOME_VALUES
                && let Some(destinations) = self.destinations(in_hand, &all, at)?
                && destinations.width() > equalities.width
                && (!is_narrowed || destinations.reads(&self.writer.tape))
                && let Some(rows) = destinations.rows(&mut self.writer, in_hand.index.axis.len)?
            {
                *conditions = all;
                return Ok(Some(rows));
            }
            if !equalities.comparisons.is_empty() {
                return self.partners_by_key(in_hand, &equalities, at).map(Some);
            }
            if let Some(rows) = self.partners_by_box(in_hand, conditions, at.scope)? {
                return Ok(Some(rows));
            }
        }
        self.partners_by_polygon(faq, in_hand, at.scope)
    }

    /// What the conditions say of where each term can go, however they are written.
    fn destinations(&mut self, in_hand: InHand, conditions: &[Condition], at: At) -> Lowered<Option<Destinations>> {
        let scope = in_hand.scope_inside(at.scope);
        let mut known = Vec::new();
        for &condition in conditions {
            let keys = match condition {
                Condition::Holds(id) if !self.reads_sweep(id) => [Key::Expr(id); 2],
                Condition::Equal(keys) => keys,
                _ => continue,
            };
            let uses = |symbols: &[Symbol]| keys.iter().any(|key| key.uses_any(self.system, symbols));
            if uses(&in_hand.waiting[..1]) && !uses(&in_hand.waiting[1..]) {
                let holds = self.all_hold(&[condition], at.within(&scope))?;
                known.extend((!can_fault(&self.writer.tape, holds)).then_some(holds));
            }
        }
        Ok(Destinations::of(&mut self.writer.tape, &known, in_hand.index.position))
    }

    fn take_equalities(&mut self, in_hand: InHand, conditions: &mut Vec<Condition>, at: At) -> Lowered<Equalities> {
        let mut equalities = Equalities::default();
        for condition in std::mem::take(conditions) {
            if !self.add_equality(&mut equalities, condition, in_hand, at)? {
                conditions.push(condition);
            }
        }
        Ok(equalities)
    }

    /// Adds a condition if it is an equality whose keys can be listed beforehand, and says whether it is.
    fn add_equality(&mut self, known: &mut Equalities, condition: Condition, in_hand: InHand, at: At) -> Lowered<bool> {
        let Some(equality) = condition.as_equality(self.system, in_hand.waiting) else { return Ok(false) };
        if matches!(condition, Condition::Holds(id) if self.reads_sweep(id)) {
            return Ok(false);
        }

        let scope = in_hand.scope_inside(at.scope);
        let [own, other] = self.compared_keys(equality.own, equality.other, at.within(&scope))?;
        let is_sound = own.len() == other.len() && !own.iter().chain(&other).any(|&k| can_fault(&self.writer.tape, k));

        // The table of left keys has an entry for each value of all the outer indices that any equality uses.
        let added = equality.other.indices(self.system);
        let left = visible(at.scope, |symbol| known.outer.contains(&symbol) || added.contains(&symbol));
        let is_small = known.comparisons.is_empty() || added.is_empty() || cell_count(&axes_of(&left)) <= MANY_ITEMS;
        if !is_sound || !is_small || !can_tabulate(&left) {
            return Ok(false);
        }
        known.comparisons.push(equality);
        known.outer.extend_from_slice(added);
        known.width += own.len();
        Ok(true)
    }

    fn partners_by_key(&mut self, in_hand: InHand, equalities: &Equalities, at: At) -> Lowered<Rows> {
        let left = visible(at.scope, |symbol| equalities.outer.contains(&symbol));
        let left_keys = self.key_table(equalities, |equality| [equality.other, equality.own], &left, at)?;
        let right_keys = self.key_table(equalities, |equality| [equality.own, equality.other], &[in_hand.index], at)?;
        Ok(Rows {
            result: self.writer.routine(Routine::Matches { width: equalities.width }, [left_keys, right_keys])?,
            count: cell_count(&axes_of(&left)),
            room: in_hand.index.axis.len,
            row: flat_position(&mut self.writer.tape, &left),
            keys_per_item: 1,
        })
    }

    /// The table `[part, ..over]` of one side's keys. `sides` gives that side of an equality, and then the other.
    fn key_table(
        &mut self,
        equalities: &Equalities,
        sides: fn(&Comparison) -> [Key; 2],
        over: &[Binding],
        at: At,
    ) -> Lowered<Value> {
        let table = self.tabulate(&[Axis::plain(equalities.width as i64)], over, |this, scope, part| {
            let mut parts = Subs::new();
            for [key, compared_with] in equalities.comparisons.iter().map(sides) {
                parts.extend(this.key_beside(key, compared_with, at.within(scope))?);
            }
            let tape = &mut this.writer.tape;
            let parts: Subs = parts.into_iter().map(|part| tape.convert(Type::F64, part)).collect();
            Ok(choose(tape, part[0], &parts))
        })?;
        Ok(table.value)
    }

    /// The rows hold more than the boxes that meet, so the condition stays.
    fn partners_by_box(
        &mut self,
        in_hand: InHand,
        conditions: &[Condition],
        scope: &[Binding],
    ) -> Lowered<Option<Rows>> {
        let symbol = in_hand.index.symbol;
        for &condition in conditions {
            let Condition::Overlap([a, b]) = condition else { continue };
            let [own, other] = if a.symbol == symbol { [a, b] } else { [b, a] };
            let left = visible(scope, |outer| outer == other.symbol);
            if own.symbol == symbol && !in_hand.waiting.contains(&other.symbol) && can_tabulate(&left) {
                let left = self.boxes(other, left[0])?;
                let right = self.boxes(own, in_hand.index)?;
                return left.candidates(&mut self.writer, right).map(Some);
            }
        }
        Ok(None)
    }

    /// Rows of the polygons that overlap, where a term counts only if their area is not 0.
    fn partners_by_polygon(&mut self, faq: &Faq, in_hand: InHand, scope: &[Binding]) -> Lowered<Option<Rows>> {
        let exprs = &self.system.model.exprs;
        let traits = &self.system.traits;
        let symbol = in_hand.index.symbol;
        for needed in needed_nonzero(exprs, faq) {
            let Node::IntersectionArea(manifold, [a, b]) = exprs[needed] else { continue };
            let [other, own] = if traits.uses(b, symbol) { [a, b] } else { [b, a] };
            let left = traits.used_bindings(&[other], scope);
            let other_is_outside = !left.is_empty() && !in_hand.waiting.iter().any(|&inner| traits.uses(other, inner));
            if other_is_outside && traits.free_indices(own) == [symbol] {
                let over = [&left[..], &[in_hand.index]];
                return self.stacks(manifold, [other, own], over)?.overlaps(&mut self.writer, over).map(Some);
            }
        }
        Ok(None)
    }
}
