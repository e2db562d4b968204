//! Translates the operations that touch no memory.

use crate::function::{Result, Translator, Value};
use crate::types::kind_text;
use esmc_loops::ir::{Binary, Compare, Op, RegKind, Unary};
use esmc_plan::Type;

fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl<'c> Translator<'_, 'c> {
    /// A scalar, or a vector from one literal for all lanes or from a list.
    pub fn constant(&self, literal: &str, ty: &str) -> Result<Value<'c>> {
        let value = match ty {
            "i1" => literal.to_owned(),
            _ if ty.starts_with("vector") => format!("dense<{literal}> : {ty}"),
            _ => format!("{literal} : {ty}"),
        };
        self.op("arith.constant", &[], &[("value", &value)], ty)
    }

    pub fn extract(&self, vector: Value<'c>, lane: usize, ty: &str) -> Result<Value<'c>> {
        self.op("vector.extract", &[vector], &[("static_position", &format!("array<i64: {lane}>"))], ty)
    }

    pub fn operation(&self, kind: RegKind, op: &Op) -> Result<Value<'c>> {
        let ty = &kind_text(kind);
        let lanes = kind.lanes;
        let operands: Vec<_> = op.operands().iter().map(|&reg| self.value(reg)).collect();
        let plain = |name: &str| self.op(name, &operands, &[], ty);
        match *op {
            Op::Float(bits) if kind.ty == Type::F64 => self.constant(&format!("0x{bits:016X}"), ty),
            Op::Float(bits) => self.constant(&format!("0x{:08X}", (f64::from_bits(bits) as f32).to_bits()), ty),
            Op::Int(value) => self.constant(&value.to_string(), ty),
            Op::Bool(value) => self.constant(&value.to_string(), ty),
            Op::Ramp(_) if lanes == 1 => self.constant("0", ty),
            Op::Ramp(step) => {
                self.constant(&format!("[{}]", list((0..lanes as i64).map(|lane| lane.wrapping_mul(step)))), ty)
            }
            Op::Begin => Ok(self.arguments[self.buffers.len()]),
            Op::End => Ok(self.arguments[self.buffers.len() + 1]),
            Op::AddressOf(base) => self.address_of(base),
            Op::Splat(_) | Op::Pack(_) if lanes == 1 => Ok(operands[0]),
            Op::Splat(_) => plain("vector.broadcast"),
            Op::Pack(_) => plain("vector.from_elements"),
            Op::Extract(a, _) if self.body.kind(a).lanes == 1 => Ok(operands[0]),
            Op::Extract(_, lane) => self.extract(operands[0], lane, ty),
            Op::Any(_) => self.op("vector.reduction", &operands, &[("kind", "#vector.kind<or>")], ty),
            Op::Shuffle(_, _, ref picks) => {
                self.op("vector.shuffle", &operands, &[("mask", &format!("array<i64: {}>", list(picks)))], ty)
            }
            Op::Unary(Unary::Not, _) => self.op("arith.xori", &[operands[0], self.constant("true", ty)?], &[], ty),
            Op::Unary(Unary::Neg, _) => plain("arith.negf"),
            Op::Unary(Unary::Abs, _) => plain("math.absf"),
            Op::Unary(Unary::Sqrt, _) => plain("math.sqrt"),
            Op::Unary(Unary::Floor, _) => plain("math.floor"),
            Op::Unary(Unary::Ceil, _) => plain("math.ceil"),
            Op::Binary(op @ (Binary::And | Binary::Or), ..) if kind.ty.is_float() => {
                let integers = &ty.replace('f', "i");
                let [a, b] = [0, 1].map(|position| self.op("arith.bitcast", &[operands[position]], &[], integers));
                let bits = self.op(binary(op, false), &[a?, b?], &[], integers)?;
                self.op("arith.bitcast", &[bits], &[], ty)
            }
            Op::Binary(op, ..) => plain(binary(op, kind.ty.is_float())),
            Op::Fma(..) => plain("math.fma"),
            Op::Compare(op, a, _) => {
                let (name, predicate) = comparison(op, self.body.kind(a).ty.is_float());
                self.op(name, &operands, &[("predicate", &format!("{predicate} : i64"))], ty)
            }
            Op::Select(..) => plain("arith.select"),
            Op::Convert(a) => plain(conversion(self.body.kind(a).ty, kind.ty)),
            Op::Bitcast(_) => plain("arith.bitcast"),
            Op::Call(name, _) => self.op("func.call", &operands, &[("callee", &format!("@esmc_{name}"))], ty),
            Op::Load(ref address, mask) => self.load(kind, address, mask),
        }
    }
}

fn binary(op: Binary, float: bool) -> &'static str {
    match (op, float) {
        (Binary::Add, true) => "arith.addf",
        (Binary::Sub, true) => "arith.subf",
        (Binary::Mul, true) => "arith.mulf",
        (Binary::Div, true) => "arith.divf",
        (Binary::Add, false) => "arith.addi",
        (Binary::Sub, false) => "arith.subi",
        (Binary::Mul, false) => "arith.muli",
        (Binary::Div, false) => "arith.divui",
        (Binary::And, _) => "arith.andi",
        (Binary::Or, _) => "arith.ori",
        (Binary::Shl, _) => "arith.shli",
        (Binary::Shr, _) => "arith.shrui",
    }
}

/// The operation and its predicate: `oeq`, `une`, `olt` and `ole`, or `eq`, `ne`, `slt` and `sle`.
fn comparison(op: Compare, float: bool) -> (&'static str, u8) {
    let (of_floats, of_integers) = match op {
        Compare::Eq => (1, 0),
        Compare::Ne => (13, 1),
        Compare::Lt => (4, 2),
        Compare::Le => (5, 3),
    };
    if float { ("arith.cmpf", of_floats) } else { ("arith.cmpi", of_integers) }
}

fn conversion(from: Type, to: Type) -> &'static str {
    match (from, to) {
        (Type::Int, _) => "arith.sitofp",
        (_, Type::Int) => "arith.fptosi",
        (Type::F32, _) => "arith.extf",
        _ => "arith.truncf",
    }
}
