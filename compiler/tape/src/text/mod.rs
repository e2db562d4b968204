//! The text form of a tape, which `docs/tape.md` describes. [`Tape`](crate::Tape) prints it and parses it.

mod events;
mod lexer;
mod parse;
mod parse_expr;
mod print;
mod print_expr;
mod version1;

pub use lexer::SyntaxError;

use crate::{BinaryOp, CompareOp, Type};

/// The version that is printed. Earlier ones are read too.
const VERSION: i64 = 2;

const TYPES: [(Type, &str); 4] = [(Type::F64, "f64"), (Type::F32, "f32"), (Type::Int, "int"), (Type::Bool, "bool")];

fn type_name(ty: Type) -> &'static str {
    TYPES[ty as usize].1
}

/// An operator that is written between its operands.
#[derive(Clone, Copy, PartialEq)]
enum Infix {
    Binary(BinaryOp),
    Compare(CompareOp),
}

/// How tightly `+` binds.
const SUM: u8 = 4;
/// How tightly `-` and `!` bind in front of an operand.
const PREFIX: u8 = 6;

/// Each with its sign and how tightly it binds. All associate to the left.
const INFIX: [(Infix, &str, u8); 12] = [
    (Infix::Binary(BinaryOp::Or), "|", 1),
    (Infix::Binary(BinaryOp::And), "&", 2),
    (Infix::Compare(CompareOp::Eq), "==", 3),
    (Infix::Compare(CompareOp::Ne), "!=", 3),
    (Infix::Compare(CompareOp::Lt), "<", 3),
    (Infix::Compare(CompareOp::Le), "<=", 3),
    (Infix::Compare(CompareOp::Gt), ">", 3),
    (Infix::Compare(CompareOp::Ge), ">=", 3),
    (Infix::Binary(BinaryOp::Add), "+", SUM),
    (Infix::Binary(BinaryOp::Sub), "-", SUM),
    (Infix::Binary(BinaryOp::Mul), "*", 5),
    (Infix::Binary(BinaryOp::Div), "/", 5),
];
