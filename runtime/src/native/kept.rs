//! The arena that outlasts a call: sizes, literal arrays, inputs, and what the slow sections make of them.

use super::arena::Arena;
use super::code::Code;
use crate::Error;
use esmc_plan::Input;

pub(super) struct Kept(Arena);

impl Kept {
    pub fn new(code: &Code, sizes: &[i64]) -> Result<Self, Error> {
        let mut kept = Kept(Arena::new(code.plan.kept_bytes.at(sizes))?);
        for (offset, bytes) in &code.plan.images {
            kept.cells(*offset, bytes.len()).copy_from_slice(bytes);
        }
        kept.cells(0, sizes.len()).copy_from_slice(sizes);
        Ok(kept)
    }

    pub fn start(&self) -> *mut u8 {
        self.0.at(0)
    }

    /// Stores one value for all cells or one for each, and tells whether any bit changed.
    pub fn set_input(&mut self, code: &Code, sizes: &[i64], input: Input, values: &[f64]) -> bool {
        let was_provided = std::mem::replace(self.provided(code, input), 1) == 1;
        let cells = self.input(code, sizes, input);
        if was_provided && cells.iter().zip(values.iter().cycle()).all(|(old, new)| old.to_bits() == new.to_bits()) {
            return false;
        }
        match *values {
            [value] => cells.fill(value),
            _ => cells.copy_from_slice(values),
        }
        true
    }

    /// The cells of an input, if it has been given any.
    pub fn values(&self, code: &Code, sizes: &[i64], input: Input) -> Option<&[f64]> {
        let place = code.plan.inputs.get(input.index())?;
        let len = code.interface.inputs[input.index()].variable.count(sizes);
        // SAFETY: the places are within the arena, and nothing writes to it while it is borrowed.
        unsafe { ((*self.span::<i64>(place.provided, 1))[0] == 1).then(|| &*self.span(place.values.at(sizes), len)) }
    }

    /// Lays the arena out for new sizes, keeping the inputs whose shapes are fixed. It moves only if it must.
    pub fn resize(&mut self, code: &Code, old: &[i64], new: &[i64]) -> Result<(), Error> {
        let inputs = || (0..code.interface.inputs.len()).map(Input::new);
        let is_fixed = |input: &Input| !code.interface.inputs[input.index()].variable.is_sized();
        let moves = |input: Input| {
            let offset = &code.plan.inputs[input.index()].values;
            offset.at(old) != offset.at(new)
        };
        if self.0.holds(code.plan.kept_bytes.at(new)) && !inputs().filter(is_fixed).any(moves) {
            inputs().filter(|input| !is_fixed(input)).for_each(|input| *self.provided(code, input) = 0);
            self.cells(0, new.len()).copy_from_slice(new);
            return Ok(());
        }
        let mut fresh = Kept::new(code, new)?;
        for input in inputs().filter(is_fixed) {
            *fresh.provided(code, input) = *self.provided(code, input);
            fresh.input(code, new, input).copy_from_slice(self.input(code, old, input));
        }
        *self = fresh;
        Ok(())
    }

    fn provided(&mut self, code: &Code, input: Input) -> &mut i64 {
        &mut self.cells(code.plan.inputs[input.index()].provided, 1)[0]
    }

    fn input(&mut self, code: &Code, sizes: &[i64], input: Input) -> &mut [f64] {
        let len = code.interface.inputs[input.index()].variable.count(sizes);
        self.cells(code.plan.inputs[input.index()].values.at(sizes), len)
    }

    fn cells<T: Plain>(&mut self, offset: i64, len: usize) -> &mut [T] {
        // SAFETY: the span lies within the arena, which is initialised, and any bits are a `T`.
        unsafe { &mut *self.span(offset, len) }
    }

    fn span<T: Plain>(&self, offset: i64, len: usize) -> *mut [T] {
        let start = self.0.at(offset).cast::<T>();
        assert!(offset >= 0 && start.is_aligned() && self.0.holds(offset + (len * size_of::<T>()) as i64));
        std::ptr::slice_from_raw_parts_mut(start, len)
    }
}

/// A type for which any bits are a value.
trait Plain {}

impl Plain for u8 {}
impl Plain for i64 {}
impl Plain for f64 {}
