//! Translates the operations that touch no memory.

use crate::function::{Translator, register_type};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{
    self, AbiParam, Endianness, ExtFuncData, ExternalName, InstBuilder, MemFlagsData, Signature, Value, types,
};
use esmc_loops::ir::{Binary, Compare, Op, Reg, RegKind, Unary};
use esmc_plan::Type;

impl Translator<'_> {
    pub fn operation(&mut self, kind: RegKind, op: &Op) -> Value {
        match *op {
            Op::Float(bits) => self.float(kind, f64::from_bits(bits)),
            Op::Int(value) => self.integers(kind, [value; 2]),
            Op::Bool(value) => {
                self.integers(kind, if kind.lanes == 1 { [value.into(); 2] } else { [-i64::from(value); 2] })
            }
            Op::Ramp(step) => self.integers(kind, [0, step]),
            Op::Begin => self.parameters.begin,
            Op::End => self.parameters.end,
            Op::AddressOf(base) => self.base(base),
            Op::Splat(a) => self.splat(kind, a),
            Op::Extract(a, lane) => self.lane(a, lane),
            Op::Any(a) => {
                let a = self.value(a);
                self.builder.ins().vany_true(a)
            }
            Op::Pack(ref regs) => self.by_lane(kind, |this, lane| this.value(regs[lane])),
            Op::Shuffle(a, b, ref picks) => {
                self.by_lane(kind, |this, lane| this.lane([a, b][picks[lane] / 2], picks[lane] % 2))
            }
            Op::Unary(op, a) => self.unary(op, a),
            Op::Binary(op, a, b) => self.binary(kind, op, a, b),
            Op::Fma(a, b, c) => {
                let [a, b, c] = [a, b, c].map(|reg| self.value(reg));
                self.builder.ins().fma(a, b, c)
            }
            Op::Compare(op, a, b) => self.compare(op, a, b),
            Op::Select(condition, a, b) => self.select(kind, condition, a, b),
            Op::Convert(a) => self.convert(kind, a),
            Op::Bitcast(a) => {
                let a = self.value(a);
                self.bitcast(register_type(kind), a)
            }
            Op::Call(name, a) => self.call(name, a),
            Op::Load(ref address, mask) => self.load(kind, address, mask),
        }
    }

    /// One lane of a register; a scalar stands for all lanes.
    pub fn lane(&mut self, reg: Reg, lane: usize) -> Value {
        let value = self.raw(reg);
        if self.body.kind(reg).lanes == 1 { value } else { self.builder.ins().extractlane(value, lane as u8) }
    }

    /// A value from a scalar for each lane.
    pub fn by_lane(&mut self, kind: RegKind, mut scalar: impl FnMut(&mut Self, usize) -> Value) -> Value {
        let first = scalar(self, 0);
        if kind.lanes == 1 {
            return first;
        }
        let vector = self.builder.ins().splat(register_type(kind), first);
        let second = scalar(self, 1);
        self.builder.ins().insertlane(vector, second, 1)
    }

    pub fn bitcast(&mut self, ty: ir::Type, value: Value) -> Value {
        if self.type_of(value) == ty {
            return value;
        }
        self.builder.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), value)
    }

    fn vector_constant(&mut self, kind: RegKind, bytes: Vec<u8>) -> Value {
        let constant = self.builder.func.dfg.constants.insert(bytes.into());
        self.builder.ins().vconst(register_type(kind), constant)
    }

    fn float(&mut self, kind: RegKind, value: f64) -> Value {
        match (kind.ty, kind.lanes) {
            (Type::F32, 1) => self.builder.ins().f32const(value as f32),
            (Type::F32, _) => self.vector_constant(kind, (value as f32).to_le_bytes().repeat(4)),
            (_, 1) => self.builder.ins().f64const(value),
            _ => self.vector_constant(kind, value.to_le_bytes().repeat(2)),
        }
    }

    fn integers(&mut self, kind: RegKind, lanes: [i64; 2]) -> Value {
        match kind.lanes {
            1 => self.builder.ins().iconst(register_type(kind), lanes[0]),
            _ => self.vector_constant(kind, lanes.map(i64::to_le_bytes).concat()),
        }
    }

    fn splat(&mut self, kind: RegKind, a: Reg) -> Value {
        let a = self.value(a);
        if kind.lanes == 1 {
            return a;
        }
        let lane = if kind.ty == Type::Bool { self.builder.ins().bmask(types::I64, a) } else { a };
        self.builder.ins().splat(register_type(kind), lane)
    }

    fn unary(&mut self, op: Unary, a: Reg) -> Value {
        let scalar = self.body.kind(a).lanes == 1;
        let a = self.raw(a);
        let ins = self.builder.ins();
        match op {
            Unary::Neg => ins.fneg(a),
            Unary::Abs => ins.fabs(a),
            Unary::Sqrt => ins.sqrt(a),
            Unary::Floor => ins.floor(a),
            Unary::Ceil => ins.ceil(a),
            Unary::Not if scalar => ins.bxor_imm_u(a, 1),
            Unary::Not => ins.bnot(a),
        }
    }

    fn binary(&mut self, kind: RegKind, op: Binary, left: Reg, right: Reg) -> Value {
        let float = kind.ty.is_float();
        if op == Binary::Div && !float {
            return self.by_lane(kind, |this, lane| {
                let [a, b] = [left, right].map(|reg| this.lane(reg, lane));
                this.builder.ins().udiv(a, b)
            });
        }
        let a = self.value(left);
        let b = match (op, self.known(right)) {
            (Binary::Shl | Binary::Shr, Some(count)) => self.builder.ins().iconst(types::I64, count),
            (Binary::Shl | Binary::Shr, None) => self.lane(right, 0),
            _ => self.value(right),
        };
        let ins = self.builder.ins();
        match op {
            Binary::Add if float => ins.fadd(a, b),
            Binary::Sub if float => ins.fsub(a, b),
            Binary::Mul if float => ins.fmul(a, b),
            Binary::Div => ins.fdiv(a, b),
            Binary::Add => ins.iadd(a, b),
            Binary::Sub => ins.isub(a, b),
            Binary::Mul => ins.imul(a, b),
            Binary::And => ins.band(a, b),
            Binary::Or => ins.bor(a, b),
            Binary::Shl => ins.ishl(a, b),
            Binary::Shr => ins.ushr(a, b),
        }
    }

    fn compare(&mut self, op: Compare, a: Reg, b: Reg) -> Value {
        let (float, int) = match op {
            Compare::Eq => (FloatCC::Equal, IntCC::Equal),
            Compare::Ne => (FloatCC::NotEqual, IntCC::NotEqual),
            Compare::Lt => (FloatCC::LessThan, IntCC::SignedLessThan),
            Compare::Le => (FloatCC::LessThanOrEqual, IntCC::SignedLessThanOrEqual),
        };
        let is_float = self.body.kind(a).ty.is_float();
        let [a, b] = [a, b].map(|reg| self.value(reg));
        if is_float { self.builder.ins().fcmp(float, a, b) } else { self.builder.ins().icmp(int, a, b) }
    }

    fn select(&mut self, kind: RegKind, condition: Reg, a: Reg, b: Reg) -> Value {
        let [a, b] = [a, b].map(|reg| self.value(reg));
        let mut mask = if kind.ty == Type::F32 { self.raw(condition) } else { self.value(condition) };
        if kind.lanes == 1 {
            return self.builder.ins().select(mask, a, b);
        }
        if kind.ty == Type::F32 && self.type_of(mask) == types::I64X2 {
            let bytes = self.bitcast(types::I8X16, mask);
            let low_words = self.builder.func.dfg.immediates.push([0, 1, 2, 3, 8, 9, 10, 11].repeat(2).into());
            mask = self.builder.ins().shuffle(bytes, bytes, low_words);
        }
        let mask = self.bitcast(register_type(kind), mask);
        self.builder.ins().bitselect(mask, a, b)
    }

    fn convert(&mut self, kind: RegKind, a: Reg) -> Value {
        let from = self.body.kind(a).ty;
        let scalar = register_type(RegKind { lanes: 1, ..kind });
        if from == Type::Int || kind.ty == Type::Int {
            return self.by_lane(kind, |this, lane| {
                let a = this.lane(a, lane);
                let ins = this.builder.ins();
                if from == Type::Int { ins.fcvt_from_sint(scalar, a) } else { ins.fcvt_to_sint_sat(scalar, a) }
            });
        }
        let a = self.value(a);
        match (from, kind.lanes) {
            (Type::F32, 1) => self.builder.ins().fpromote(scalar, a),
            (Type::F32, _) => self.builder.ins().fvpromote_low(a),
            (_, 1) => self.builder.ins().fdemote(scalar, a),
            _ => self.builder.ins().fvdemote(a),
        }
    }

    fn call(&mut self, name: &'static str, operand: Reg) -> Value {
        let builder = &mut self.builder;
        let callee = *self.callees.entry(name).or_insert_with(|| {
            let mut signature = Signature::new(builder.func.signature.call_conv);
            signature.params = vec![AbiParam::new(types::F64)];
            signature.returns = vec![AbiParam::new(types::F64)];
            let name = ExternalName::testcase(format!("esmc_{name}"));
            let signature = builder.import_signature(signature);
            builder.import_function(ExtFuncData { name, signature, colocated: false, patchable: false })
        });
        let operand = self.value(operand);
        let call = self.builder.ins().call(callee, &[operand]);
        self.builder.inst_results(call)[0]
    }
}
