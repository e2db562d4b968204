//! The functions that Fortran provides.

use super::declarations::Type;
use super::value::{Value, truncated};
use crate::expr::{Expr, Op};
use std::ops::RangeInclusive;

#[derive(Clone, Copy)]
pub enum Intrinsic {
    Operator(Op),
    /// A conversion, whose second argument is a kind and has no value.
    Convert(Type, fn(Expr) -> Expr),
    /// A function of two arguments, which has their type.
    Binary(fn(Expr, Expr) -> Expr),
    Merge,
}

impl Intrinsic {
    /// The function with this name in lower case.
    pub fn named(word: &str) -> Option<Intrinsic> {
        Some(Intrinsic::Operator(match word {
            "exp" | "dexp" => Op::Exp,
            "log" | "alog" | "dlog" => Op::Log,
            "log10" | "alog10" | "dlog10" => Op::Log10,
            "sqrt" | "dsqrt" => Op::Sqrt,
            "abs" | "dabs" => Op::Abs,
            "min" | "amin1" | "dmin1" => Op::Min,
            "max" | "amax1" | "dmax1" => Op::Max,
            "sin" | "dsin" => Op::Sin,
            "cos" | "dcos" => Op::Cos,
            "tan" | "dtan" => Op::Tan,
            "asin" | "dasin" => Op::Asin,
            "acos" | "dacos" => Op::Acos,
            "atan" | "datan" => Op::Atan,
            "atan2" | "datan2" => Op::Atan2,
            "sinh" => Op::Sinh,
            "cosh" => Op::Cosh,
            "tanh" => Op::Tanh,
            _ => return Intrinsic::composite(word),
        }))
    }

    fn composite(word: &str) -> Option<Intrinsic> {
        Some(match word {
            "real" | "dble" | "float" | "sngl" => Intrinsic::Convert(Type::Real, |x| x),
            "aint" => Intrinsic::Convert(Type::Real, truncated),
            "int" => Intrinsic::Convert(Type::Integer, truncated),
            "nint" => Intrinsic::Convert(Type::Integer, |x| truncated(&x + with_sign(0.5.into(), x.clone()))),
            "floor" => Intrinsic::Convert(Type::Integer, |x| x.then(Op::Floor)),
            "ceiling" => Intrinsic::Convert(Type::Integer, |x| x.then(Op::Ceil)),
            "mod" | "dmod" => Intrinsic::Binary(|x, period| &x - truncated(&x / &period) * period),
            "modulo" => Intrinsic::Binary(|x, period| &x - (&x / &period).then(Op::Floor) * period),
            "sign" | "dsign" => Intrinsic::Binary(with_sign),
            "merge" => Intrinsic::Merge,
            _ => return None,
        })
    }

    /// How many arguments it takes.
    pub fn arity(self) -> RangeInclusive<usize> {
        match self {
            Intrinsic::Operator(Op::Min | Op::Max) => 2..=usize::MAX,
            Intrinsic::Operator(Op::Atan2) | Intrinsic::Binary(_) => 2..=2,
            Intrinsic::Operator(_) => 1..=1,
            Intrinsic::Convert(..) => 1..=2,
            Intrinsic::Merge => 3..=3,
        }
    }

    /// How many of its arguments have a value, at most.
    pub fn valued(self) -> usize {
        if let Intrinsic::Convert(..) = self { 1 } else { usize::MAX }
    }

    pub fn apply(self, arguments: Vec<Value>) -> Value {
        let expr = |position: usize| arguments[position].expr.clone();
        match self {
            Intrinsic::Operator(op) => Value::apply(op, arguments),
            Intrinsic::Convert(of, convert) => Value { expr: convert(expr(0)), of },
            Intrinsic::Binary(function) => Value { expr: function(expr(0), expr(1)), of: arguments[0].of },
            Intrinsic::Merge => Value::either(&expr(2), arguments[0].clone(), arguments[1].clone()),
        }
    }
}

fn with_sign(size: Expr, of: Expr) -> Expr {
    let size = size.then(Op::Abs);
    Expr::apply(Op::IfElse, [Expr::apply(Op::Lt, [of, 0.0.into()]), size.clone().then(Op::Neg), size])
}
