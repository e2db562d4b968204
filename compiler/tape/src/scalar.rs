//! The exact meaning of each operation on single numbers. Constant folding and the interpreter share it.
//!
//! A binary32 is held as the binary64 with the same value. An elementary function of a binary32 is the binary64
//! function, rounded.

use crate::{BinaryOp, CompareOp, FoldOp, Type, UnaryOp};
use esmc_math::{Scalar, called};

/// The furthest that a float converts to an integer.
pub const INT_LIMIT: i64 = 1 << 53;

/// `x` rounded to a float type.
#[inline]
pub fn round(ty: Type, x: f64) -> f64 {
    if ty == Type::F32 { f64::from(x as f32) } else { x }
}

/// A function from a float to a float.
#[inline]
pub fn unary(op: UnaryOp, ty: Type, x: f64) -> f64 {
    let exact = match op {
        UnaryOp::Neg => -x,
        UnaryOp::Abs => x.abs(),
        UnaryOp::Sign => f64::from(i8::from(x > 0.0) - i8::from(x < 0.0)),
        UnaryOp::Floor => x.floor(),
        UnaryOp::Ceil => x.ceil(),
        UnaryOp::Sqrt => x.sqrt(),
        UnaryOp::Exp => esmc_math::exp(&mut Scalar, x),
        UnaryOp::Log => esmc_math::log(&mut Scalar, x),
        UnaryOp::Log10 => esmc_math::log10(&mut Scalar, x),
        UnaryOp::Sin => esmc_math::sin(&mut Scalar, x),
        UnaryOp::Cos => esmc_math::cos(&mut Scalar, x),
        UnaryOp::Tan => esmc_math::tan(&mut Scalar, x),
        UnaryOp::Asin => esmc_math::asin(&mut Scalar, x),
        UnaryOp::Acos => esmc_math::acos(&mut Scalar, x),
        UnaryOp::Atan => esmc_math::atan(&mut Scalar, x),
        UnaryOp::Sinh => called::sinh(x),
        UnaryOp::Cosh => called::cosh(x),
        UnaryOp::Tanh => esmc_math::tanh(&mut Scalar, x),
        UnaryOp::Asinh => called::asinh(x),
        UnaryOp::Acosh => called::acosh(x),
        UnaryOp::Atanh => called::atanh(x),
        UnaryOp::Not | UnaryOp::Encode | UnaryOp::Decode => unreachable!("{op:?} is not from floats to floats"),
    };
    round(ty, exact)
}

/// A function of two floats. Binary64 is wide enough that rounding twice gives the binary32 result.
#[inline]
pub fn binary(op: BinaryOp, ty: Type, a: f64, b: f64) -> f64 {
    let exact = match op {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a * b,
        BinaryOp::Div => a / b,
        BinaryOp::Min | BinaryOp::Max if a.is_nan() => a,
        BinaryOp::Min | BinaryOp::Max if b.is_nan() => b,
        BinaryOp::Min => std::cmp::min_by(a, b, f64::total_cmp),
        BinaryOp::Max => std::cmp::max_by(a, b, f64::total_cmp),
        BinaryOp::Pow => esmc_math::pow(&mut Scalar, a, b),
        BinaryOp::Atan2 => esmc_math::atan2(&mut Scalar, a, b),
        _ => unreachable!("{op:?} is not an operation on floats"),
    };
    round(ty, exact)
}

/// `a * b + c`, rounded once.
#[inline]
pub fn fma(ty: Type, a: f64, b: f64, c: f64) -> f64 {
    if ty == Type::F32 { f64::from((a as f32).mul_add(b as f32, c as f32)) } else { a.mul_add(b, c) }
}

/// A function of two integers.
#[inline]
pub fn binary_int(op: BinaryOp, a: i64, b: i64) -> i64 {
    match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Sub => a.wrapping_sub(b),
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::Div => a.div_euclid(b),
        BinaryOp::Mod => a.rem_euclid(b),
        BinaryOp::Min => a.min(b),
        BinaryOp::Max => a.max(b),
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Shl => a << b,
        BinaryOp::Shr => (a.cast_unsigned() >> b).cast_signed(),
        BinaryOp::Pow | BinaryOp::Atan2 => unreachable!("{op:?} is not an operation on integers"),
    }
}

/// A comparison.
#[inline]
pub fn compare<T: PartialOrd>(op: CompareOp, a: T, b: T) -> bool {
    match op {
        CompareOp::Eq => a == b,
        CompareOp::Ne => a != b,
        CompareOp::Lt => a < b,
        CompareOp::Le => a <= b,
        CompareOp::Gt => a > b,
        CompareOp::Ge => a >= b,
    }
}

/// A float as an integer.
#[inline]
pub fn to_int(x: f64) -> i64 {
    (x.round() as i64).clamp(-INT_LIMIT, INT_LIMIT)
}

/// An integer as a float.
#[inline]
pub fn to_float(ty: Type, x: i64) -> f64 {
    if ty == Type::F32 { f64::from(x as f32) } else { x as f64 }
}

/// Where a fold of floats starts.
pub fn identity(op: FoldOp) -> f64 {
    match op {
        FoldOp::Add | FoldOp::Last => 0.0,
        FoldOp::Mul => 1.0,
        FoldOp::Min => f64::INFINITY,
        FoldOp::Max => f64::NEG_INFINITY,
    }
}

/// Where a fold of integers starts.
pub fn identity_int(op: FoldOp) -> i64 {
    identity(op) as i64
}
