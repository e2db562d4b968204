//! Translates one function: its entry, its loops and its branches.

use crate::Error;
use crate::memory::{Row, busy_rows};
use esmc_loops::ir::{Base, Body, Carry, Inst, Reg, RegKind};
use esmc_plan::Type;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::basic_block::BasicBlock;
use inkwell::builder::Builder;
use inkwell::context::Context;
use inkwell::intrinsics::Intrinsic;
use inkwell::module::{Linkage, Module};
use inkwell::types::{BasicTypeEnum, FunctionType};
use inkwell::values::{BasicValueEnum, CallSiteValue, FunctionValue, IntValue, PhiValue, PointerValue};
use inkwell::{AddressSpace, IntPredicate};
use std::collections::{HashMap, HashSet};

pub(crate) type Value<'c> = BasicValueEnum<'c>;

/// A parameter of [`KernelFn`](esmc_plan::KernelFn), by its position.
#[derive(Clone, Copy)]
pub(crate) enum Parameter {
    Bases,
    Scratch,
    Begin,
    End,
}

/// The state of one function's translation.
pub(crate) struct Translator<'a, 'c> {
    pub context: &'c Context,
    pub module: &'a Module<'c>,
    pub builder: Builder<'c>,
    pub function: FunctionValue<'c>,
    pub body: &'a Body,
    /// The pointer at each slot of `bases` that the function uses.
    pub bases: HashMap<usize, PointerValue<'c>>,
    pub busy_rows: HashSet<Row>,
    values: Vec<Option<Value<'c>>>,
}

/// The type of [`KernelFn`](esmc_plan::KernelFn).
pub(crate) fn signature(context: &Context) -> FunctionType<'_> {
    let pointer = context.ptr_type(AddressSpace::default()).into();
    let int = context.i64_type().into();
    context.void_type().fn_type(&[pointer, pointer, int, int], false)
}

/// Defines the function of a body as a call of `callee`, which does the work and becomes private to the module.
///
/// `arguments` gets the address of each memory, and gives what `callee` takes ahead of `begin` and `end`.
pub fn forward<'c>(
    context: &'c Context,
    module: &Module<'c>,
    prefix: &str,
    body: &Body,
    callee: FunctionValue<'c>,
    arguments: impl FnOnce(&dyn Fn(Base) -> BasicValueEnum<'c>) -> Vec<BasicValueEnum<'c>>,
) -> Result<(), Error> {
    callee.set_linkage(Linkage::Internal);
    let inline = context.create_enum_attribute(Attribute::get_named_enum_kind_id("alwaysinline"), 0);
    callee.add_attribute(AttributeLoc::Function, inline);
    define(context, module, prefix, body, |translator| {
        let mut arguments = arguments(&|base| translator.base(base).into());
        arguments.extend([translator.parameter(Parameter::Begin), translator.parameter(Parameter::End)]);
        translator.call(callee, &arguments).map(drop)
    })
}

/// Defines the function of a body, in which `fill` writes what comes between the entry and the exit.
pub(crate) fn define<'c>(
    context: &'c Context,
    module: &Module<'c>,
    prefix: &str,
    body: &Body,
    fill: impl FnOnce(&mut Translator<'_, 'c>) -> Result<(), Error>,
) -> Result<(), Error> {
    let function = module.add_function(&format!("{prefix}{}", body.name), signature(context), None);
    for (parameter, name) in function.get_param_iter().zip(["bases", "scratch", "begin", "end"]) {
        parameter.set_name(name);
    }
    let builder = context.create_builder();
    let values = vec![None; body.kinds.len()];
    let mut translator = Translator {
        context,
        module,
        builder,
        function,
        body,
        bases: HashMap::new(),
        busy_rows: busy_rows(body),
        values,
    };
    translator.open();
    translator.load_bases()?;
    fill(&mut translator)?;
    translator.builder.build_return(None)?;
    Ok(())
}

