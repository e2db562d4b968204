//! Arrays that the document does not name: whole operands, and tables over some loop indices.

use super::known_cells::TemporaryKey;
use super::lowerer::Lowerer;
use crate::axes::{Axes, Axis};
use crate::build::writer::Temporary;
use crate::place::{At, Binding, axes_of, rebind};
use crate::refusal::Lowered;
use esmc_model::ExprId;
use esmc_tape::Expr;

impl Lowerer<'_> {
    /// The whole of an expression that uses no loop index from outside it, with the axes and precision of `at`.
    pub(super) fn temporary(&mut self, id: ExprId, at: At) -> Lowered<Temporary> {
        let key = TemporaryKey { expr: id, rank: at.axes.len(), ty: at.ty, moment: self.writer.site.moment };
        if let Some(known) = self.known_cells.temporary(key) {
            return Ok(known);
        }
        let temporary = self.tabulate(at.axes, &[], |this, scope, cell| this.own_cell(id, At { scope, cell, ..at }))?;
        self.known_cells.add_temporary(key, temporary);
        Ok(temporary)
    }

    /// A table of `entry` at every value of some indices, after the axes `inner`.
    ///
    /// `entry` is given a scope of just those indices, and the cell along `inner`.
    pub(super) fn tabulate(
        &mut self,
        inner: &[Axis],
        over: &[Binding],
        entry: impl FnOnce(&mut Self, &[Binding], &[Expr]) -> Lowered<Expr>,
    ) -> Lowered<Temporary> {
        let axes: Axes = inner.iter().copied().chain(axes_of(over)).collect();
        let cell = self.writer.checked_cell(&axes)?;
        let (inner_cell, outer_cell) = cell.split_at(inner.len());
        let scope = rebind(over, outer_cell);
        let body = self.outside_sweep(|this| entry(this, &scope, inner_cell))?;
        Ok(self.writer.store(&axes, body))
    }
}
