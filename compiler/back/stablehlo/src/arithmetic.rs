//! Translates expressions that work cell by cell, with the tape's meaning where StableHLO has another.

use crate::scope::{Emitter, Field};
use crate::tensor::Tensor;
use crate::writer::Writer;
use esmc_tape::scalar::INT_LIMIT;
use esmc_tape::{BinaryOp, Expr, Node, Type, UnaryOp};

impl Emitter<'_> {
    pub fn compute(&mut self, expr: Expr) -> Field {
        let tape = self.tape;
        match tape[expr] {
            Node::Float(ty, bits) => Field::scalar(self.writer.filled(f64::from_bits(bits), ty, &[])),
            Node::Int(value) => Field::scalar(self.writer.int(value, &[])),
            Node::Bool(value) => Field::scalar(self.writer.filled(u8::from(value).into(), Type::Bool, &[])),
            Node::Index { level, .. } => self.index(level.into()),
            Node::Read(value, ref subs) => self.read(&self.values[&value].clone(), subs),
            Node::Prior(_, ref subs) => {
                let so_far = self.frames.iter().rev().find_map(|frame| frame.so_far.clone());
                self.read(&so_far.expect("only a sweep reads its own cells"), subs)
            }
            Node::Fold(ref fold) => self.fold(fold, tape.facts(expr).levels),
            ref node => {
                let rounds =
                    matches!(node, Node::Unary(UnaryOp::Floor | UnaryOp::Ceil, _) | Node::Convert(Type::Int, _));
                let operand = |&operand: &Expr| if rounds { self.exact(operand) } else { self.field(operand) };
                let operands: Vec<_> = node.operands().iter().map(operand).collect();
                self.zip(&operands, |writer, operands| writer.cellwise(node, operands))
            }
        }
    }

    /// An expression that is about to be rounded to an integer. XLA would divide by a literal through its reciprocal,
    /// and so make `floor(49 / 49)` zero, unless a barrier hides the literal.
    fn exact(&mut self, expr: Expr) -> Field {
        match self.tape[expr] {
            Node::Binary(BinaryOp::Div, a, b) if self.tape.ty(a).is_float() => {
                let operands = [self.field(a), self.field(b)];
                self.zip(&operands, |writer, both| {
                    let divisor = writer.apply("optimization_barrier", &[&both[1]]);
                    writer.apply("divide", &[&both[0], &divisor])
                })
            }
            _ => self.field(expr),
        }
    }
}

impl Writer {
    fn cellwise(&mut self, node: &Node, operands: &[Tensor]) -> Tensor {
        match (node, operands) {
            (Node::Affine(terms, constant), _) => {
                self.affine(operands.iter().zip(terms.iter().map(|term| term.1)), *constant)
            }
            (&Node::Unary(op, _), [a]) => self.unary(op, a),
            (&Node::Binary(op, ..), [a, b]) => self.binary(op, a, b),
            (Node::Fma(..), [a, b, c]) => {
                let product = self.apply("multiply", &[a, b]);
                self.apply("add", &[&product, c])
            }
            (Node::Compare(op, ..), [a, b]) => self.compare(&op.name().to_uppercase(), a, b),
            (Node::Select(..), [condition, a, b]) => self.select(condition, a, b),
            (Node::Convert(Type::Int, _), [a]) => self.nearest_integer(a),
            (&Node::Convert(ty, _), [a]) => self.convert(a, ty),
            _ => unreachable!("{node:?} is refused, or gone after the fault pass"),
        }
    }

    fn affine<'a>(&mut self, terms: impl Iterator<Item = (&'a Tensor, i64)>, constant: i64) -> Tensor {
        let scaled =
            |(term, by): (&Tensor, i64)| if by == 1 { term.clone() } else { self.with_int("multiply", term, by) };
        let terms: Vec<_> = terms.map(scaled).collect();
        let sum = terms.into_iter().reduce(|a, b| self.apply("add", &[&a, &b])).unwrap_or_else(|| self.int(0, &[]));
        if constant == 0 { sum } else { self.with_int("add", &sum, constant) }
    }

    fn nearest_integer(&mut self, a: &Tensor) -> Tensor {
        let rounded = self.apply("round_nearest_afz", &[a]);
        let is_number = self.compare("EQ", a, a);
        let number = self.or_else(&is_number, &rounded, 0.0);
        let [low, high] = [-INT_LIMIT, INT_LIMIT].map(|limit| self.like(a, limit as f64));
        let limited = self.apply("clamp", &[&low, &number, &high]);
        self.convert(&limited, Type::Int)
    }

    fn unary(&mut self, op: UnaryOp, a: &Tensor) -> Tensor {
        match op {
            UnaryOp::Neg => self.apply("negate", &[a]),
            UnaryOp::Abs | UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Sqrt | UnaryOp::Not => self.apply(op.name(), &[a]),
            UnaryOp::Encode => self.op("bitcast_convert", &[a], "", Type::Int, &a.shape),
            UnaryOp::Decode => self.op("bitcast_convert", &[a], "", Type::F64, &a.shape),
            // StableHLO's own keeps a NaN and the sign of a zero.
            UnaryOp::Sign => {
                let size = self.apply("abs", &[a]);
                let sign = self.apply("sign", &[a]);
                let has_sign = self.compare_with("GT", &size, 0.0);
                self.or_else(&has_sign, &sign, 0.0)
            }
            _ => {
                let wide = self.convert(a, Type::F64);
                let result = self.elementary(op, &wide);
                self.convert(&result, a.ty)
            }
        }
    }

    pub fn binary(&mut self, op: BinaryOp, a: &Tensor, b: &Tensor) -> Tensor {
        let name = match op {
            BinaryOp::Mod => return self.modulo(a, b),
            BinaryOp::Div if a.ty == Type::Int => {
                let quotient = self.apply("divide", &[a, b]);
                let rest = self.apply("remainder", &[a, b]);
                let rounded_up = self.compare_with("LT", &rest, 0.0);
                let below = self.with_int("subtract", &quotient, 1);
                return self.select(&rounded_up, &below, &quotient);
            }
            BinaryOp::Pow | BinaryOp::Atan2 => {
                let [x, y] = [a, b].map(|operand| self.convert(operand, Type::F64));
                let result = self.apply(if op == BinaryOp::Pow { "power" } else { "atan2" }, &[&x, &y]);
                return self.convert(&result, a.ty);
            }
            BinaryOp::Add => "add",
            BinaryOp::Sub => "subtract",
            BinaryOp::Mul => "multiply",
            BinaryOp::Div => "divide",
            BinaryOp::Min => "minimum",
            BinaryOp::Max => "maximum",
            BinaryOp::And => "and",
            BinaryOp::Or => "or",
            BinaryOp::Shl => "shift_left",
            BinaryOp::Shr => "shift_right_logical",
        };
        self.apply(name, &[a, b])
    }

    /// A remainder that is never negative.
    fn modulo(&mut self, a: &Tensor, b: &Tensor) -> Tensor {
        let rest = self.apply("remainder", &[a, b]);
        let negative = self.compare_with("LT", &rest, 0.0);
        let raised = self.apply("add", &[&rest, b]);
        self.select(&negative, &raised, &rest)
    }
}
