//! Translates loads and stores.

use crate::function::{Result, Translator, Value, kind_text, widened};
use esmc_loops::ir::{Address, Base, Body, Element, Inst, Kind, Op, Reg};

/// A memory, seen as elements of one type.
pub(crate) type Buffer = (Base, Element);

/// The buffers that a function uses, in the order of its arguments.
pub(crate) fn buffers(body: &Body) -> Vec<Buffer> {
    let buffer = |inst: &Inst| match *inst {
        Inst::Let(_, Op::Load(address, _)) | Inst::Store { address, .. } | Inst::Prefetch(address) => {
            Some((address.base, address.element))
        }
        Inst::Let(_, Op::AddressOf(base)) => Some((base, Element::F64)),
        _ => None,
    };
    let mut buffers: Vec<_> = body.instructions().filter_map(buffer).collect();
    buffers.sort_by_key(|&(base, element)| (base.slot(), element as u8));
    buffers.dedup();
    buffers
}

pub(crate) fn element_text(element: Element) -> &'static str {
    match element {
        Element::F64 => "f64",
        Element::F32 => "f32",
        Element::I32 => "i32",
        Element::I64 => "i64",
    }
}

impl<'c> Translator<'_, 'c> {
    fn memref(&self, buffer: Buffer) -> Value<'c> {
        self.arguments[self.buffers.iter().position(|&own| own == buffer).expect("each buffer is an argument")]
    }

    pub fn address_of(&self, base: Base) -> Result<Value<'c>> {
        let address =
            self.op("memref.extract_aligned_pointer_as_index", &[self.memref((base, Element::F64))], &[], "index")?;
        self.op("arith.index_cast", &[address], &[], "i64")
    }

    /// The memref, the position of the first element, and for a gather or a scatter each lane's position from there.
    fn address(&self, address: &Address) -> Result<Vec<Value<'c>>> {
        let (memref, bytes) = (self.memref((address.base, address.element)), address.element.bytes());
        if address.offset % bytes != 0 {
            return Err(format!("{address} is not aligned to its element"));
        }
        let offset = || self.constant(&(address.offset / bytes).to_string(), "index");
        let Some(index) = address.index else { return Ok(vec![memref, offset()?]) };
        if self.body.kind(index).lanes > 1 {
            return Ok(vec![memref, offset()?, self.value(index)]);
        }
        let index = self.op("arith.index_cast", &[self.value(index)], &[], "index")?;
        Ok(vec![
            memref,
            if address.offset == 0 { index } else { self.op("arith.addi", &[index, offset()?], &[], "index")? },
        ])
    }

    fn every_lane(&self, lanes: usize) -> Result<Value<'c>> {
        self.constant("true", &widened("i1", lanes))
    }

    pub fn load(&self, kind: Kind, address: &Address, mask: Option<Reg>) -> Result<Value<'c>> {
        let (at, element, lanes) = (self.address(address)?, element_text(address.element), kind.lanes);
        let (vector, gathers) = (format!("vector<{lanes}x{element}>"), at.len() == 3);
        let masked = |mask: Value<'c>| {
            let zeros = self.constant(if kind.ty.is_float() { "0.0" } else { "0" }, &vector)?;
            let name = if gathers { "vector.gather" } else { "vector.maskedload" };
            self.op(name, &[&at[..], &[mask, zeros]].concat(), &[], &vector)
        };
        let loaded = match mask.map(|mask| self.value(mask)) {
            Some(mask) if lanes == 1 => {
                self.extract(masked(self.op("vector.broadcast", &[mask], &[], "vector<1xi1>")?)?, 0, element)?
            }
            Some(mask) => masked(mask)?,
            None if gathers => masked(self.every_lane(lanes)?)?,
            None if lanes == 1 => self.op("memref.load", &at, &[], element)?,
            None => self.op("vector.load", &at, &[], &vector)?,
        };
        if address.element == Element::I32 {
            self.op("arith.extsi", &[loaded], &[], &kind_text(kind))
        } else {
            Ok(loaded)
        }
    }

    pub fn prefetch(&self, address: &Address) -> Result<()> {
        let hints = [("isWrite", "false"), ("localityHint", "3 : i32"), ("isDataCache", "true")];
        self.effect("memref.prefetch", &self.address(address)?, &hints)
    }

    pub fn store(&self, address: &Address, value: Reg) -> Result<()> {
        let (at, lanes, mut value) = (self.address(address)?, self.body.kind(value).lanes, self.value(value));
        if address.element == Element::I32 {
            value = self.op("arith.trunci", &[value], &[], &widened("i32", lanes))?;
        }
        if at.len() == 3 {
            return self.effect("vector.scatter", &[&at[..], &[self.every_lane(lanes)?, value]].concat(), &[]);
        }
        let name = if lanes == 1 { "memref.store" } else { "vector.store" };
        self.effect(name, &[&[value], &at[..]].concat(), &[])
    }
}