impl<'c> Translator<'_, 'c> {
    pub fn value(&self, reg: Reg) -> Value<'c> {
        self.values[reg.index()].expect("a register is defined before it is used")
    }

    pub fn parameter(&self, parameter: Parameter) -> Value<'c> {
        self.function.get_nth_param(parameter as u32).expect("the signature has four parameters")
    }

    pub fn int(&self, value: i64) -> IntValue<'c> {
        self.context.i64_type().const_int(value as u64, true)
    }

    pub fn ty(&self, kind: RegKind) -> BasicTypeEnum<'c> {
        let scalar = match kind.ty {
            Type::F64 => self.context.f64_type().into(),
            Type::F32 => self.context.f32_type().into(),
            Type::Int => self.context.i64_type().into(),
            Type::Bool => self.context.bool_type().into(),
        };
        widened(scalar, kind.lanes)
    }

    /// Calls the overload of an intrinsic for `types`.
    pub fn intrinsic(
        &self,
        name: &str,
        types: &[BasicTypeEnum<'c>],
        arguments: &[Value<'c>],
    ) -> Result<CallSiteValue<'c>, Error> {
        let declaration = Intrinsic::find(name).and_then(|intrinsic| intrinsic.get_declaration(self.module, types));
        self.call(declaration.ok_or_else(|| Error::Bug(format!("LLVM has no {name}")))?, arguments)
    }

    pub fn call(&self, callee: FunctionValue<'c>, arguments: &[Value<'c>]) -> Result<CallSiteValue<'c>, Error> {
        let arguments: Vec<_> = arguments.iter().map(|&argument| argument.into()).collect();
        Ok(self.builder.build_call(callee, &arguments, "")?)
    }

    fn set(&mut self, reg: Reg, value: Value<'c>) {
        self.values[reg.index()] = Some(value);
    }

    fn here(&self) -> BasicBlock<'c> {
        self.builder.get_insert_block().expect("the entry block is open")
    }

    /// Goes on in a new block.
    fn open(&self) -> BasicBlock<'c> {
        let block = self.context.append_basic_block(self.function, "");
        self.builder.position_at_end(block);
        block
    }

    /// Ends an earlier block with a branch, now that its targets exist.
    fn branch(&self, from: BasicBlock<'c>, condition: IntValue<'c>, to: [BasicBlock<'c>; 2]) -> Result<(), Error> {
        let here = self.here();
        self.builder.position_at_end(from);
        self.builder.build_conditional_branch(condition, to[0], to[1])?;
        self.builder.position_at_end(here);
        Ok(())
    }

    /// Defines a register as the merge of values, of which more may follow.
    fn merge(&mut self, reg: Reg, incoming: &[(Reg, BasicBlock<'c>)]) -> Result<PhiValue<'c>, Error> {
        let phi = self.builder.build_phi(self.ty(self.body.kind(reg)), "")?;
        incoming.iter().for_each(|&(source, block)| phi.add_incoming(&[(&self.value(source), block)]));
        self.set(reg, phi.as_basic_value());
        Ok(phi)
    }

    pub fn block(&mut self, block: &[Inst]) -> Result<(), Error> {
        block.iter().try_for_each(|inst| match inst {
            Inst::Let(reg, op) => self.operation(self.body.kind(*reg), op).map(|value| self.set(*reg, value)),
            Inst::Store { address, value } => self.store(address, *value),
            Inst::Prefetch(address) => self.prefetch(address),
            Inst::Loop { index, start, end, step, carried, body } => {
                self.repeat(*index, [*start, *end], *step, carried, body)
            }
            Inst::If { condition, arms, results } => self.choose(*condition, arms, results),
        })
    }

    /// A guard, then a loop that tests at its end: no later pass would rotate it.
    fn repeat(
        &mut self,
        index: Reg,
        range: [Reg; 2],
        step: i64,
        carried: &[Carry],
        body: &[Inst],
    ) -> Result<(), Error> {
        let [start, end] = range.map(|reg| self.value(reg).into_int_value());
        let runs = self.builder.build_int_compare(IntPredicate::SLT, start, end, "")?;
        let before = self.here();
        let head = self.open();
        let counter = self.merge(index, &[(range[0], before)])?;
        let phis = carried.iter().map(|carry| self.merge(carry.current, &[(carry.init, before)]));
        let phis = phis.collect::<Result<Vec<_>, _>>()?;
        self.block(body)?;
        let next = self.builder.build_int_nsw_add(self.value(index).into_int_value(), self.int(step), "")?;
        let again = self.builder.build_int_compare(IntPredicate::SLT, next, end, "")?;
        let latch = self.here();
        let after = self.open();
        self.branch(before, runs, [head, after])?;
        self.branch(latch, again, [head, after])?;
        counter.add_incoming(&[(&next, latch)]);
        for (carry, phi) in carried.iter().zip(phis) {
            phi.add_incoming(&[(&self.value(carry.next), latch)]);
            self.merge(carry.result, &[(carry.init, before), (carry.next, latch)])?;
        }
        Ok(())
    }

    fn choose(&mut self, condition: Reg, arms: &[Vec<Inst>; 2], results: &[(Reg, [Reg; 2])]) -> Result<(), Error> {
        let before = self.here();
        let mut firsts = [before; 2];
        let mut lasts = [before; 2];
        for (side, arm) in arms.iter().enumerate() {
            firsts[side] = self.open();
            self.block(arm)?;
            lasts[side] = self.here();
        }
        let after = self.open();
        self.branch(before, self.value(condition).into_int_value(), firsts)?;
        for last in lasts {
            self.builder.position_at_end(last);
            self.builder.build_unconditional_branch(after)?;
        }
        self.builder.position_at_end(after);
        results.iter().try_for_each(|&(reg, [a, b])| self.merge(reg, &[(a, lasts[0]), (b, lasts[1])]).map(drop))
    }
}

/// A float or an integer type in so many lanes.
pub(crate) fn widened(scalar: BasicTypeEnum, lanes: usize) -> BasicTypeEnum {
    match scalar {
        _ if lanes == 1 => scalar,
        BasicTypeEnum::FloatType(float) => float.vec_type(lanes as u32).into(),
        _ => scalar.into_int_type().vec_type(lanes as u32).into(),
    }
}
