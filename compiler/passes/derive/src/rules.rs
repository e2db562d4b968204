//! The derivative of each scalar operation. Both modes share them, since both multiply by the same partials.

use crate::algebra::Algebra;
use esmc_tape::{BinaryOp, CompareOp, Expr, Node, Subs, Tape, Type, UnaryOp};

/// The operands whose changes change an expression.
pub(crate) fn carriers(tape: &Tape, expr: Expr) -> Subs {
    let is_zero = |operand: Expr| tape.is_zero(operand);
    match tape[expr] {
        _ if !tape.ty(expr).is_float() => Subs::new(),
        Node::Unary(UnaryOp::Sign | UnaryOp::Floor | UnaryOp::Ceil, _) => Subs::new(),
        Node::Binary(BinaryOp::Mul, a, b) if is_zero(a) || is_zero(b) => Subs::new(),
        Node::Fold(ref fold) => Subs::from_slice(&[fold.term]),
        ref node => node.operands().into_iter().filter(|&operand| tape.ty(operand).is_float()).collect(),
    }
}

/// An operation that returns one of two operands.
pub(crate) struct Choice {
    /// Where it returns the first.
    pub condition: Expr,
    pub first: Expr,
    pub second: Expr,
}

/// A select, a `min` or a `max`, as a choice.
pub(crate) fn choice(tape: &mut Tape, expr: Expr) -> Option<Choice> {
    match tape[expr] {
        Node::Select(condition, first, second) => Some(Choice { condition, first, second }),
        // Bounds over a window can decide an order, where they could never prove the equality with the result.
        Node::Binary(op @ (BinaryOp::Min | BinaryOp::Max), first, second) => {
            let wins = tape.compare(if op == BinaryOp::Min { CompareOp::Le } else { CompareOp::Ge }, first, second);
            Some(Choice { condition: or_is_nan(tape, wins, first), first, second })
        }
        _ => None,
    }
}

/// Whether an operand or a term is the least or the greatest, which is NaN if any of them is.
pub(crate) fn is_returned(tape: &mut Tape, candidate: Expr, extreme: Expr) -> Expr {
    let is_equal = tape.compare(CompareOp::Eq, extreme, candidate);
    or_is_nan(tape, is_equal, candidate)
}

fn or_is_nan(tape: &mut Tape, condition: Expr, candidate: Expr) -> Expr {
    if tape.facts(candidate).range.is_some() {
        return condition;
    }
    let is_nan = tape.compare(CompareOp::Ne, candidate, candidate);
    tape.or(condition, is_nan)
}

/// Whether the partial with respect to an operand is finite whatever the operands are.
pub(crate) fn is_bounded(tape: &Tape, expr: Expr, operand: usize) -> bool {
    let is_normal = |factor: Expr| tape.as_float(factor).is_some_and(f64::is_normal);
    match tape[expr] {
        Node::Unary(UnaryOp::Neg | UnaryOp::Abs, _) | Node::Convert(..) => true,
        Node::Binary(BinaryOp::Add | BinaryOp::Sub, ..) => true,
        Node::Binary(BinaryOp::Div, _, b) => is_normal(b),
        Node::Fma(..) if operand == 2 => true,
        Node::Binary(BinaryOp::Mul, a, b) | Node::Fma(a, b, _) => is_normal([b, a][operand]),
        _ => false,
    }
}

/// Whether a partial can be infinite or NaN where the operation's own result is finite.
pub(crate) fn is_singular(tape: &Tape, expr: Expr) -> bool {
    use {BinaryOp::*, UnaryOp::*};
    match tape[expr] {
        Node::Binary(Pow, _, y) => !tape.as_float(y).is_some_and(|y| y >= 1.0),
        ref node => matches!(node, Node::Unary(Sqrt | Asin | Acos | Acosh, _) | Node::Binary(Atan2, ..)),
    }
}

/// `term`, but zero wherever `factor` is.
pub(crate) fn zero_with(tape: &mut Tape, factor: Expr, term: Expr) -> Expr {
    let counts = tape.test(factor, CompareOp::Ne, 0.0);
    tape.mask(counts, term)
}

/// As [`scale`], and with zero times infinity as zero where the partial is singular or the seed is `steep`, which
/// means that it has been through a singular partial. So `u * sqrt(u * u + v * v)` has its derivative at rest.
pub(crate) fn scale_safely(tape: &mut Tape, expr: Expr, operand: usize, seed: Expr, steep: bool) -> Expr {
    let mut term = scale(tape, expr, operand, seed);
    if is_singular(tape, expr) {
        term = zero_with(tape, seed, term);
    }
    if !steep {
        return term;
    }
    // Something that is zero exactly where the partial is, and is mostly at hand already.
    let vanishes_with = match (&tape[expr], operand) {
        (&Node::Binary(BinaryOp::Mul, a, b) | &Node::Fma(a, b, _), 0 | 1) => [b, a][operand],
        (Node::Binary(BinaryOp::Div, ..), 1) => expr,
        (&Node::Unary(UnaryOp::Abs | UnaryOp::Cos | UnaryOp::Cosh, x), _) => x,
        (
            Node::Binary(BinaryOp::Pow | BinaryOp::Div, ..)
            | Node::Unary(UnaryOp::Exp | UnaryOp::Tanh | UnaryOp::Atan, _),
            _,
        ) => partial(tape, expr, operand),
        _ => return term,
    };
    zero_with(tape, vanishes_with, term)
}

