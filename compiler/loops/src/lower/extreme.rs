//! `min` and `max` of floats, in as few operations as what is known of the operands allows.
//!
//! The result is NaN if either operand is, and -0 is less than +0. The one instruction that x86 has, `b < a ? b : a`,
//! gives `a` for a NaN and for a tie. So the operands are put in the order in which that is right, and only what
//! remains costs more: nothing for `max(x, 1e-9)`, a select for `max(abs(x), abs(y))`.

use super::Lowering;
use crate::ir::{Binary, Compare, Op, Reg, Unary};
use esmc_tape::{BinaryOp, Expr, Node, Tape, Type, UnaryOp};

/// How far into an expression to look for the sign of its zeros.
const DEPTH: usize = 4;

/// What is known about an operand.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    reg: Reg,
    is_number: bool,
    zeros: Zeros,
}

/// The zeros among the values of an expression.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Zeros {
    None,
    Positive,
    Both,
}

impl Operand {
    pub fn new(tape: &Tape, expr: Expr, reg: Reg) -> Self {
        Operand { reg, is_number: tape.facts(expr).range.is_some(), zeros: zeros(tape, expr, DEPTH) }
    }
}

fn zeros(tape: &Tape, expr: Expr, depth: usize) -> Zeros {
    let of = |operand: Expr| if depth == 0 { Zeros::Both } else { zeros(tape, operand, depth - 1) };
    match tape[expr] {
        Node::Float(_, 0) => Zeros::Positive,
        Node::Float(_, bits) if f64::from_bits(bits) != 0.0 => Zeros::None,
        Node::Unary(UnaryOp::Abs, _) => Zeros::Positive,
        Node::Convert(_, a) if tape.ty(a) == Type::Int => Zeros::Positive,
        Node::Binary(BinaryOp::Mul, a, b) if a == b => Zeros::Positive,
        // Only -0 + -0 and -0 - 0 are -0.
        Node::Binary(BinaryOp::Add, a, b) => of(a).min(of(b)).max(Zeros::Positive),
        Node::Binary(BinaryOp::Sub, a, _) => of(a).max(Zeros::Positive),
        Node::Unary(UnaryOp::Sqrt, a) => of(a),
        Node::Binary(BinaryOp::Min | BinaryOp::Max, a, b) | Node::Select(_, a, b) => of(a).max(of(b)),
        _ => Zeros::Both,
    }
}

impl Lowering<'_> {
    pub(super) fn extreme(&mut self, op: BinaryOp, a: Operand, b: Operand) -> Reg {
        if self.out.kind(a.reg).ty == Type::Int {
            return self.first_unless_beaten(op, a.reg, b.reg);
        }
        // Where zeros of both signs can meet, the first must be the one to win. Else it had better be the NaN.
        let a_is_first = match (a.zeros, b.zeros) {
            (Zeros::Both, Zeros::Both) => return self.extreme_of_any(op, a.reg, b.reg),
            (Zeros::Both, Zeros::Positive) => op == BinaryOp::Min,
            (Zeros::Positive, Zeros::Both) => op == BinaryOp::Max,
            _ => !a.is_number || b.is_number,
        };
        let [first, second] = if a_is_first { [a, b] } else { [b, a] };
        if second.is_number {
            return self.first_unless_beaten(op, first.reg, second.reg);
        }
        if first.is_number {
            let [low, high] = if op == BinaryOp::Min { [first.reg, second.reg] } else { [second.reg, first.reg] };
            let first_wins = self.out.compare(Compare::Le, low, high);
            return self.out.select(first_wins, first.reg, second.reg);
        }
        let otherwise = self.first_unless_beaten(op, first.reg, second.reg);
        let second_is_nan = self.out.compare(Compare::Ne, second.reg, second.reg);
        self.out.select(second_is_nan, second.reg, otherwise)
    }

    /// The two orders differ only for a NaN or for zeros of both signs, and then give both operands. A NaN stays one
    /// when bits are added to it. The least has the sign if either has, and the greatest if both have.
    fn extreme_of_any(&mut self, op: BinaryOp, a: Reg, b: Reg) -> Reg {
        let one_way = self.first_unless_beaten(op, a, b);
        let other_way = self.first_unless_beaten(op, b, a);
        let either = self.out.binary(Binary::Or, one_way, other_way);
        if op == BinaryOp::Min {
            return either;
        }
        let both = self.out.binary(Binary::And, one_way, other_way);
        let size = self.out.emit(Op::Unary(Unary::Abs, either), self.out.kind(a));
        self.out.binary(Binary::Or, both, size)
    }

    fn first_unless_beaten(&mut self, op: BinaryOp, first: Reg, second: Reg) -> Reg {
        if op == BinaryOp::Min { self.out.min(first, second) } else { self.out.max(first, second) }
    }
}
