//! Translates the operations that touch no memory.

use crate::Error;
use crate::function::{Parameter, Translator, Value};
use esmc_loops::ir::{Binary, Compare, Op, RARE_CALLS, Reg, RegKind, Unary};
use esmc_plan::Type;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::types::VectorType;
use inkwell::values::{InstructionOpcode, VectorValue};
use inkwell::{FloatPredicate, IntPredicate};

/// Builds one instruction on scalars or on vectors, which inkwell gives different Rust types.
macro_rules! on_lanes {
    ($scalar:ident, |$first:ident $(, $other:ident)*| $build:expr) => {
        if $first.is_vector_value() {
            let $first = $first.into_vector_value();
            $(let $other = $other.into_vector_value();)*
            Value::from($build?)
        } else {
            let $first = $first.$scalar();
            $(let $other = $other.$scalar();)*
            Value::from($build?)
        }
    };
}

impl<'c> Translator<'_, 'c> {
    pub fn operation(&self, kind: RegKind, op: &Op) -> Result<Value<'c>, Error> {
        let builder = &self.builder;
        let lanes = kind.lanes;
        Ok(match *op {
            Op::Float(bits) => {
                let ty = self.ty(RegKind { lanes: 1, ..kind }).into_float_type();
                constant(lanes, |_| ty.const_float(f64::from_bits(bits)).into())
            }
            Op::Int(value) => constant(lanes, |_| self.int(value).into()),
            Op::Bool(value) => self.truth(value, lanes),
            Op::Ramp(step) => constant(lanes, |lane| self.int(step.wrapping_mul(lane as i64)).into()),
            Op::Begin => self.parameter(Parameter::Begin),
            Op::End => self.parameter(Parameter::End),
            Op::AddressOf(base) => builder.build_ptr_to_int(self.base(base), self.context.i64_type(), "")?.into(),
            Op::Splat(a) if lanes == 1 => self.value(a),
            Op::Splat(a) => {
                let first = self.pack(kind, &[a])?;
                self.shuffle(first, first.get_type().get_poison(), &vec![0; lanes])?
            }
            Op::Extract(a, _) if self.body.kind(a).lanes == 1 => self.value(a),
            Op::Extract(a, lane) => {
                builder.build_extract_element(self.value(a).into_vector_value(), self.int(lane as i64), "")?
            }
            Op::Any(a) => self.function_of("llvm.vector.reduce.or", &[self.value(a)])?,
            Op::Pack(ref regs) if lanes == 1 => self.value(regs[0]),
            Op::Pack(ref regs) => self.pack(kind, regs)?.into(),
            Op::Shuffle(a, b, ref picks) => {
                self.shuffle(self.value(a).into_vector_value(), self.value(b).into_vector_value(), picks)?
            }
            Op::Unary(op, a) => self.unary(op, self.value(a))?,
            Op::Binary(op @ (Binary::And | Binary::Or), a, b) if kind.ty.is_float() => {
                let bits = builder.build_binop(opcode(op, false), self.bits(a)?, self.bits(b)?, "")?;
                builder.build_bit_cast(bits, self.ty(kind), "")?
            }
            Op::Binary(op, a, b) => {
                builder.build_binop(opcode(op, kind.ty.is_float()), self.value(a), self.value(b), "")?
            }
            Op::Fma(a, b, c) => self.function_of("llvm.fma", &[a, b, c].map(|reg| self.value(reg)))?,
            Op::Compare(op, a, b) => self.compare(op, self.body.kind(a).ty, self.value(a), self.value(b))?,
            Op::Select(condition, a, b) => {
                let condition = self.value(condition);
                let a = self.value(a);
                let b = self.value(b);
                on_lanes!(into_int_value, |condition| builder.build_select(condition, a, b, ""))
            }
            Op::Convert(a) => {
                builder.build_cast(conversion(self.body.kind(a).ty, kind.ty), self.value(a), self.ty(kind), "")?
            }
            Op::Bitcast(a) => builder.build_bit_cast(self.value(a), self.ty(kind), "")?,
            Op::Call(name, a) => self.runtime_call(name, a)?,
            Op::Load(ref address, mask) => self.load(kind, address, mask)?,
        })
    }

    pub fn truth(&self, value: bool, lanes: usize) -> Value<'c> {
        constant(lanes, |_| self.context.bool_type().const_int(value.into(), false).into())
    }

    /// A float as an integer of its own width.
    fn bits(&self, reg: Reg) -> Result<Value<'c>, Error> {
        let kind = self.body.kind(reg);
        let lane = if kind.ty == Type::F32 { self.context.i32_type() } else { self.context.i64_type() };
        Ok(match kind.lanes {
            1 => self.builder.build_bit_cast(self.value(reg), lane, "")?,
            lanes => self.builder.build_bit_cast(self.value(reg), lane.vec_type(lanes as u32), "")?,
        })
    }

    /// A vector whose first lanes are these scalars.
    fn pack(&self, kind: RegKind, scalars: &[Reg]) -> Result<VectorValue<'c>, Error> {
        let mut vector = self.ty(kind).into_vector_type().get_poison();
        for (lane, &scalar) in (0..).zip(scalars) {
            vector = self.builder.build_insert_element(vector, self.value(scalar), self.int(lane), "")?;
        }
        Ok(vector)
    }

    fn shuffle(&self, a: VectorValue<'c>, b: VectorValue<'c>, picks: &[usize]) -> Result<Value<'c>, Error> {
        let picks: Vec<_> = picks.iter().map(|&pick| self.context.i32_type().const_int(pick as u64, false)).collect();
        Ok(self.builder.build_shuffle_vector(a, b, VectorType::const_vector(&picks), "")?.into())
    }

    fn function_of(&self, intrinsic: &str, operands: &[Value<'c>]) -> Result<Value<'c>, Error> {
        Ok(self.intrinsic(intrinsic, &[operands[0].get_type()], operands)?.try_as_basic_value().unwrap_basic())
    }

    fn unary(&self, op: Unary, a: Value<'c>) -> Result<Value<'c>, Error> {
        match op {
            Unary::Neg => Ok(on_lanes!(into_float_value, |a| self.builder.build_float_neg(a, ""))),
            Unary::Not => Ok(on_lanes!(into_int_value, |a| self.builder.build_not(a, ""))),
            Unary::Abs => self.function_of("llvm.fabs", &[a]),
            Unary::Sqrt => self.function_of("llvm.sqrt", &[a]),
            Unary::Floor => self.function_of("llvm.floor", &[a]),
            Unary::Ceil => self.function_of("llvm.ceil", &[a]),
        }
    }

    fn compare(&self, op: Compare, ty: Type, a: Value<'c>, b: Value<'c>) -> Result<Value<'c>, Error> {
        let (float, int) = match op {
            Compare::Eq => (FloatPredicate::OEQ, IntPredicate::EQ),
            Compare::Ne => (FloatPredicate::UNE, IntPredicate::NE),
            Compare::Lt => (FloatPredicate::OLT, IntPredicate::SLT),
            Compare::Le => (FloatPredicate::OLE, IntPredicate::SLE),
        };
        Ok(if ty.is_float() {
            on_lanes!(into_float_value, |a, b| self.builder.build_float_compare(float, a, b, ""))
        } else {
            on_lanes!(into_int_value, |a, b| self.builder.build_int_compare(int, a, b, ""))
        })
    }

    fn runtime_call(&self, name: &str, operand: Reg) -> Result<Value<'c>, Error> {
        let symbol = format!("esmc_{name}");
        let double = self.context.f64_type();
        let callee = self.module.get_function(&symbol).unwrap_or_else(|| {
            let ty = double.fn_type(&[double.into()], false);
            let callee = self.module.add_function(&symbol, ty, None);
            // `memory` with the value 0 is `memory(none)`. Around a cold call, registers are saved on its own path only.
            let cold = RARE_CALLS.contains(&name).then_some("cold");
            for name in ["memory", "nounwind", "willreturn"].into_iter().chain(cold) {
                let attribute = self.context.create_enum_attribute(Attribute::get_named_enum_kind_id(name), 0);
                callee.add_attribute(AttributeLoc::Function, attribute);
            }
            callee
        });
        Ok(self.call(callee, &[self.value(operand)])?.try_as_basic_value().unwrap_basic())
    }
}

