//! How types, numbers and operators are written. The printer and the parser share it.

use crate::{BinaryOp, CompareOp, Poly, Size, Type};
use std::fmt::Display;

/// The version that is printed. Earlier ones are read too.
pub const VERSION: i64 = 2;

pub const TYPES: [(Type, &str); 4] = [(Type::F64, "f64"), (Type::F32, "f32"), (Type::Int, "int"), (Type::Bool, "bool")];

pub fn type_name(ty: Type) -> &'static str {
    TYPES[ty as usize].1
}

/// An operator that is written between its operands.
#[derive(Clone, Copy, PartialEq)]
pub enum Infix {
    Binary(BinaryOp),
    Compare(CompareOp),
}

/// How tightly `+` binds.
pub const SUM: u8 = 4;
/// How tightly `-` and `!` bind in front of an operand.
pub const PREFIX: u8 = 6;

/// How an infix operator is written.
pub struct Operator {
    pub op: Infix,
    pub sign: &'static str,
    /// How tightly it binds.
    pub binding: u8,
}

/// All associate to the left.
pub const INFIX: [Operator; 12] = [
    Operator { op: Infix::Binary(BinaryOp::Or), sign: "|", binding: 1 },
    Operator { op: Infix::Binary(BinaryOp::And), sign: "&", binding: 2 },
    Operator { op: Infix::Compare(CompareOp::Eq), sign: "==", binding: 3 },
    Operator { op: Infix::Compare(CompareOp::Ne), sign: "!=", binding: 3 },
    Operator { op: Infix::Compare(CompareOp::Lt), sign: "<", binding: 3 },
    Operator { op: Infix::Compare(CompareOp::Le), sign: "<=", binding: 3 },
    Operator { op: Infix::Compare(CompareOp::Gt), sign: ">", binding: 3 },
    Operator { op: Infix::Compare(CompareOp::Ge), sign: ">=", binding: 3 },
    Operator { op: Infix::Binary(BinaryOp::Add), sign: "+", binding: SUM },
    Operator { op: Infix::Binary(BinaryOp::Sub), sign: "-", binding: SUM },
    Operator { op: Infix::Binary(BinaryOp::Mul), sign: "*", binding: 5 },
    Operator { op: Infix::Binary(BinaryOp::Div), sign: "/", binding: 5 },
];

/// Items parted by commas.
pub fn joined<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// The shortest digits that give the number back.
pub fn float(x: f64) -> String {
    if x.is_nan() { "nan".into() } else { format!("{x:?}") }
}

/// A polynomial such as `2*n*m + 3`, with `plus` between its terms.
pub fn poly_text(poly: &Poly, plus: &str, name: impl Fn(Size) -> String) -> String {
    let products = poly.terms().iter().map(|(factors, scale)| {
        let sizes = factors.iter().map(|&size| name(size));
        (*scale != 1).then(|| scale.to_string()).into_iter().chain(sizes).collect::<Vec<_>>().join("*")
    });
    let constant = (poly.constant() != 0 || poly.terms().is_empty()).then(|| poly.constant().to_string());
    products.chain(constant).collect::<Vec<_>>().join(plus)
}
