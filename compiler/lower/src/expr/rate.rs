//! `D(x)` on a right-hand side: the model's own equations, pushed through sums, products and quotients.

use crate::context::{Lowered, Lowerer};
use crate::place::At;
use esmc_model::{ExprId, Kind, Node, Op};
use esmc_source::Severity;
use esmc_tape::{BinaryOp, Expr, UnaryOp};

impl Lowerer<'_> {
    /// A cell of the total derivative in time.
    pub fn rate_of(&mut self, id: ExprId, at: At) -> Lowered<Expr> {
        self.remembered(id, at, true, |this| this.new_rate(id, at))
    }

    fn new_rate(&mut self, id: ExprId, at: At) -> Lowered<Expr> {
        let (model, zero) = (self.model, self.tape.literal(at.ty, 0.0));
        match &model.exprs[id] {
            Node::Number(_) | Node::Const(_) | Node::Loop(_) => Ok(zero),
            Node::Var(variable) if model.variables[*variable].kind == Kind::Parameter => Ok(zero),
            Node::Var(variable) => {
                self.check_precision(id, *variable, at)?;
                let own = self.shape(id);
                let (cell, rate) = (self.align(id, &own, at)?, self.rate(*variable, self.site.moment)?);
                let read = self.tape.read(rate, &cell);
                Ok(self.tape.convert(at.ty, read))
            }
            Node::Index(array, subscripts) if subscripts.iter().all(|&subscript| self.traits[subscript].integral) => {
                self.index(id, *array, subscripts, at, true)
            }
            Node::Apply(op @ (Op::Add | Op::Sub | Op::Neg), operands) => {
                let first = self.rate_of(operands[0], at)?;
                let first = if *op == Op::Neg && first != zero { self.tape.unary(UnaryOp::Neg, first) } else { first };
                operands[1..].iter().try_fold(first, |total, &operand| {
                    let next = self.rate_of(operand, at)?;
                    Ok(self.tape.binary(if *op == Op::Add { BinaryOp::Add } else { BinaryOp::Sub }, total, next))
                })
            }
            Node::Apply(Op::Mul, factors) => self.product_rule(factors, at),
            Node::Apply(Op::Div, operands) => self.quotient_rule(operands[0], operands[1], at),
            _ => {
                let text = format!("`D` cannot be resolved through `{}`", model.show(id));
                let finding = self.finding(Severity::Invalid, Some(id), "unlowered_operator", text);
                Err(self.record(finding.note("on a right-hand side, `D` passes through variables and `+ - * /` only")))
            }
        }
    }

    /// `rate * factor`, which is 0 for a rate that is 0 at all times, whatever the factor.
    fn scaled(&mut self, rate: Expr, factor: Expr) -> Option<Expr> {
        (self.tape.as_float(rate) != Some(0.0)).then(|| self.tape.binary(BinaryOp::Mul, rate, factor))
    }

    fn product_rule(&mut self, factors: &[ExprId], at: At) -> Lowered<Expr> {
        let (mut product, mut rate) = (self.cell(factors[0], at)?, self.rate_of(factors[0], at)?);
        for &factor in &factors[1..] {
            let (value, own_rate) = (self.cell(factor, at)?, self.rate_of(factor, at)?);
            rate = match (self.scaled(rate, value), self.scaled(own_rate, product)) {
                (Some(a), Some(b)) => self.tape.binary(BinaryOp::Add, a, b),
                (a, b) => a.or(b).unwrap_or(rate),
            };
            product = self.tape.binary(BinaryOp::Mul, product, value);
        }
        Ok(rate)
    }

    fn quotient_rule(&mut self, over: ExprId, under: ExprId, at: At) -> Lowered<Expr> {
        let (a, b) = (self.cell(over, at)?, self.cell(under, at)?);
        let (da, db) = (self.rate_of(over, at)?, self.rate_of(under, at)?);
        let numerator = match (self.scaled(da, b), self.scaled(db, a)) {
            (None, None) => return Ok(da),
            (Some(_), None) => return Ok(self.tape.binary(BinaryOp::Div, da, b)),
            (None, Some(loss)) => self.tape.unary(UnaryOp::Neg, loss),
            (Some(gain), Some(loss)) => self.tape.binary(BinaryOp::Sub, gain, loss),
        };
        let square = self.tape.binary(BinaryOp::Mul, b, b);
        Ok(self.tape.binary(BinaryOp::Div, numerator, square))
    }
}
