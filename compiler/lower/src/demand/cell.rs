//! The cell of an expression. Operators that work cell by cell pass the question on; any other array is first
//! aligned to the result.

use super::known_cells::{CellKey, Quantity};
use super::lowerer::Lowerer;
use crate::analysis::keys::key_is_no_number;
use crate::axes::Axis;
use crate::build::keys::keys_equal;
use crate::build::operators::{Form, connect, form};
use crate::place::{At, Moment, require_index};
use crate::refusal::{Lowered, Refusal};
use crate::shape::align::{Places, lies_within, places};
use esmc_model::{ExprId, Node, Op, VarId, advice_for_operator};
use esmc_source::Diagnostic;
use esmc_tape::{CompareOp, Expr, Subs, Type, UnaryOp, deep};

impl Lowerer<'_> {
    /// One cell of an expression, in the precision of `at`.
    pub(super) fn cell(&mut self, id: ExprId, at: At) -> Lowered<Expr> {
        let is_worth_keeping = match self.system.node(id) {
            Node::Number(_) | Node::Loop(_) | Node::Var(_) | Node::Time => false,
            // A filter is lowered more than once, so a reduction is asked for again even if it has one parent.
            Node::Faq(_) => true,
            _ => self.system.traits.is_shared(id),
        };
        if is_worth_keeping {
            self.remembered(id, Quantity::Value, at, |this| this.new_cell(id, at))
        } else {
            deep(|| self.new_cell(id, at))
        }
    }

    /// A cell in the precision of its own variables, or else in binary64.
    pub(super) fn exact(&mut self, id: ExprId, at: At) -> Lowered<Expr> {
        self.cell(id, self.system.in_own_precision(&[id], at.in_binary64()))
    }

    /// The condition that a cell is not 0.
    pub(super) fn truth(&mut self, id: ExprId, at: At) -> Lowered<Expr> {
        let number = self.cell(id, self.system.in_own_precision(&[id], at))?;
        Ok(self.writer.tape.convert(Type::Bool, number))
    }

    /// The cell that `work` lowers, unless it has been lowered before.
    pub(super) fn remembered(
        &mut self,
        id: ExprId,
        quantity: Quantity,
        at: At,
        work: impl FnOnce(&mut Self) -> Lowered<Expr>,
    ) -> Lowered<Expr> {
        // A scalar is the same in every cell of the result.
        let at = if self.shape(id).is_empty() { at.cell_of(&[], &[]) } else { at };
        let key = CellKey {
            expr: id,
            quantity,
            ty: at.ty,
            moment: self.writer.site.moment,
            swept: self.sweep.as_ref().map(|sweep| sweep.variable),
            scope: self.system.traits.used_bindings(&[id], at.scope).into_vec(),
            axes: at.axes.to_vec(),
            cell: at.cell.to_vec(),
        };
        if let Some(known) = self.known_cells.cell(&key) {
            return Ok(known);
        }
        let cell = deep(|| work(self))?;
        self.known_cells.add_cell(key, cell);
        Ok(cell)
    }

    fn new_cell(&mut self, id: ExprId, at: At) -> Lowered<Expr> {
        let model = self.system.model;
        match &model.exprs[id] {
            Node::Number(number) => Ok(self.writer.tape.literal(at.ty, number.0)),
            Node::Time => self.arguments.time(&mut self.writer, at.ty),
            Node::Loop(symbol) => {
                let value = require_index(model, at.scope, *symbol, Some(id))?.value(&mut self.writer.tape);
                Ok(self.writer.tape.convert(at.ty, value))
            }
            Node::Apply(op, operands) => self.apply(*op, operands, at),
            Node::Index(array, subscripts) => self.index(id, *array, subscripts, at),
            Node::Derivative(operand) => self.rate_of(*operand, at),
            Node::Pre(_) => Err(Refusal::invalid(id, "unevaluable_operator", "`Pre` has a meaning in events only")),
            Node::Call(function, operands) => self.function(id, *function, operands, at),
            Node::Lookup(table, inputs, output) => self.table_lookup(*table, inputs, *output, at),
            Node::Skolem(parts) if parts.len() == 1 => self.cell(parts[0], at),
            Node::Skolem(_) => Err(key_is_no_number(id)),
            Node::Rank(parts) => self.rank(id, parts, at),
            Node::IntersectionArea(manifold, polygons) => self.overlap_area(*manifold, *polygons, at),
            Node::Unlowered(op, _) => Err(unlowered(id, model.exprs.name(*op))),
            Node::MakeArray(_) if lies_within(&self.shape(id), at.axes) => self.own_cell(id, at),
            _ => {
                let own = self.shape(id);
                let cell = self.align(id, &own, at)?;
                self.own_cell(id, at.cell_of(&own, &cell))
            }
        }
    }

    /// The cell of an operand with the axes `own` that belongs to the wanted cell of the result.
    pub(super) fn align(&mut self, id: ExprId, own: &[Axis], at: At) -> Lowered<Subs> {
        let places = places(self.system.model, id, own, at.axes)?;
        Ok(self.cell_at_places(&places, at.cell))
    }

    pub(super) fn cell_at_places(&mut self, places: &Places, result_cell: &[Expr]) -> Subs {
        places.iter().map(|place| place.map_or_else(|| self.writer.tape.int(0), |k| result_cell[k])).collect()
    }

    /// A cell of an array that has axes of its own, to which `at` refers.
    pub(super) fn own_cell(&mut self, id: ExprId, at: At) -> Lowered<Expr> {
        let exprs = &self.system.model.exprs;
        match &exprs[id] {
            Node::Var(variable) => self.read_variable(id, *variable, at),
            Node::Const(literal) => {
                let value = self.writer.literal_array(literal, at.ty)?;
                Ok(self.writer.tape.read(value, at.cell))
            }
            // In an initial condition, the name of an index set is the subscript along it.
            Node::Coordinate(_, Some(_)) if self.writer.site.moment == Moment::Start => {
                let subscript = self.writer.tape.offset(at.cell[0], 1);
                Ok(self.writer.tape.convert(at.ty, subscript))
            }
            Node::Coordinate(name, _) => Err(unbound_coordinate(id, exprs.name(*name))),
            Node::Faq(faq) => self.faq(id, faq, at),
            Node::MakeArray(regions) => self.regions(id, regions, at),
            Node::Reshape(array, _) => self.reshape(id, *array, at),
            Node::Transpose(array, order) => self.transpose(id, *array, order.as_deref(), at),
            Node::Concat(arrays, axis) => self.concat(id, arrays, *axis, at),
            Node::IntersectPolygon(..) => Ok(self.ring(id)?.coordinate(&mut self.writer.tape, at.cell, at.ty)),
            _ => self.cell(id, at),
        }
    }

    fn read_variable(&mut self, id: ExprId, variable: VarId, at: At) -> Lowered<Expr> {
        if self.system.keys.variable_width(variable) > 1 {
            return Err(key_is_no_number(id));
        }
        self.system.check_precision(id, variable, at)?;
        let cell = self.variable_cell(variable, at.cell)?;
        Ok(self.writer.tape.convert(at.ty, cell))
    }

    fn apply(&mut self, op: Op, operands: &[ExprId], at: At) -> Lowered<Expr> {
        let result = match form(op) {
            Form::Unary(op) => {
                let operand = self.cell(operands[0], at)?;
                self.writer.tape.unary(op, operand)
            }
            Form::Chain(op) => {
                let mut total = self.cell(operands[0], at)?;
                for &operand in &operands[1..] {
                    let next = self.cell(operand, at)?;
                    total = self.writer.tape.binary(op, total, next);
                }
                total
            }
            Form::Compare(op) => self.comparison(op, operands, at)?,
            Form::Not => {
                let holds = self.truth(operands[0], at)?;
                self.writer.tape.unary(UnaryOp::Not, holds)
            }
            Form::Connective(op) => {
                let mut so_far = self.truth(operands[0], at)?;
                for &operand in &operands[1..] {
                    let next = self.truth(operand, at)?;
                    so_far = connect(&mut self.writer.tape, op, so_far, next);
                }
                so_far
            }
            Form::Select => {
                let condition = self.truth(operands[0], at)?;
                let taken = self.cell(operands[1], at)?;
                let other = self.cell(operands[2], at)?;
                self.writer.tape.select(condition, taken, other)
            }
        };
        Ok(self.writer.tape.convert(at.ty, result))
    }

    fn comparison(&mut self, op: CompareOp, operands: &[ExprId], at: At) -> Lowered<Expr> {
        let has_wide_key = operands.iter().any(|&id| self.system.keys.width(id) > 1);
        if has_wide_key && matches!(op, CompareOp::Eq | CompareOp::Ne) {
            let left = self.key(operands[0], at)?;
            let right = self.key(operands[1], at)?;
            let is_equal = keys_equal(&mut self.writer.tape, &left, &right);
            return Ok(if op == CompareOp::Eq { is_equal } else { self.writer.tape.unary(UnaryOp::Not, is_equal) });
        }
        let at = self.system.in_own_precision(operands, at);
        let left = self.cell(operands[0], at)?;
        let right = self.cell(operands[1], at)?;
        Ok(self.writer.tape.compare(op, left, right))
    }
}

/// Any name may be an operator that a template is to lower, so a slip of the pen comes as far as this.
fn unlowered(id: ExprId, name: &str) -> Refusal {
    let advice = advice_for_operator(name);
    let finding = Diagnostic::invalid("unlowered_operator", format!("no rewrite rule lowered the operator `{name}`"))
        .advise(advice.as_deref().unwrap_or("import an expression template whose `match` covers it"));
    Refusal::of_rule(id, finding)
}

fn unbound_coordinate(id: ExprId, name: &str) -> Refusal {
    let finding = Diagnostic::unsupported("unbound_coordinate", format!("the coordinate `{name}` has no values here"))
        .advise("define it as a variable over an index set");
    Refusal::of_rule(id, finding)
}
