//! Arrays made by moving cells: `makearray`, `reshape`, `transpose` and `concat`.

use super::lowerer::Lowerer;
use crate::analysis::recurrence::unsupported_form;
use crate::axes::{Axes, Axis, cell_count, check_size, extents, show_axes};
use crate::build::faults::can_fault;
use crate::build::positions::reshaped_cell;
use crate::place::At;
use crate::refusal::{Lowered, Refusal};
use crate::shape::align::{filled_regions, len_along, misfit, places_in_order, transposed_order};
use esmc_model::{ExprId, Region};
use esmc_tape::{CompareOp, Expr, Subs};

impl Lowerer<'_> {
    /// Refuses a read of the present recurrence from inside an array that is computed whole.
    fn refuse_self_read(&self, id: ExprId) -> Lowered<()> {
        if self.reads_sweep(id) {
            let text = "a recurrence cannot read itself through `makearray`, `reshape`, `transpose` or `concat`";
            return Err(unsupported_form(id, text));
        }
        Ok(())
    }

    /// Each region over those before it, and the first over zeros.
    pub(super) fn regions(&mut self, id: ExprId, regions: &[Region], at: At) -> Lowered<Expr> {
        self.refuse_self_read(id)?;
        check_size(self.system.model, at.axes)?;
        let mut cell = self.writer.tape.literal(at.ty, 0.0);
        for Region { bounds, value } in filled_regions(regions) {
            if bounds.len() != at.axes.len() {
                return Err(Refusal::shape_mismatch(id, "the regions of a `makearray` differ in rank"));
            }
            let axes: Axes = bounds.iter().map(|&[first, last]| Axis::plain(last - first + 1)).collect();
            let from_corner = |k: usize| self.writer.tape.offset(at.cell[k], at.axes[k].start - bounds[k][0]);
            let within: Subs = (0..axes.len()).map(from_corner).collect();
            let value = self.region_value(*value, at.cell_of(&axes, &within))?;
            let inside = self.writer.tape.in_box(&within, &extents(&axes));
            cell = self.writer.tape.select(inside, value, cell);
        }
        Ok(cell)
    }

    /// A cell of what fills a region, to which `at` refers.
    fn region_value(&mut self, value: ExprId, at: At) -> Lowered<Expr> {
        let own = self.shape(value);
        let places = places_in_order(&own, at.axes).ok_or_else(|| misfit(self.system.model, value, &own, at.axes))?;
        let cell = self.cell_at_places(&places, at.cell);
        let at = at.cell_of(&own, &cell);
        let inline = self.cell(value, at)?;
        // Over the region's own box, subscripts that seem to stray are often provably in range.
        if can_fault(&self.writer.tape, inline) && self.system.traits.is_closed(value) {
            return self.read(value, at);
        }
        Ok(inline)
    }

    pub(super) fn reshape(&mut self, id: ExprId, array: ExprId, at: At) -> Lowered<Expr> {
        let model = self.system.model;
        self.refuse_self_read(id)?;
        let own = self.shape(array);
        check_size(model, &own)?;
        if cell_count(&own) != cell_count(at.axes) {
            let text = format!("`reshape` cannot turn {} into {}", show_axes(model, &own), show_axes(model, at.axes));
            return Err(Refusal::shape_mismatch(id, text));
        }
        let cell = reshaped_cell(&mut self.writer.tape, &own, at);
        self.read(array, at.cell_of(&own, &cell))
    }

    pub(super) fn transpose(&mut self, id: ExprId, array: ExprId, order: Option<&[usize]>, at: At) -> Lowered<Expr> {
        self.refuse_self_read(id)?;
        let own = self.shape(array);
        let order = transposed_order(order, own.len());
        let places: Option<Vec<usize>> = (0..own.len()).map(|k| order.iter().position(|&from| from == k)).collect();
        let Some(places) = places.filter(|_| order.len() == own.len()) else {
            let shape = show_axes(self.system.model, &own);
            let text = format!("{order:?} is no order of the axes of an array of shape {shape}");
            return Err(Refusal::shape_mismatch(id, text));
        };
        let cell: Subs = places.iter().map(|&place| at.cell[place]).collect();
        self.cell(array, at.cell_of(&own, &cell))
    }

    /// Each array over those before it, from where it starts.
    pub(super) fn concat(&mut self, id: ExprId, arrays: &[ExprId], along: usize, at: At) -> Lowered<Expr> {
        let model = self.system.model;
        self.refuse_self_read(id)?;
        check_size(model, at.axes)?;
        let mut joined = None;
        let mut start = 0;
        for &array in arrays {
            let own = self.shape(array);
            if (0..at.axes.len()).any(|k| k != along && len_along(&own, k) != at.axes[k].len) {
                let shape = show_axes(model, &own);
                let text = format!("`concat` along axis {along} cannot take an array of shape {shape}");
                return Err(Refusal::shape_mismatch(array, text));
            }
            let mut cell = Subs::from_slice(at.cell);
            cell[along] = self.writer.tape.offset(cell[along], -start);
            let part = self.read(array, at.cell_of(&own, &cell[..own.len()]))?;

            let tape = &mut self.writer.tape;
            let first = tape.int(start);
            let has_begun = tape.compare(CompareOp::Le, first, at.cell[along]);
            joined = Some(joined.map_or(part, |before| tape.select(has_begun, part, before)));
            start += len_along(&own, along);
        }
        joined.ok_or_else(|| Refusal::invalid(id, "operator_arity", "`concat` has no operands"))
    }
}
