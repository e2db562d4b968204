//! The scalar operators.

use super::faults::{and_then, can_fault, or_else};
use esmc_model::Op;
use esmc_tape::{BinaryOp, CompareOp, Expr, Tape, UnaryOp};

/// What an operator takes, and which operation of the tape it is.
pub enum Form {
    /// One number.
    Unary(UnaryOp),
    /// Numbers, folded from the left.
    Chain(BinaryOp),
    /// Two numbers or keys.
    Compare(CompareOp),
    /// One condition.
    Not,
    /// Conditions, folded from the left by [`connect`].
    Connective(BinaryOp),
    /// A condition and two numbers.
    Select,
}

pub fn form(op: Op) -> Form {
    match op {
        Op::Add => Form::Chain(BinaryOp::Add),
        Op::Sub => Form::Chain(BinaryOp::Sub),
        Op::Mul => Form::Chain(BinaryOp::Mul),
        Op::Div => Form::Chain(BinaryOp::Div),
        Op::Pow => Form::Chain(BinaryOp::Pow),
        Op::Min => Form::Chain(BinaryOp::Min),
        Op::Max => Form::Chain(BinaryOp::Max),
        Op::Atan2 => Form::Chain(BinaryOp::Atan2),
        Op::And => Form::Connective(BinaryOp::And),
        Op::Or => Form::Connective(BinaryOp::Or),
        Op::Not => Form::Not,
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

/// `and` or `or`. An operand after the one that decides cannot fault.
pub fn connect(tape: &mut Tape, op: BinaryOp, so_far: Expr, next: Expr) -> Expr {
    match op {
        BinaryOp::And if can_fault(tape, next) => and_then(tape, so_far, next),
        BinaryOp::Or if can_fault(tape, next) => or_else(tape, so_far, next),
        _ => tape.binary(op, so_far, next),
    }
}
