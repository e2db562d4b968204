//! Expands the elementary functions into primitives.
//!
//! They then vectorise like any arithmetic, powers of one base share its logarithm, and the parts that depend on
//! parameters alone can be hoisted. The interpreter runs the same code on single numbers.
//!
//! ```text
//! exp(x)      =>      a clamp, a polynomial in fused multiply-adds, and two powers of 2 made from bits
//! ```
//!
//! The arithmetic is that of [`esmc_math`], always in binary64. The hyperbolic functions but `tanh` stay calls.
//! A `sin`, `cos` or `tan` is left behind too, whose argument is 0 unless the original's is huge.

use crate::{BinaryOp, CompareOp, Copier, Expr, Node, Rewrite, Tape, Type, UnaryOp};
use esmc_math::{Circular, Machine};

/// Writes the elementary functions out as the arithmetic that native code has.
///
/// Derive first: the expansions work on bits, which have no derivative.
pub fn expand(tape: &Tape) -> Tape {
    let mut pass = Expand(Copier::new(tape));
    pass.live_statements();
    pass.0.finish()
}

struct Expand<'a>(Copier<'a>);

impl<'a> Rewrite<'a> for Expand<'a> {
    fn copier(&mut self) -> &mut Copier<'a> {
        &mut self.0
    }

    fn replace(&mut self, old: Expr) -> Option<Expr> {
        let wide = match self.0.from[old] {
            Node::Unary(op, x) => {
                let function = expansion(op)?;
                let x = self.widened(x);
                function(&mut Recorder(&mut self.0.to), x)
            }
            Node::Binary(op @ (BinaryOp::Pow | BinaryOp::Atan2), a, b) => {
                let [a, b] = [a, b].map(|operand| self.widened(operand));
                let function = if op == BinaryOp::Pow { esmc_math::pow } else { esmc_math::atan2 };
                function(&mut Recorder(&mut self.0.to), a, b)
            }
            _ => return None,
        };
        Some(self.0.to.convert(self.0.from.ty(old), wide))
    }
}

impl Expand<'_> {
    fn widened(&mut self, old: Expr) -> Expr {
        let new = self.expr(old);
        self.0.to.convert(Type::F64, new)
    }
}

/// What writes a function of one operand out, if anything does.
fn expansion(op: UnaryOp) -> Option<fn(&mut Recorder, Expr) -> Expr> {
    Some(match op {
        UnaryOp::Exp => |machine, x| esmc_math::exp(machine, x),
        UnaryOp::Log => |machine, x| esmc_math::log(machine, x),
        UnaryOp::Log10 => |machine, x| esmc_math::log10(machine, x),
        UnaryOp::Sin => |machine, x| esmc_math::sin(machine, x),
        UnaryOp::Cos => |machine, x| esmc_math::cos(machine, x),
        UnaryOp::Tan => |machine, x| esmc_math::tan(machine, x),
        UnaryOp::Asin => |machine, x| esmc_math::asin(machine, x),
        UnaryOp::Acos => |machine, x| esmc_math::acos(machine, x),
        UnaryOp::Atan => |machine, x| esmc_math::atan(machine, x),
        UnaryOp::Tanh => |machine, x| esmc_math::tanh(machine, x),
        _ => return None,
    })
}

/// The machine whose results are expressions.
struct Recorder<'a>(&'a mut Tape);

macro_rules! recorded {
    ($method:ident: $($name:ident($($arg:ident),*) = $op:expr,)*) => {
        $(fn $name(&mut self, $($arg: Expr),*) -> Expr {
            self.0.$method($op, $($arg),*)
        })*
    };
}

impl Machine for Recorder<'_> {
    type Float = Expr;
    type Bits = Expr;
    type Flag = Expr;

    recorded! { unary:
        neg(a) = UnaryOp::Neg,
        abs(a) = UnaryOp::Abs,
        floor(a) = UnaryOp::Floor,
        sqrt(a) = UnaryOp::Sqrt,
        not(a) = UnaryOp::Not,
        encode(a) = UnaryOp::Encode,
        decode(a) = UnaryOp::Decode,
    }

    recorded! { binary:
        add(a, b) = BinaryOp::Add,
        sub(a, b) = BinaryOp::Sub,
        mul(a, b) = BinaryOp::Mul,
        div(a, b) = BinaryOp::Div,
        both(a, b) = BinaryOp::And,
        either(a, b) = BinaryOp::Or,
        add_bits(a, b) = BinaryOp::Add,
        sub_bits(a, b) = BinaryOp::Sub,
        and_bits(a, b) = BinaryOp::And,
        or_bits(a, b) = BinaryOp::Or,
    }

    recorded! { compare:
        less(a, b) = CompareOp::Lt,
        equal(a, b) = CompareOp::Eq,
    }

    fn float(&mut self, x: f64) -> Expr {
        self.0.float(x)
    }

    fn far(&mut self, function: Circular, a: Expr) -> Expr {
        let op = match function {
            Circular::Sin => UnaryOp::Sin,
            Circular::Cos => UnaryOp::Cos,
            Circular::Tan => UnaryOp::Tan,
        };
        self.0.unary(op, a)
    }

    fn bits(&mut self, x: u64) -> Expr {
        self.0.int(x.cast_signed())
    }

    fn fma(&mut self, a: Expr, b: Expr, c: Expr) -> Expr {
        self.0.make(Node::Fma(a, b, c))
    }

    fn select(&mut self, flag: Expr, a: Expr, b: Expr) -> Expr {
        self.0.select(flag, a, b)
    }

    fn shift_left(&mut self, a: Expr, count: u32) -> Expr {
        let count = self.0.int(count.into());
        self.0.binary(BinaryOp::Shl, a, count)
    }

    fn shift_right(&mut self, a: Expr, count: u32) -> Expr {
        let count = self.0.int(count.into());
        self.0.binary(BinaryOp::Shr, a, count)
    }
}
