//! Translates addresses, loads and stores.

use crate::Error;
use crate::function::{Parameter, Translator, Value, widened};
use esmc_loops::ir::{Address, Base, Body, Element, Inst, Op, Reg, RegKind};
use inkwell::AddressSpace;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::types::BasicTypeEnum;
use inkwell::values::{AsValueRef, BasicValue, CallSiteValue, InstructionOpcode, InstructionValue, PointerValue};
use std::collections::{HashMap, HashSet};

/// A row with at least this many accesses in one function is busy.
const BUSY: usize = 24;

/// All that decides an address but its offset.
pub(crate) type Row = (Base, Option<Reg>, Element);

fn row_of(address: &Address) -> Row {
    (address.base, address.index, address.element)
}

/// The rows that are worth a pointer of their own, as those of lanes are. Strength reduction would take a fifth of the
/// time of compiling them, and would make them no faster.
pub(crate) fn busy_rows(body: &Body) -> HashSet<Row> {
    let mut counts = HashMap::<Row, usize>::new();
    for inst in body.instructions() {
        if let Inst::Let(_, Op::Load(address, _)) | Inst::Store { address, .. } = inst {
            *counts.entry(row_of(address)).or_default() += 1;
        }
    }
    counts.into_iter().filter(|&(_, count)| count >= BUSY).map(|(row, _)| row).collect()
}

