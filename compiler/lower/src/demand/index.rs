//! `index`: reading an array at subscripts.

use super::lowerer::Lowerer;
use super::sweep::SweptRead;
use crate::analysis::patterns::as_variable;
use crate::axes::{Axis, extents, show_axes};
use crate::build::positions::zero_outside;
use crate::place::At;
use crate::refusal::{Lowered, Refusal};
use esmc_model::{ExprId, Node};
use esmc_tape::{Expr, Subs, Type};

impl Lowerer<'_> {
    /// A cell of `array[subscripts]`, which is the node `id`.
    pub(super) fn index(&mut self, id: ExprId, array: ExprId, subscripts: &[ExprId], at: At) -> Lowered<Expr> {
        let system = self.system;
        let variable = as_variable(&system.model.exprs, array);
        if let Some(array) = variable
            && self.sweep.as_ref().is_some_and(|sweep| sweep.computes(system, array))
        {
            return self.earlier_cell(SweptRead { id, array, subscripts }, at);
        }

        let axes = self.shapes().of_indexed(array, subscripts.len());
        let cell = self.selected_cell(id, array, subscripts, at)?;
        let read = self.read(array, at.cell_of(&axes, &cell))?;
        if !system.is_constant_array(array) {
            return Ok(read);
        }

        let inside = self.writer.tape.in_box(&cell, &extents(&axes));
        let message = || {
            let name = match variable {
                Some(variable) => format!("the constant array `{}`", system.name(variable)),
                None => "a constant array".to_owned(),
            };
            format!("a subscript is outside {name} of shape {}", show_axes(system.model, &axes))
        };
        Ok(self.writer.guard(inside, message, read))
    }

    /// The cell of `array` that subscripts select. If they are too few, the result supplies the others.
    pub(super) fn selected_cell(&mut self, id: ExprId, array: ExprId, subscripts: &[ExprId], at: At) -> Lowered<Subs> {
        let axes = self.shapes().of_indexed(array, subscripts.len());
        let Some(rest) = axes.get(subscripts.len()..) else {
            return Err(self.too_many_subscripts(id, array, &axes, subscripts.len(), at));
        };
        let mut cell = self.positions_named(subscripts, at)?;
        cell.extend(self.align(id, rest, at)?);
        Ok(cell)
    }

    fn too_many_subscripts(&mut self, id: ExprId, array: ExprId, axes: &[Axis], count: usize, at: At) -> Refusal {
        // The shape of what cannot be lowered is only a guess, so its own refusal comes first.
        let first = Subs::from_elem(self.writer.tape.int(0), axes.len());
        if let Err(refusal) = self.cell(array, self.system.in_own_precision(&[array], at).cell_of(axes, &first)) {
            return refusal;
        }
        let what = match axes {
            [] => "a scalar".to_owned(),
            _ => format!("an array of shape {}", show_axes(self.system.model, axes)),
        };
        Refusal::shape_mismatch(id, format!("{what} is read with {count} subscripts"))
    }

    pub(super) fn positions_named(&mut self, subscripts: &[ExprId], at: At) -> Lowered<Subs> {
        subscripts.iter().map(|&subscript| self.position_named(subscript, at)).collect()
    }

    /// The position that a subscript names. It is rounded half away from zero, and NaN counts as 0.
    pub(super) fn position_named(&mut self, subscript: ExprId, at: At) -> Lowered<Expr> {
        let number = self.exact(subscript, at)?;
        let subscript = self.writer.tape.convert(Type::Int, number);
        Ok(self.writer.tape.offset(subscript, -1))
    }

    /// A cell along the array's own axes, or +0 outside them.
    ///
    /// An array that can be computed once is, so that stencils of stencils cost their sum and not their product.
    pub(super) fn read(&mut self, array: ExprId, at: At) -> Lowered<Expr> {
        if matches!(self.system.node(array), Node::Var(_) | Node::Const(_)) {
            return self.own_cell(array, at);
        }
        if self.system.traits.is_closed(array) {
            return Ok(self.temporary(array, at)?.load(&mut self.writer.tape, at.cell));
        }
        let cell = self.cell(array, at)?;
        Ok(zero_outside(&mut self.writer.tape, cell, at))
    }
}
