//! A formula with its type in Fortran, which decides how it is divided and assigned.

use super::declarations::Type;
use crate::expr::{Expr, Op};

#[derive(Clone, PartialEq)]
pub struct Value {
    pub expr: Expr,
    pub of: Type,
}

impl Value {
    pub fn real(expr: Expr) -> Value {
        Value { expr, of: Type::Real }
    }

    /// The result of an operator, or of a function that has the type of its arguments.
    pub fn apply(op: Op, operands: Vec<Value>) -> Value {
        use Op::*;
        let are_integers = operands.iter().all(|operand| operand.of == Type::Integer);
        let are_numbers = operands.iter().all(|operand| operand.expr.number().is_some());
        let expr = Expr::apply(op, Vec::from_iter(operands.into_iter().map(|operand| operand.expr)));
        match op {
            Lt | Le | Gt | Ge | Eq | Ne | And | Or | Not => Value { expr, of: Type::Logical },
            Add | Sub | Mul | Neg | Abs | Min | Max if are_integers => Value { expr, of: Type::Integer },
            // `1/2` and `2**(-1)` are 0.
            Div | Pow if are_integers => {
                Value::real(expr.preset().filter(|_| are_numbers).map_or(expr, Expr::from)).converted(Type::Integer)
            }
            _ => Value::real(expr),
        }
    }

    /// As it is when a variable of some type is given it.
    pub fn converted(self, to: Type) -> Value {
        let expr = if to == Type::Integer && self.of == Type::Real { truncated(self.expr) } else { self.expr };
        Value { expr, of: to }
    }

    /// `then` where the condition holds, and else `otherwise`.
    pub fn either(condition: &Expr, then: Value, otherwise: Value) -> Value {
        Value { of: then.of, expr: Expr::apply(Op::IfElse, [condition.clone(), then.expr, otherwise.expr]) }
    }
}

/// Rounded towards 0.
pub fn truncated(x: Expr) -> Expr {
    let is_negative = Expr::apply(Op::Lt, [x.clone(), 0.0.into()]);
    Expr::apply(Op::IfElse, [is_negative, x.clone().then(Op::Ceil), x.then(Op::Floor)])
}