impl<'c> Translator<'_, 'c> {
    pub fn load_bases(&mut self) -> Result<(), Error> {
        let pointer = self.context.ptr_type(AddressSpace::default());
        for slot in self.body.slots() {
            let at = self.advance(self.parameter(Parameter::Bases), pointer.into(), self.int(slot as i64).into());
            let base = self.builder.build_load(pointer, at.into_pointer_value(), "base")?;
            self.bases.insert(slot, base.into_pointer_value());
        }
        Ok(())
    }

    pub fn base(&self, base: Base) -> PointerValue<'c> {
        base.slot().map_or_else(|| self.parameter(Parameter::Scratch).into_pointer_value(), |slot| self.bases[&slot])
    }

    pub fn load(&self, kind: RegKind, address: &Address, mask: Option<Reg>) -> Result<Value<'c>, Error> {
        let ty = self.stored(address.element, kind.lanes);
        let at = self.address(address);
        let loaded = match mask.map(|mask| self.value(mask)) {
            None if at.is_pointer_value() => {
                let loaded = self.builder.build_load(ty, at.into_pointer_value(), "")?;
                align(loaded.as_instruction_value().expect("a load is an instruction"), address.element.bytes())?;
                loaded
            }
            Some(mask) if kind.lanes == 1 => {
                let masks = self.builder.build_bit_cast(mask, self.context.bool_type().vec_type(1), "")?;
                let one = match ty {
                    BasicTypeEnum::FloatType(float) => float.vec_type(1),
                    _ => ty.into_int_type().vec_type(1),
                };
                self.builder.build_bit_cast(self.masked_load(one.into(), address.element, at, masks)?, ty, "")?
            }
            mask => self.masked_load(ty, address.element, at, mask.unwrap_or_else(|| self.truth(true, kind.lanes)))?,
        };
        Ok(match address.element {
            Element::I32 => self.builder.build_cast(InstructionOpcode::SExt, loaded, self.ty(kind), "")?,
            _ => loaded,
        })
    }

    fn masked_load(
        &self,
        ty: BasicTypeEnum<'c>,
        element: Element,
        at: Value<'c>,
        mask: Value<'c>,
    ) -> Result<Value<'c>, Error> {
        let name = if at.is_pointer_value() { "llvm.masked.load" } else { "llvm.masked.gather" };
        let call = self.intrinsic(name, &[ty, at.get_type()], &[at, mask, ty.const_zero()])?;
        self.align_argument(call, 0, element);
        Ok(call.try_as_basic_value().unwrap_basic())
    }

    pub fn store(&self, address: &Address, value: Reg) -> Result<(), Error> {
        let lanes = self.body.kind(value).lanes;
        let element = address.element;
        let at = self.address(address);
        let ty = self.stored(element, lanes);
        let mut value = self.value(value);
        if element == Element::I32 {
            value = self.builder.build_cast(InstructionOpcode::Trunc, value, ty, "")?;
        }
        if at.is_vector_value() {
            let arguments = [value, at, self.truth(true, lanes)];
            self.align_argument(self.intrinsic("llvm.masked.scatter", &[ty, at.get_type()], &arguments)?, 1, element);
            return Ok(());
        }
        align(self.builder.build_store(at.into_pointer_value(), value)?, element.bytes())
    }

    pub fn prefetch(&self, address: &Address) -> Result<(), Error> {
        let at = self.address(address);
        // For reading, into every level of the cache, as data.
        let [read, locality, data] = [0, 3, 1].map(|flag| self.context.i32_type().const_int(flag, false).into());
        self.intrinsic("llvm.prefetch", &[at.get_type()], &[at, read, locality, data]).map(drop)
    }

    fn stored(&self, element: Element, lanes: usize) -> BasicTypeEnum<'c> {
        match element {
            Element::I32 => widened(self.context.i32_type().into(), lanes),
            _ => self.ty(RegKind { ty: element.ty(), lanes }),
        }
    }

    /// A pointer, or one for each lane.
    fn address(&self, address: &Address) -> Value<'c> {
        let displaced = |at| match address.offset {
            0 => at,
            offset => self.advance(at, self.context.i8_type().into(), self.int(offset).into()),
        };
        let base = self.base(address.base).into();
        let element = self.stored(address.element, 1);
        // The order makes the offset a displacement of a load, and part of the common base of a gather.
        match address.index.map(|index| self.value(index)) {
            None => displaced(base),
            Some(index) if index.is_vector_value() => self.advance(displaced(base), element, index),
            Some(index) if self.busy_rows.contains(&row_of(address)) => {
                displaced(self.opaque(self.advance(base, element, index)))
            }
            Some(index) => displaced(self.advance(base, element, index)),
        }
    }

    /// The same pointer, but LLVM cannot tell how it was made.
    fn opaque(&self, pointer: Value<'c>) -> Value<'c> {
        use inkwell::llvm_sys::core::LLVMBuildFreeze;
        // SAFETY: the builder is positioned, and any value of its context may be frozen.
        unsafe { Value::new(LLVMBuildFreeze(self.builder.as_mut_ptr(), pointer.as_value_ref(), c"".as_ptr())) }
    }

    /// `at + index * size_of(element)`. It is not `inbounds`, since only the whole address lies within an array.
    fn advance(&self, at: Value<'c>, element: BasicTypeEnum<'c>, index: Value<'c>) -> Value<'c> {
        use inkwell::{llvm_sys::core::LLVMBuildGEP2, types::AsTypeRef};
        let builder = self.builder.as_mut_ptr();
        let mut index = index.as_value_ref();
        // SAFETY: the builder is positioned, `at` is a pointer, and one integer index (or a vector of them, which
        // inkwell's wrapper does not take) is valid for any sized element. All belong to one live context.
        unsafe {
            Value::new(LLVMBuildGEP2(builder, element.as_type_ref(), at.as_value_ref(), &mut index, 1, c"".as_ptr()))
        }
    }

    fn align_argument(&self, call: CallSiteValue<'c>, position: u32, element: Element) {
        let kind = Attribute::get_named_enum_kind_id("align");
        let attribute = self.context.create_enum_attribute(kind, element.bytes() as u64);
        call.add_attribute(AttributeLoc::Param(position), attribute);
    }
}

fn align(access: InstructionValue, bytes: i64) -> Result<(), Error> {
    access.set_alignment(bytes as u32).map_err(|why| Error::Bug(why.to_string()))
}