fn constant<'c>(lanes: usize, lane: impl Fn(usize) -> Value<'c>) -> Value<'c> {
    if lanes == 1 { lane(0) } else { VectorType::const_vector(&(0..lanes).map(lane).collect::<Vec<_>>()).into() }
}

fn opcode(op: Binary, float: bool) -> InstructionOpcode {
    match (op, float) {
        (Binary::Add, true) => InstructionOpcode::FAdd,
        (Binary::Sub, true) => InstructionOpcode::FSub,
        (Binary::Mul, true) => InstructionOpcode::FMul,
        (Binary::Div, true) => InstructionOpcode::FDiv,
        (Binary::Add, false) => InstructionOpcode::Add,
        (Binary::Sub, false) => InstructionOpcode::Sub,
        (Binary::Mul, false) => InstructionOpcode::Mul,
        (Binary::Div, false) => InstructionOpcode::UDiv,
        (Binary::And, _) => InstructionOpcode::And,
        (Binary::Or, _) => InstructionOpcode::Or,
        (Binary::Shl, _) => InstructionOpcode::Shl,
        (Binary::Shr, _) => InstructionOpcode::LShr,
    }
}

fn conversion(from: Type, to: Type) -> InstructionOpcode {
    match (from, to) {
        (Type::Int, _) => InstructionOpcode::SIToFP,
        (_, Type::Int) => InstructionOpcode::FPToSI,
        (Type::F32, _) => InstructionOpcode::FPExt,
        _ => InstructionOpcode::FPTrunc,
    }
}
