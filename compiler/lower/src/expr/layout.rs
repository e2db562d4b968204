//! Arrays made by moving cells: `makearray`, `reshape`, `transpose` and `concat`.

use crate::context::{Lowered, Lowerer};
use crate::place::{At, Axes, Axis, cell_count, extents};
use esmc_model::{ExprId, Region};
use esmc_tape::{BinaryOp, CompareOp, Expr, Subs};

impl Lowerer<'_> {
    /// Whether the regions of a `makearray` leave part of a result empty, and so are placed by their own bounds.
    pub(super) fn lies_within(&mut self, id: ExprId, result: &[Axis]) -> bool {
        let hull = self.shape(id);
        let fits = |(own, all): (&Axis, &Axis)| own.start >= all.start && own.len <= all.len - (own.start - all.start);
        hull.len() == result.len() && cell_count(&hull) < cell_count(result) && hull.iter().zip(result).all(fits)
    }

    pub(super) fn regions(&mut self, id: ExprId, regions: &[Region], at: At) -> Lowered<Expr> {
        self.refuse_self_read(id)?;
        self.check_size(at.axes)?;
        let mut cell = self.tape.literal(at.ty, 0.0);
        for region in regions.iter().filter(|region| region.bounds.iter().all(|[first, last]| first <= last)) {
            if region.bounds.len() != at.axes.len() {
                return Err(self.invalid(id, "array_shape_mismatch", "the regions of a `makearray` differ in rank"));
            }
            let axes: Axes = region.bounds.iter().map(|&[first, last]| Axis::plain(last - first + 1)).collect();
            let shift = |k: usize| self.tape.offset(at.cell[k], at.axes[k].start - region.bounds[k][0]);
            let within: Subs = (0..axes.len()).map(shift).collect();
            let value = self.region_value(region.value, at.cell_of(&axes, &within))?;
            let inside = self.tape.in_box(&within, &extents(&axes));
            cell = self.tape.select(inside, value, cell);
        }
        Ok(cell)
    }

    /// A cell of what fills a region. Their axes pair off in order, those of one cell aside.
    fn region_value(&mut self, value: ExprId, at: At) -> Lowered<Expr> {
        let (own, first) = (self.shape(value), self.tape.int(0));
        let mut wide = at.axes.iter().zip(at.cell).filter(|(axis, _)| axis.len != 1);
        let position = |axis: &Axis| match axis.len {
            1 => Some(first),
            len => wide.next().filter(|(wanted, _)| wanted.len == len).map(|(_, &position)| position),
        };
        let cell: Option<Subs> = own.iter().map(position).collect();
        let Some(cell) = cell.filter(|_| cell_count(&own) == 1 || wide.next().is_none()) else {
            return Err(self.misfit(value, &own, at.axes));
        };
        let at = at.cell_of(&own, &cell);
        let inline = self.cell(value, at)?;
        // Over the region's own box, subscripts that seem to stray are often provably in range.
        if self.tape.unguarded(inline) != inline && self.traits[value].free.is_empty() {
            return self.read(value, at);
        }
        Ok(inline)
    }

    /// Both arrays list their cells with the first index fastest.
    pub(super) fn reshape(&mut self, id: ExprId, array: ExprId, at: At) -> Lowered<Expr> {
        self.refuse_self_read(id)?;
        let own = self.shape(array);
        self.check_size(&own)?;
        if cell_count(&own) != cell_count(at.axes) {
            let text = format!("`reshape` cannot turn {} into {}", self.show(&own), self.show(at.axes));
            return Err(self.invalid(id, "array_shape_mismatch", text));
        }
        let flat = self.flatten(at.axes, at.cell);
        let wide = |axes: &[Axis]| axes.iter().map(|axis| axis.len).filter(|&len| len != 1).collect::<Vec<_>>();
        let cell = if wide(&own) == wide(at.axes) {
            let mut kept = at.axes.iter().zip(at.cell).filter(|(axis, _)| axis.len != 1).map(|(_, &position)| position);
            let first = self.tape.int(0);
            own.iter().map(|axis| if axis.len == 1 { first } else { kept.next().unwrap_or(first) }).collect()
        } else {
            self.unflatten(&own, flat)
        };
        self.read(array, at.cell_of(&own, &cell))
    }

    /// The inverse of [`Lowerer::flatten`].
    pub fn unflatten(&mut self, axes: &[Axis], flat: Expr) -> Subs {
        let position = |k: usize| {
            let (stride, len) = (self.tape.int(cell_count(&axes[..k]).max(1)), self.tape.int(axes[k].len.max(1)));
            let strides = self.tape.binary(BinaryOp::Div, flat, stride);
            self.tape.binary(BinaryOp::Mod, strides, len)
        };
        (0..axes.len()).map(position).collect()
    }

    pub(super) fn transpose(&mut self, id: ExprId, array: ExprId, order: Option<&[usize]>, at: At) -> Lowered<Expr> {
        self.refuse_self_read(id)?;
        let own = self.shape(array);
        let order = order.map_or_else(|| (0..own.len()).rev().collect(), <[usize]>::to_vec);
        let places: Option<Vec<usize>> = (0..own.len()).map(|k| order.iter().position(|&from| from == k)).collect();
        let Some(places) = places.filter(|_| order.len() == own.len()) else {
            let text = format!("{order:?} is no order of the axes of an array of shape {}", self.show(&own));
            return Err(self.invalid(id, "array_shape_mismatch", text));
        };
        let cell: Subs = places.iter().map(|&place| at.cell[place]).collect();
        self.cell(array, at.cell_of(&own, &cell))
    }

    pub(super) fn concat(&mut self, id: ExprId, arrays: &[ExprId], along: usize, at: At) -> Lowered<Expr> {
        self.refuse_self_read(id)?;
        self.check_size(at.axes)?;
        let (mut joined, mut start) = (None, 0);
        for &array in arrays {
            let own = self.shape(array);
            let len = |k: usize| own.get(k).map_or(1, |axis| axis.len);
            if (0..at.axes.len()).any(|k| k != along && len(k) != at.axes[k].len) {
                let text = format!("`concat` along axis {along} cannot take an array of shape {}", self.show(&own));
                return Err(self.invalid(array, "array_shape_mismatch", text));
            }
            let mut cell = Subs::from_slice(at.cell);
            cell[along] = self.tape.offset(cell[along], -start);
            let part = self.read(array, at.cell_of(&own, &cell[..own.len()]))?;
            let first = self.tape.int(start);
            let has_begun = self.tape.compare(CompareOp::Le, first, at.cell[along]);
            joined = Some(joined.map_or(part, |before| self.tape.select(has_begun, part, before)));
            start += len(along);
        }
        joined.ok_or_else(|| self.invalid(id, "operator_arity", "`concat` has no operands"))
    }
}
