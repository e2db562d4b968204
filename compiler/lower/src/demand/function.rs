//! The operands of the functions of the closed registry, and of function tables.

use super::lowerer::Lowerer;
use crate::axes::{Axes, Axis, extents, show_axes};
use crate::build::calendar;
use crate::build::faults::with_faults_of_each;
use crate::build::table::{Ascent, Knots, Table};
use crate::place::At;
use crate::refusal::{Lowered, Refusal};
use esmc_model::{ExprId, Function, TableId};
use esmc_tape::{Expr, Value};

impl Lowerer<'_> {
    pub(super) fn function(&mut self, id: ExprId, function: Function, operands: &[ExprId], at: At) -> Lowered<Expr> {
        match function {
            Function::SearchSorted => self.search_sorted(id, operands[1], operands[0], at),
            Function::Linear => self.interpolate(id, operands[0], &operands[1..2], &operands[2..], at),
            Function::Bilinear => self.interpolate(id, operands[0], &operands[1..3], &operands[3..], at),
            field => {
                let seconds = self.exact(operands[0], at)?;
                let value = calendar::field(&mut self.writer.tape, field, seconds);
                Ok(self.writer.tape.convert(at.ty, value))
            }
        }
    }

    pub(super) fn table_lookup(&mut self, table: TableId, inputs: &[ExprId], output: usize, at: At) -> Lowered<Expr> {
        let declared = &self.system.model.tables[table];
        let table = Table::declared(&mut self.writer, declared, output, at.ty)?;
        let point = self.point(inputs, at)?;
        table.look_up(&mut self.writer, declared, point)
    }

    fn search_sorted(&mut self, id: ExprId, knots: ExprId, query: ExprId, at: At) -> Lowered<Expr> {
        let compared = self.system.in_own_precision(&[knots, query], at);
        let mut faults = Vec::new();
        let knots = self.knots(id, knots, Ascent::Weak, compared, &mut faults)?;
        let query = self.cell(query, compared)?;
        faults.push(query);

        let tape = &mut self.writer.tape;
        let bare_query = tape.unguarded(query);
        let subscript = knots.search(tape, bare_query);
        let subscript = tape.convert(at.ty, subscript);
        Ok(with_faults_of_each(tape, faults, subscript))
    }

    /// `interp.linear` or `interp.bilinear`.
    fn interpolate(&mut self, id: ExprId, samples: ExprId, axes: &[ExprId], query: &[ExprId], at: At) -> Lowered<Expr> {
        let mut faults = Vec::new();
        let axes = axes.iter().map(|&knots| self.knots(id, knots, Ascent::Strict, at, &mut faults));
        let axes = axes.collect::<Lowered<Vec<Knots>>>()?;

        let shape = self.shape(samples);
        let wanted: Axes = axes.iter().map(|knots| Axis::plain(knots.len)).collect();
        if extents(&shape) != extents(&wanted) {
            let [shape, wanted] = [shape, wanted].map(|axes| show_axes(self.system.model, &axes));
            let text = format!("a table of shape {shape} does not fit knots of shape {wanted}");
            return Err(Refusal::invalid(id, "interp_axis_length_mismatch", text));
        }

        let table = Table { samples: self.whole_operand(samples, at, &mut faults)?, axes };
        let point = self.point(query, at)?;
        let value = table.interpolate(&mut self.writer.tape, &point);
        Ok(with_faults_of_each(&mut self.writer.tape, faults, value))
    }

    fn point(&mut self, coordinates: &[ExprId], at: At) -> Lowered<Vec<Expr>> {
        coordinates.iter().map(|&coordinate| self.cell(coordinate, at)).collect()
    }

    /// The knots of the call `id`. The expressions that fault where they are unfit join `faults`.
    fn knots(&mut self, id: ExprId, knots: ExprId, ascent: Ascent, at: At, faults: &mut Vec<Expr>) -> Lowered<Knots> {
        let len = match self.shape(knots)[..] {
            [Axis { len, .. }] if len >= 2 || ascent == Ascent::Weak => len,
            _ => {
                let text = "knots must be a list of at least two numbers";
                return Err(Refusal::invalid(id, "interp_axis_too_short", text));
            }
        };
        let knots = Knots { value: self.whole_operand(knots, at, faults)?, len };
        faults.push(knots.check_order(&mut self.writer, ascent, Some(id))?);
        Ok(knots)
    }

    /// An operand that is needed whole, so that a fault of any of its cells joins `faults`.
    fn whole_operand(&mut self, id: ExprId, at: At, faults: &mut Vec<Expr>) -> Lowered<Value> {
        if !self.system.traits.is_closed(id) {
            let text = "a table or its knots depend on a loop index";
            return Err(Refusal::unsupported(id, "interp_table_not_const", text));
        }
        let axes = self.shape(id);
        let whole = self.temporary(id, at.cell_of(&axes, &[]))?;
        faults.push(self.writer.faults_of_all(whole));
        Ok(whole.value)
    }
}
