//! Functions that are finite and flat where a value within them is infinite.
//!
//! ```text
//! 1 / (1 + exp(x))  at x = 1000        1 / (1 + (k / x)^n)  at x = 0
//! ```
//!
//! The operation that turns the infinity into a finite number has the partial 0, and those before it have infinite ones
//! or NaN. The zero wins. Reverse mode closes the adjoint's gate there, and forward mode drops the tangent. Both do so
//! only for an operand that can be infinite, so other derivatives cost nothing more.

use crate::algebra::Algebra;
use crate::rules::{carriers, partial};
use esmc_tape::{BinaryOp, CompareOp, Def, Expr, Node, Tape, Type, UnaryOp, deep};
use rustc_hash::FxHashMap;

/// Which expressions can be infinite at arguments of ordinary size.
#[derive(Default)]
pub(crate) struct Infinities(FxHashMap<Expr, bool>);

impl Infinities {
    /// Whether an operation can have a finite result because the operand at this position is infinite.
    pub fn saturates(&mut self, tape: &Tape, expr: Expr, position: usize) -> bool {
        let levels_off = match tape[expr] {
            Node::Binary(BinaryOp::Div, ..) => position == 1,
            Node::Binary(BinaryOp::Pow | BinaryOp::Atan2, ..) => true,
            Node::Unary(UnaryOp::Exp | UnaryOp::Tanh | UnaryOp::Atan, _) => true,
            _ => false,
        };
        levels_off && self.has(tape, tape[expr].operands()[position])
    }

    fn has(&mut self, tape: &Tape, expr: Expr) -> bool {
        use UnaryOp::*;
        if let Some(&known) = self.0.get(&expr) {
            return known;
        }
        let mut any = |parts: &[Expr]| deep(|| parts.iter().any(|&part| self.has(tape, part)));
        let found = match tape[expr] {
            Node::Unary(Exp | Sinh | Cosh | Log | Log10 | Atanh, _) | Node::Binary(BinaryOp::Pow, ..) => true,
            Node::Binary(BinaryOp::Div, _, divisor) if tape.as_float(divisor).is_none() => true,
            // A third or fourth power, which binary32 cannot hold for a number density.
            Node::Binary(BinaryOp::Mul, a, b) if is_higher_power(tape, a, b) || is_higher_power(tape, b, a) => true,
            Node::Read(value, _) => match &tape[value].def {
                Def::Scatter { fold, .. } => any(&[fold.term]),
                def => any(&def.roots()),
            },
            _ => any(&carriers(tape, expr)),
        };
        self.0.insert(expr, found);
        found
    }
}

fn is_higher_power(tape: &Tape, square: Expr, factor: Expr) -> bool {
    matches!(tape[square], Node::Binary(BinaryOp::Mul, x, y) if x == y && [x, square].contains(&factor))
}

/// The tangent of an operand that [saturates](Infinities::saturates) `expr`, or 0 where it is not finite and `expr` is
/// flat. A tangent can overflow a little before its value does, so flat here is not exactly 0.
pub(crate) fn tamed(tape: &mut Tape, expr: Expr, position: usize, tangent: Expr) -> Expr {
    // A quotient is small where its partial is, and saves a division.
    let slope = if let Node::Binary(BinaryOp::Div, ..) = tape[expr] { expr } else { partial(tape, expr, position) };
    let least_normal = if tape.ty(expr) == Type::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
    let [slope_size, tangent_size] = [slope, tangent].map(|x| tape.unary(UnaryOp::Abs, x));
    let is_flat = tape.test(slope_size, CompareOp::Lt, least_normal.sqrt());
    let is_finite = tape.test(tangent_size, CompareOp::Lt, f64::INFINITY);
    let if_finite = tape.mask(is_finite, tangent);
    tape.select(is_flat, if_finite, tangent)
}
