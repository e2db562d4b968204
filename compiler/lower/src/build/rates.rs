//! The derivatives in time of products and quotients.

use esmc_tape::{BinaryOp, Expr, Tape, UnaryOp};

/// A number and its derivative in time.
#[derive(Clone, Copy)]
pub struct Changing {
    pub value: Expr,
    pub rate: Expr,
}

/// `a * b`.
pub fn product(tape: &mut Tape, a: Changing, b: Changing) -> Changing {
    let rate = match (scaled(tape, a.rate, b.value), scaled(tape, b.rate, a.value)) {
        (Some(by_a), Some(by_b)) => tape.binary(BinaryOp::Add, by_a, by_b),
        (Some(only), None) | (None, Some(only)) => only,
        (None, None) => a.rate,
    };
    Changing { value: tape.binary(BinaryOp::Mul, a.value, b.value), rate }
}

/// The derivative of `a / b`.
pub fn quotient_rate(tape: &mut Tape, a: Changing, b: Changing) -> Expr {
    let numerator = match (scaled(tape, a.rate, b.value), scaled(tape, b.rate, a.value)) {
        (None, None) => return a.rate,
        (Some(_), None) => return tape.binary(BinaryOp::Div, a.rate, b.value),
        (None, Some(loss)) => tape.unary(UnaryOp::Neg, loss),
        (Some(gain), Some(loss)) => tape.binary(BinaryOp::Sub, gain, loss),
    };
    let square = tape.binary(BinaryOp::Mul, b.value, b.value);
    tape.binary(BinaryOp::Div, numerator, square)
}

/// `rate * factor`, or nothing for a rate that is 0 at all times, whatever the factor.
fn scaled(tape: &mut Tape, rate: Expr, factor: Expr) -> Option<Expr> {
    (tape.as_float(rate) != Some(0.0)).then(|| tape.binary(BinaryOp::Mul, rate, factor))
}
