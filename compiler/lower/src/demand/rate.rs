//! `D(x)` on a right side: the model's own equations, pushed through sums, products and quotients.

use super::known_cells::Quantity;
use super::lowerer::Lowerer;
use crate::build::positions::zero_outside;
use crate::build::rates::{Changing, product, quotient_rate};
use crate::place::At;
use crate::refusal::{Lowered, Refusal};
use esmc_model::{ExprId, Node, Op, VarId, VariableKind};
use esmc_source::Diagnostic;
use esmc_tape::{BinaryOp, Expr, UnaryOp};

impl Lowerer<'_> {
    /// A cell of the total derivative in time.
    pub(super) fn rate_of(&mut self, id: ExprId, at: At) -> Lowered<Expr> {
        self.remembered(id, Quantity::Rate, at, |this| this.new_rate(id, at))
    }

    fn new_rate(&mut self, id: ExprId, at: At) -> Lowered<Expr> {
        let system = self.system;
        let zero = self.writer.tape.literal(at.ty, 0.0);
        match system.node(id) {
            Node::Number(_) | Node::Const(_) | Node::Loop(_) => Ok(zero),
            Node::Var(variable) if system.model.variables[*variable].kind == VariableKind::Parameter => Ok(zero),
            Node::Var(variable) => self.rate_of_variable(id, *variable, at),
            // Subscripts that are made of indices alone do not change in time.
            Node::Index(array, subscripts) if subscripts.iter().all(|&id| system.traits.is_integral(id)) => {
                let axes = self.shapes().of_indexed(*array, subscripts.len());
                let cell = self.selected_cell(id, *array, subscripts, at)?;
                let at = at.cell_of(&axes, &cell);
                let rate = self.rate_of(*array, at)?;
                Ok(zero_outside(&mut self.writer.tape, rate, at))
            }
            Node::Apply(Op::Neg, operands) => {
                let rate = self.rate_of(operands[0], at)?;
                Ok(if rate == zero { zero } else { self.writer.tape.unary(UnaryOp::Neg, rate) })
            }
            Node::Apply(Op::Add, terms) => self.rate_of_terms(BinaryOp::Add, terms, at),
            Node::Apply(Op::Sub, terms) => self.rate_of_terms(BinaryOp::Sub, terms, at),
            Node::Apply(Op::Mul, factors) => self.rate_of_product(factors, at),
            Node::Apply(Op::Div, operands) => self.rate_of_quotient(operands[0], operands[1], at),
            _ => {
                let text = format!("`D` cannot be resolved through `{}`", system.model.show(id));
                let finding = Diagnostic::invalid("unlowered_operator", text)
                    .note("on a right-hand side, `D` passes through variables and `+ - * /` only");
                Err(Refusal::of_rule(id, finding))
            }
        }
    }

    fn rate_of_variable(&mut self, id: ExprId, variable: VarId, at: At) -> Lowered<Expr> {
        self.system.check_precision(id, variable, at)?;
        let own = self.shape(id);
        let cell = self.align(id, &own, at)?;
        let rate = self.rate(variable, self.writer.site.moment)?;
        let read = self.writer.tape.read(rate, &cell);
        Ok(self.writer.tape.convert(at.ty, read))
    }

    fn rate_of_terms(&mut self, op: BinaryOp, terms: &[ExprId], at: At) -> Lowered<Expr> {
        let mut total = self.rate_of(terms[0], at)?;
        for &term in &terms[1..] {
            let next = self.rate_of(term, at)?;
            total = self.writer.tape.binary(op, total, next);
        }
        Ok(total)
    }

    fn rate_of_product(&mut self, factors: &[ExprId], at: At) -> Lowered<Expr> {
        let mut so_far = self.changing(factors[0], at)?;
        for &factor in &factors[1..] {
            let next = self.changing(factor, at)?;
            so_far = product(&mut self.writer.tape, so_far, next);
        }
        Ok(so_far.rate)
    }

    fn changing(&mut self, id: ExprId, at: At) -> Lowered<Changing> {
        Ok(Changing { value: self.cell(id, at)?, rate: self.rate_of(id, at)? })
    }

    fn rate_of_quotient(&mut self, dividend: ExprId, divisor: ExprId, at: At) -> Lowered<Expr> {
        let dividend_value = self.cell(dividend, at)?;
        let divisor_value = self.cell(divisor, at)?;
        let dividend = Changing { value: dividend_value, rate: self.rate_of(dividend, at)? };
        let divisor = Changing { value: divisor_value, rate: self.rate_of(divisor, at)? };
        Ok(quotient_rate(&mut self.writer.tape, dividend, divisor))
    }
}
