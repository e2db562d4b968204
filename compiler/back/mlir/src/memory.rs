//! Translates loads and stores.

use crate::buffers::Buffer;
use crate::function::{Result, Translator, Value};
use crate::types::{element_text, kind_text, widened};
use esmc_loops::ir::{Address, Base, Element, Reg, RegKind};

impl<'c> Translator<'_, 'c> {
    fn memref(&self, base: Base, element: Element) -> Value<'c> {
        let buffer = Buffer { base, element };
        self.arguments[self.buffers.iter().position(|&own| own == buffer).expect("each buffer is an argument")]
    }

    pub fn address_of(&self, base: Base) -> Result<Value<'c>> {
        let address =
            self.op("memref.extract_aligned_pointer_as_index", &[self.memref(base, Element::F64)], &[], "index")?;
        self.op("arith.index_cast", &[address], &[], "i64")
    }

    /// The memref, the position of the first element, and for a gather or a scatter each lane's position from there.
    fn address(&self, address: &Address) -> Result<Vec<Value<'c>>> {
        let memref = self.memref(address.base, address.element);
        let bytes = address.element.bytes();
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

    pub fn load(&self, kind: RegKind, address: &Address, mask: Option<Reg>) -> Result<Value<'c>> {
        let at = self.address(address)?;
        let element = element_text(address.element);
        let lanes = kind.lanes;
        let vector = format!("vector<{lanes}x{element}>");
        let gathers = at.len() == 3;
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
        let at = self.address(address)?;
        let lanes = self.body.kind(value).lanes;
        let mut value = self.value(value);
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
