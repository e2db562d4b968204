//! The scalar operators.

use crate::analysis::is_flag;
use crate::context::{Lowered, Lowerer};
use crate::place::At;
use esmc_model::{ExprId, Op};
use esmc_tape::{BinaryOp, CompareOp, Expr, Type, UnaryOp};

enum Form {
    Unary(UnaryOp),
    /// Folded from the left.
    Chain(BinaryOp),
    Compare(CompareOp),
    Select,
}

fn form(op: Op) -> Form {
    match op {
        Op::Add => Form::Chain(BinaryOp::Add),
        Op::Sub => Form::Chain(BinaryOp::Sub),
        Op::Mul => Form::Chain(BinaryOp::Mul),
        Op::Div => Form::Chain(BinaryOp::Div),
        Op::Pow => Form::Chain(BinaryOp::Pow),
        Op::Min => Form::Chain(BinaryOp::Min),
        Op::Max => Form::Chain(BinaryOp::Max),
        Op::Atan2 => Form::Chain(BinaryOp::Atan2),
        Op::And => Form::Chain(BinaryOp::And),
        Op::Or => Form::Chain(BinaryOp::Or),
        Op::Not => Form::Unary(UnaryOp::Not),
        Op::Neg => Form::Unary(UnaryOp::Neg),
        Op::Abs => Form::Unary(UnaryOp::Abs),
        Op::Sign => Form::Unary(UnaryOp::Sign),
        Op::Floor => Form::Unary(UnaryOp::Floor),
        Op::Ceil => Form::Unary(UnaryOp::Ceil),
        Op::Exp => Form::Unary(UnaryOp::Exp),
        Op::Log => Form::Unary(UnaryOp::Log),
        Op::Log10 => Form::Unary(UnaryOp::Log10),
        Op::Sqrt => Form::Unary(UnaryOp::Sqrt),
        Op::Sin => Form::Unary(UnaryOp::Sin),
        Op::Cos => Form::Unary(UnaryOp::Cos),
        Op::Tan => Form::Unary(UnaryOp::Tan),
        Op::Asin => Form::Unary(UnaryOp::Asin),
        Op::Acos => Form::Unary(UnaryOp::Acos),
        Op::Atan => Form::Unary(UnaryOp::Atan),
        Op::Sinh => Form::Unary(UnaryOp::Sinh),
        Op::Cosh => Form::Unary(UnaryOp::Cosh),
        Op::Tanh => Form::Unary(UnaryOp::Tanh),
        Op::Asinh => Form::Unary(UnaryOp::Asinh),
        Op::Acosh => Form::Unary(UnaryOp::Acosh),
        Op::Atanh => Form::Unary(UnaryOp::Atanh),
        Op::Lt => Form::Compare(CompareOp::Lt),
        Op::Le => Form::Compare(CompareOp::Le),
        Op::Gt => Form::Compare(CompareOp::Gt),
        Op::Ge => Form::Compare(CompareOp::Ge),
        Op::Eq => Form::Compare(CompareOp::Eq),
        Op::Ne => Form::Compare(CompareOp::Ne),
        Op::IfElse => Form::Select,
    }
}

impl Lowerer<'_> {
    pub(super) fn apply(&mut self, op: Op, operands: &[ExprId], at: At) -> Lowered<Expr> {
        let result = match form(op) {
            Form::Unary(UnaryOp::Not) => {
                let holds = self.truth(operands[0], at)?;
                self.tape.unary(UnaryOp::Not, holds)
            }
            Form::Unary(op) => {
                let operand = self.cell(operands[0], at)?;
                self.tape.unary(op, operand)
            }
            Form::Chain(connective) if is_flag(op) => self.connect(connective, operands, at)?,
            Form::Chain(op) => {
                let first = self.cell(operands[0], at)?;
                operands[1..].iter().try_fold(first, |total, &operand| {
                    let next = self.cell(operand, at)?;
                    Ok(self.tape.binary(op, total, next))
                })?
            }
            Form::Compare(op) => self.comparison(op, operands, at)?,
            Form::Select => {
                let condition = self.truth(operands[0], at)?;
                let (taken, other) = (self.cell(operands[1], at)?, self.cell(operands[2], at)?);
                self.tape.select(condition, taken, other)
            }
        };
        Ok(self.tape.convert(at.ty, result))
    }

    /// The condition that a cell is not 0.
    pub fn truth(&mut self, id: ExprId, at: At) -> Lowered<Expr> {
        let number = self.cell(id, self.own_precision(&[id], at))?;
        Ok(self.tape.convert(Type::Bool, number))
    }

    /// `a and b`, in which `b` cannot fault where `a` does not hold.
    pub fn and_then(&mut self, a: Expr, b: Expr) -> Expr {
        let never = self.tape.bool(false);
        self.tape.select(a, b, never)
    }

    /// `and` or `or`. An operand after the one that decides cannot fault.
    fn connect(&mut self, op: BinaryOp, operands: &[ExprId], at: At) -> Lowered<Expr> {
        let first = self.truth(operands[0], at)?;
        operands[1..].iter().try_fold(first, |so_far, &operand| {
            let next = self.truth(operand, at)?;
            Ok(if self.tape.unguarded(next) == next {
                self.tape.binary(op, so_far, next)
            } else if op == BinaryOp::And {
                self.and_then(so_far, next)
            } else {
                let always = self.tape.bool(true);
                self.tape.select(so_far, always, next)
            })
        })
    }

    fn comparison(&mut self, op: CompareOp, operands: &[ExprId], at: At) -> Lowered<Expr> {
        if matches!(op, CompareOp::Eq | CompareOp::Ne) && operands.iter().any(|&id| self.key_width(id) > 1) {
            let (a, b) = (self.key(operands[0], at)?, self.key(operands[1], at)?);
            let equal = self.keys_equal(&a, &b);
            return Ok(if op == CompareOp::Eq { equal } else { self.tape.unary(UnaryOp::Not, equal) });
        }
        let at = self.own_precision(operands, at);
        let (a, b) = (self.cell(operands[0], at)?, self.cell(operands[1], at)?);
        Ok(self.tape.compare(op, a, b))
    }
}
