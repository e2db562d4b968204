//! Translates addresses, loads and stores.
//!
//! Cranelift has no masked load, gather or scatter, so those go lane by lane. A masked lane reads zeros on the stack
//! in place of its own address, which takes no branch.

use crate::function::{Translator, register_type};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, StackSlotData, StackSlotKind, Value, types};
use esmc_loops::ir::{Address, Base, Element, Inst, Op, Reg, RegKind};

/// Not `aligned`: a vector is aligned to its element only.
fn flags() -> MemFlagsData {
    MemFlagsData::new().with_notrap()
}

impl Translator<'_> {
    pub fn prepare_memory(&mut self) {
        for slot in self.body.slots() {
            let base = self.builder.ins().load(types::I64, flags(), self.parameters.bases, 8 * slot as i32);
            self.bases.insert(slot, base);
        }
        if self.body.instructions().any(|inst| matches!(inst, Inst::Let(_, Op::Load(_, Some(_))))) {
            let slot = self.builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 8, 3));
            let zeros = self.builder.ins().stack_addr(types::I64, slot, 0);
            let zero = self.builder.ins().iconst(types::I64, 0);
            self.builder.ins().store(flags(), zero, zeros, 0);
            self.zeros = Some(zeros);
        }
    }

    pub fn base(&self, base: Base) -> Value {
        base.slot().map_or(self.parameters.scratch, |slot| self.bases[&slot])
    }

    fn is_consecutive(&self, address: &Address) -> bool {
        address.index.is_none_or(|index| self.body.kind(index).lanes == 1)
    }

    /// The address of one lane, as a pointer and a displacement.
    fn address(&mut self, address: &Address, lane: usize) -> (Value, i32) {
        let mut at = self.base(address.base);
        let bytes = address.element.bytes();
        if let Some(index) = address.index {
            let index = self.lane(index, lane);
            let scaled = self.builder.ins().ishl_imm_u(index, i64::from(bytes.ilog2()));
            at = self.builder.ins().iadd(at, scaled);
        }
        let offset = address.offset.wrapping_add(if self.is_consecutive(address) { lane as i64 * bytes } else { 0 });
        match i32::try_from(offset) {
            Ok(offset) => (at, offset),
            Err(_) => (self.builder.ins().iadd_imm_s(at, offset), 0),
        }
    }

    pub fn load(&mut self, kind: RegKind, address: &Address, mask: Option<Reg>) -> Value {
        if kind.lanes == 1 || mask.is_some() || !self.is_consecutive(address) {
            return self.by_lane(kind, |this, lane| this.load_lane(address, mask, lane));
        }
        let (at, offset) = self.address(address, 0);
        match address.element {
            Element::F64 | Element::I64 => self.builder.ins().load(register_type(kind), flags(), at, offset),
            Element::I32 => self.builder.ins().sload32x2(flags(), at, offset),
            Element::F32 => {
                let pair = self.builder.ins().load(types::F64, flags(), at, offset);
                let pairs = self.builder.ins().splat(types::F64X2, pair);
                self.bitcast(types::F32X4, pairs)
            }
        }
    }

    fn load_lane(&mut self, address: &Address, mask: Option<Reg>, lane: usize) -> Value {
        let (mut at, mut offset) = self.address(address, lane);
        if let Some((mask, zeros)) = mask.zip(self.zeros) {
            let holds = self.lane(mask, lane);
            let own = self.builder.ins().iadd_imm_s(at, i64::from(offset));
            at = self.builder.ins().select(holds, own, zeros);
            offset = 0;
        }
        match address.element {
            Element::I32 => self.builder.ins().sload32(flags(), at, offset),
            element => {
                self.builder.ins().load(register_type(RegKind { ty: element.ty(), lanes: 1 }), flags(), at, offset)
            }
        }
    }

    pub fn store(&mut self, address: &Address, value: Reg) {
        let lanes = self.body.kind(value).lanes;
        if lanes == 1 || address.element == Element::I32 || !self.is_consecutive(address) {
            for lane in 0..lanes {
                let value = self.lane(value, lane);
                let (at, offset) = self.address(address, lane);
                match address.element {
                    Element::I32 => self.builder.ins().istore32(flags(), value, at, offset),
                    _ => self.builder.ins().store(flags(), value, at, offset),
                };
            }
            return;
        }
        let mut value = self.value(value);
        let (at, offset) = self.address(address, 0);
        if address.element == Element::F32 {
            let pairs = self.bitcast(types::F64X2, value);
            value = self.builder.ins().extractlane(pairs, 0);
        }
        self.builder.ins().store(flags(), value, at, offset);
    }
}
