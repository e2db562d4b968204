//! The tape's operations in terms of the few that backends have.

use super::Lowering;
use super::extreme::Operand;
use crate::cost;
use crate::ir::{Binary, Compare, Inst, Op, Reg, RegKind, Unary};
use esmc_tape::scalar::INT_LIMIT;
use esmc_tape::{BinaryOp, Expr, Range, Type, UnaryOp};

impl Lowering<'_> {
    pub(super) fn unary(&mut self, expr: Expr, op: UnaryOp, a: Reg) -> Reg {
        let kind = RegKind { ty: self.tape.ty(expr), ..self.out.kind(a) };
        let op = match op {
            UnaryOp::Abs if kind.ty == Type::Int => {
                let negated = self.negated(a, 0);
                return self.out.max(a, negated);
            }
            UnaryOp::Sign => return self.sign(a),
            UnaryOp::Encode | UnaryOp::Decode => return self.out.emit(Op::Bitcast(a), kind),
            UnaryOp::Sin | UnaryOp::Cos | UnaryOp::Tan => return self.call_unless_zero(op, a),
            UnaryOp::Neg => Unary::Neg,
            UnaryOp::Abs => Unary::Abs,
            UnaryOp::Floor => Unary::Floor,
            UnaryOp::Ceil => Unary::Ceil,
            UnaryOp::Sqrt => Unary::Sqrt,
            UnaryOp::Not => Unary::Not,
            _ => return self.call(cost::callee(&self.tape[expr]).expect("the rest are expanded"), a),
        };
        self.out.emit(Op::Unary(op, a), kind)
    }

    /// `op` of two expressions, which are in these registers.
    pub(super) fn binary(&mut self, op: BinaryOp, [a, b]: [Reg; 2], exprs: [Expr; 2]) -> Reg {
        let is_int = self.out.kind(a).ty == Type::Int;
        let op = match op {
            BinaryOp::Div if is_int => return self.quotient(a, b, self.tape.range(exprs[0])),
            BinaryOp::Mod => return self.remainder(a, b, self.tape.range(exprs[0])),
            BinaryOp::Min | BinaryOp::Max => {
                return self.extreme(op, Operand::new(self.tape, exprs[0], a), Operand::new(self.tape, exprs[1], b));
            }
            BinaryOp::Pow | BinaryOp::Atan2 => unreachable!("{op:?} is expanded"),
            BinaryOp::Add => Binary::Add,
            BinaryOp::Sub => Binary::Sub,
            BinaryOp::Mul => Binary::Mul,
            BinaryOp::Div => Binary::Div,
            BinaryOp::And => Binary::And,
            BinaryOp::Or => Binary::Or,
            BinaryOp::Shl => Binary::Shl,
            BinaryOp::Shr => Binary::Shr,
        };
        self.out.binary(op, a, b)
    }

    /// `constant - a`.
    fn negated(&mut self, a: Reg, constant: i64) -> Reg {
        let constant = self.out.like(a, constant);
        self.out.binary(Binary::Sub, constant, a)
    }

    fn is_negative(&mut self, a: Reg) -> Reg {
        let zero = self.out.like(a, 0);
        self.out.compare(Compare::Lt, a, zero)
    }

    fn sign(&mut self, a: Reg) -> Reg {
        let [minus, zero, plus] = [-1, 0, 1].map(|x| self.out.like(a, x));
        let is_negative = self.is_negative(a);
        let is_positive = self.out.compare(Compare::Lt, zero, a);
        let rest = self.out.select(is_negative, minus, zero);
        self.out.select(is_positive, plus, rest)
    }

    /// Rounded down: below zero it is the mirror image, `-1 - (-1 - a) / b`.
    fn quotient(&mut self, a: Reg, b: Reg, range: Range) -> Reg {
        if range.lo >= 0 {
            return self.out.binary(Binary::Div, a, b);
        }
        let is_negative = self.is_negative(a);
        let mirrored = self.negated(a, -1);
        let dividend = self.out.select(is_negative, mirrored, a);
        let quotient = self.out.binary(Binary::Div, dividend, b);
        let mirrored = self.negated(quotient, -1);
        self.out.select(is_negative, mirrored, quotient)
    }

    fn remainder(&mut self, a: Reg, b: Reg, range: Range) -> Reg {
        let is_near = |period: i64| Range { lo: -period, hi: period.saturating_mul(2) - 1 }.covers(range);
        if !self.out.as_int(b).is_some_and(is_near) {
            let quotient = self.quotient(a, b, range);
            let whole = self.out.binary(Binary::Mul, quotient, b);
            return self.out.binary(Binary::Sub, a, whole);
        }
        let is_below = self.is_negative(a);
        let is_above = self.out.compare(Compare::Le, b, a);
        let raised = self.out.binary(Binary::Add, a, b);
        let lowered = self.out.binary(Binary::Sub, a, b);
        let rest = self.out.select(is_above, lowered, a);
        self.out.select(is_below, raised, rest)
    }

    /// A float as an integer: half away from zero, NaN as 0, and within the limit.
    pub(super) fn rounded(&mut self, a: Reg) -> Reg {
        let a = self.out.convert(Type::F64, a);
        let kind = self.out.kind(a);
        let [zero, limit] = [0, INT_LIMIT].map(|x| self.out.like(a, x));
        let size = self.out.emit(Op::Unary(Unary::Abs, a), kind);
        let size = self.out.max(zero, size);
        let size = self.out.min(limit, size);
        let whole = self.out.emit(Op::Unary(Unary::Floor, size), kind);
        let fraction = self.out.binary(Binary::Sub, size, whole);
        let half = self.out.emit(Op::Float(0.5f64.to_bits()), kind);
        let goes_up = self.out.compare(Compare::Le, half, fraction);
        let next = self.out.with(Binary::Add, whole, 1);
        let size = self.out.select(goes_up, next, whole);
        let is_negative = self.is_negative(a);
        let negated = self.negated(size, 0);
        let signed = self.out.select(is_negative, negated, size);
        self.out.convert(Type::Int, signed)
    }

    /// Calls a binary64 function for each lane.
    fn call(&mut self, name: &'static str, argument: Reg) -> Reg {
        let kind = self.out.kind(argument);
        let wide = self.out.convert(Type::F64, argument);
        let one = |lane: usize| {
            let scalar = self.out.extract(wide, lane);
            self.out.emit(Op::Call(name, scalar), RegKind { ty: Type::F64, lanes: 1 })
        };
        let result = match (0..kind.lanes).map(one).collect::<Vec<Reg>>() {
            results if kind.lanes == 1 => results[0],
            results => self.out.emit(Op::Pack(results), RegKind { ty: Type::F64, ..kind }),
        };
        self.out.convert(kind.ty, result)
    }

    /// A sine, cosine or tangent. `expand` leaves one whose argument is nearly always 0, which takes no call.
    fn call_unless_zero(&mut self, op: UnaryOp, argument: Reg) -> Reg {
        let kind = self.out.kind(argument);
        let zero = self.out.like(argument, 0);
        let at_zero = if op == UnaryOp::Cos { self.out.like(argument, 1) } else { argument };
        let mut condition = self.out.compare(Compare::Ne, argument, zero);
        if kind.lanes > 1 {
            condition = self.out.emit(Op::Any(condition), RegKind { ty: Type::Bool, lanes: 1 });
        }

        let parent = self.out.home(condition);
        let opened = self.out.open(parent);
        self.out.floor = opened.block;
        let called = self.call(op.name(), argument);
        let arms = [self.out.close(opened), Vec::new()];
        let result = self.out.fresh(kind, parent);
        self.out.push(parent, Inst::If { condition, arms, results: vec![(result, [called, at_zero])] });
        result
    }
}