/// The partial of an operation with respect to one operand.
pub(crate) fn partial(tape: &mut Tape, expr: Expr, operand: usize) -> Expr {
    let one = tape.like(expr, 1.0);
    scale(tape, expr, operand, one)
}

/// `seed` times the partial of an operation with respect to one operand. A conversion passes it on in its own type.
fn scale(tape: &mut Tape, result: Expr, operand: usize, seed: Expr) -> Expr {
    match (&tape[result], operand) {
        (&Node::Unary(op, x), _) => scale_unary(tape, op, x, result, seed),
        (Node::Convert(..) | Node::Binary(BinaryOp::Add, ..), _) => seed,
        (Node::Binary(BinaryOp::Sub, ..), 0) | (Node::Fma(..), 2) => seed,
        (Node::Binary(BinaryOp::Sub, ..), _) => tape.neg(seed),
        (&Node::Binary(BinaryOp::Mul, a, b) | &Node::Fma(a, b, _), _) => tape.mul(seed, [b, a][operand]),
        (&Node::Binary(BinaryOp::Div, _, b), 0) => tape.div(seed, b),
        (&Node::Binary(BinaryOp::Div, _, b), _) => {
            let shared = tape.div(seed, b);
            let product = tape.mul(shared, result);
            tape.neg(product)
        }
        (&Node::Binary(BinaryOp::Pow, x, y), _) => {
            let partial = if operand == 0 { by_base(tape, x, y, result) } else { by_exponent(tape, x, result) };
            tape.mul(seed, partial)
        }
        (&Node::Binary(BinaryOp::Atan2, y, x), _) => {
            let xx = tape.mul(x, x);
            let yy = tape.mul(y, y);
            let radius = tape.add(xx, yy);
            let side = if operand == 0 { x } else { tape.neg(y) };
            let shared = tape.div(seed, radius);
            let product = tape.mul(shared, side);
            zero_with(tape, shared, product)
        }
        (node, _) => unreachable!("{node:?} is no smooth operation"),
    }
}

fn scale_unary(tape: &mut Tape, op: UnaryOp, x: Expr, result: Expr, seed: Expr) -> Expr {
    use UnaryOp::*;
    let factor = match op {
        Neg => return tape.neg(seed),
        Abs => tape.unary(Sign, x),
        Exp => result,
        Sin => tape.unary(Cos, x),
        Cos => {
            let sine = tape.unary(Sin, x);
            tape.neg(sine)
        }
        Tan => one_plus_square(tape, result),
        Sinh => tape.unary(Cosh, x),
        Cosh => tape.unary(Sinh, x),
        _ => {
            let divisor = divisor(tape, op, x, result);
            return tape.div(seed, divisor);
        }
    };
    tape.mul(seed, factor)
}

/// The reciprocal of a derivative, in a form that does not cancel.
fn divisor(tape: &mut Tape, op: UnaryOp, x: Expr, result: Expr) -> Expr {
    use UnaryOp::*;
    let one = tape.like(x, 1.0);
    match op {
        Sqrt => tape.add(result, result),
        Log => x,
        Log10 => {
            let ten = tape.like(x, std::f64::consts::LN_10);
            tape.mul(x, ten)
        }
        Atan => one_plus_square(tape, x),
        Tanh => {
            let cosh = tape.unary(Cosh, x);
            tape.mul(cosh, cosh)
        }
        Asinh => {
            let square = one_plus_square(tape, x);
            tape.unary(Sqrt, square)
        }
        Asin | Acos | Acosh | Atanh => {
            let sum = tape.add(one, x);
            let difference = if op == Acosh { tape.sub(x, one) } else { tape.sub(one, x) };
            let product = tape.mul(sum, difference);
            let root = if op == Atanh { product } else { tape.unary(Sqrt, product) };
            if op == Acos { tape.neg(root) } else { root }
        }
        _ => unreachable!("{op:?} is no smooth function"),
    }
}

fn one_plus_square(tape: &mut Tape, x: Expr) -> Expr {
    let one = tape.like(x, 1.0);
    let square = tape.mul(x, x);
    tape.add(one, square)
}

/// `y * x^y / x`, which needs no second power, and its limit at `x = 0`.
fn by_base(tape: &mut Tape, x: Expr, y: Expr, power: Expr) -> Expr {
    let [zero, one, infinity] = [0.0, 1.0, f64::INFINITY].map(|k| tape.like(x, k));
    let is_below = tape.compare(CompareOp::Lt, y, one);
    let is_linear = tape.compare(CompareOp::Eq, y, one);
    let is_constant = tape.compare(CompareOp::Eq, y, zero);
    let is_origin = tape.compare(CompareOp::Eq, x, zero);
    let steep = tape.select(is_constant, zero, infinity);
    let gentle = tape.select(is_linear, one, zero);
    let limit = tape.select(is_below, steep, gentle);
    let quotient = tape.div(power, x);
    let lower_power = tape.select(is_origin, limit, quotient);
    let product = tape.mul(y, lower_power);
    // Any other exponent may be infinite.
    if tape.is_literal(y) { product } else { zero_with(tape, lower_power, product) }
}

/// `x^y * log x`, which tends to 0 where the power is 0.
fn by_exponent(tape: &mut Tape, x: Expr, power: Expr) -> Expr {
    let log = tape.unary(UnaryOp::Log, x);
    let product = tape.mul(power, log);
    zero_with(tape, power, product)
}

/// A number in binary64.
pub(crate) fn wide(tape: &mut Tape, x: Expr) -> Expr {
    tape.convert(Type::F64, x)
}
