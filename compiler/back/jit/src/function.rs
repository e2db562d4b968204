//! Translates one function: its entry, its loops and its branches.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{
    self, AbiParam, Block, BlockArg, FuncRef, Function, InstBuilder, Signature, UserFuncName, Value, types,
};
use cranelift_codegen::isa::TargetIsa;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use esmc_loops::ir::{Body, Carry, Inst, Op, Reg, RegKind};
use esmc_plan::Type;
use std::collections::HashMap;

/// The state of one function's translation.
pub(crate) struct Translator<'a> {
    pub builder: FunctionBuilder<'a>,
    pub body: &'a Body,
    pub parameters: Parameters,
    /// The pointer at each slot of `bases` that the function uses.
    pub bases: HashMap<usize, Value>,
    /// The address of eight zero bytes, for a function that has masked loads.
    pub zeros: Option<Value>,
    pub callees: HashMap<&'static str, FuncRef>,
    definitions: Vec<Option<Definition<'a>>>,
}

/// Those of [`KernelFn`](esmc_plan::KernelFn).
pub(crate) struct Parameters {
    pub bases: Value,
    pub scratch: Value,
    pub begin: Value,
    pub end: Value,
}

#[derive(Clone, Copy)]
enum Definition<'a> {
    Value(Value),
    /// A constant is made anew at each use, since the register allocator would keep or spill it.
    Constant(&'a Op),
}

pub(crate) fn translate(body: &Body, isa: &dyn TargetIsa) -> Function {
    let mut signature = Signature::new(isa.default_call_conv());
    signature.params = vec![AbiParam::new(types::I64); 4];
    let mut function = Function::with_name_signature(UserFuncName::testcase(&body.name), signature);
    let mut context = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut function, &mut context);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    let [bases, scratch, begin, end] = std::array::from_fn(|position| builder.block_params(entry)[position]);
    let mut translator = Translator {
        builder,
        body,
        parameters: Parameters { bases, scratch, begin, end },
        bases: HashMap::new(),
        zeros: None,
        callees: HashMap::new(),
        definitions: vec![None; body.kinds.len()],
    };
    translator.prepare_memory();
    translator.block(&body.block);
    translator.builder.ins().return_(&[]);
    translator.builder.seal_all_blocks();
    translator.builder.finalize(isa.frontend_config());
    function
}

/// A scalar condition is 0 or 1. A vector of conditions has lanes of all ones or all zeros.
pub(crate) fn register_type(kind: RegKind) -> ir::Type {
    match (kind.ty, kind.lanes) {
        (Type::F64, 1) => types::F64,
        (Type::F32, 1) => types::F32,
        (Type::Int, 1) => types::I64,
        (Type::Bool, 1) => types::I8,
        (Type::F64, _) => types::F64X2,
        (Type::F32, _) => types::F32X4,
        (Type::Int | Type::Bool, _) => types::I64X2,
    }
}

impl<'a> Translator<'a> {
    /// A register as it was computed: a comparison of binary32 vectors is still an `i32x4`.
    pub fn raw(&mut self, reg: Reg) -> Value {
        match self.definitions[reg.index()].expect("a register is defined before it is used") {
            Definition::Value(value) => value,
            Definition::Constant(op) => self.operation(self.body.kind(reg), op),
        }
    }

    /// A register in its [`register_type`].
    pub fn value(&mut self, reg: Reg) -> Value {
        let value = self.raw(reg);
        if self.type_of(value) == types::I32X4 { self.builder.ins().swiden_low(value) } else { value }
    }

    /// The integer that a register has in every lane, if it is a constant.
    pub fn known(&self, reg: Reg) -> Option<i64> {
        match self.definitions[reg.index()] {
            Some(Definition::Constant(&Op::Int(value))) => Some(value),
            _ => None,
        }
    }

    pub fn type_of(&self, value: Value) -> ir::Type {
        self.builder.func.dfg.value_type(value)
    }

    fn block(&mut self, block: &'a [Inst]) {
        for inst in block {
            match inst {
                Inst::Let(reg, op @ (Op::Float(_) | Op::Int(_) | Op::Bool(_) | Op::Ramp(_))) => {
                    self.definitions[reg.index()] = Some(Definition::Constant(op));
                }
                Inst::Let(reg, op) => {
                    let value = self.operation(self.body.kind(*reg), op);
                    self.definitions[reg.index()] = Some(Definition::Value(value));
                }
                Inst::Store { address, value } => self.store(address, *value),
                // Cranelift has no instruction for the hint.
                Inst::Prefetch(_) => {}
                Inst::Loop { index, start, end, step, carried, body } => {
                    self.repeat(*index, [*start, *end], *step, carried, body);
                }
                Inst::If { condition, arms, results } => self.choose(*condition, arms, results),
            }
        }
    }

    /// A block whose parameters define these registers.
    fn block_defining(&mut self, regs: impl Iterator<Item = Reg>) -> Block {
        let block = self.builder.create_block();
        for reg in regs {
            let value = self.builder.append_block_param(block, register_type(self.body.kind(reg)));
            self.definitions[reg.index()] = Some(Definition::Value(value));
        }
        block
    }

    fn arguments(&mut self, regs: impl Iterator<Item = Reg>) -> Vec<BlockArg> {
        regs.map(|reg| self.value(reg).into()).collect()
    }

    fn repeat(&mut self, index: Reg, [start, end]: [Reg; 2], step: i64, carried: &[Carry], body: &'a [Inst]) {
        let head = self.block_defining(carried.iter().map(|carry| carry.current).chain([index]));
        let after = self.block_defining(carried.iter().map(|carry| carry.result));
        let go_on = |this: &mut Self, at: Value, pick: fn(&Carry) -> Reg| {
            let end = this.value(end);
            let values = this.arguments(carried.iter().map(pick));
            let runs = this.builder.ins().icmp(IntCC::SignedLessThan, at, end);
            this.builder.ins().brif(runs, head, values.iter().chain(&[at.into()]), after, &values);
        };
        let start = self.value(start);
        go_on(self, start, |carry| carry.init);
        self.builder.switch_to_block(head);
        self.block(body);
        let index = self.value(index);
        let next = self.builder.ins().iadd_imm_s(index, step);
        go_on(self, next, |carry| carry.next);
        self.builder.switch_to_block(after);
    }

    fn choose(&mut self, condition: Reg, arms: &'a [Vec<Inst>; 2], results: &[(Reg, [Reg; 2])]) {
        let firsts = [self.builder.create_block(), self.builder.create_block()];
        let after = self.block_defining(results.iter().map(|&(reg, _)| reg));
        let condition = self.value(condition);
        self.builder.ins().brif(condition, firsts[0], &[], firsts[1], &[]);
        for (side, arm) in arms.iter().enumerate() {
            self.builder.switch_to_block(firsts[side]);
            self.block(arm);
            let values = self.arguments(results.iter().map(|(_, from)| from[side]));
            self.builder.ins().jump(after, &values);
        }
        self.builder.switch_to_block(after);
    }
}
