//! The one interface behind which every backend runs a model.

use crate::Error;
use esmc_plan::{Input, NO_FAULT, Type};

/// Runs one model.
///
/// An [`Instance`](crate::Instance) checks every position, type and length before it calls an engine, so an engine in
/// safe code may panic at a wrong one. One that runs native code must not rely on that, since these methods are safe
/// to call: it makes the same checks itself.
///
/// A new engine has every size at 0, no input set and one thread. A status is [`NO_FAULT`] or a key into
/// [`Interface::faults`](esmc_plan::Interface::faults); an `Err` is never a fault.
pub trait Engine: Send {
    /// Gives an input one value for all of its cells, or one for each.
    fn set_input(&mut self, input: Input, values: &[f64]) -> Result<(), Error>;

    /// The values of an input, if it has any: one for all of its cells, or one for each.
    fn input(&self, input: Input) -> Option<&[f64]>;

    /// Gives each size a value. An input whose shape depends on any size becomes unset; the others keep their values.
    /// On failure nothing changes.
    fn set_sizes(&mut self, sizes: &[i64]) -> Result<(), Error>;

    /// Allows later calls this many threads, the caller's included. Results do not depend on the count.
    fn set_threads(&mut self, _threads: usize) -> Result<(), Error> {
        Ok(())
    }

    /// Runs the entry at this position of the interface, with buffers in the order of its signature.
    fn call(&mut self, entry: usize, arguments: &[Buffer], results: &mut [BufferMut]) -> Result<i64, Error>;

    /// Fills the values and the status of each of `wanted`, given the arguments of the entry `rhs`.
    fn observe(&mut self, arguments: &[Buffer], wanted: &mut [Wanted]) -> Result<(), Error>;
}

/// A buffer that a call reads.
#[derive(Clone, Copy, Debug)]
pub enum Buffer<'a> {
    /// For a port of [`Type::F64`].
    F64(&'a [f64]),
    /// For a port of [`Type::F32`].
    F32(&'a [f32]),
    /// For a port of [`Type::Int`].
    Int(&'a [i64]),
}

/// A buffer that a call fills.
#[derive(Debug)]
pub enum BufferMut<'a> {
    /// For a port of [`Type::F64`].
    F64(&'a mut [f64]),
    /// For a port of [`Type::F32`].
    F32(&'a mut [f32]),
    /// For a port of [`Type::Int`].
    Int(&'a mut [i64]),
}

/// A request for one observed value.
#[derive(Debug)]
pub struct Wanted<'a> {
    /// Its position among the interface's observed values.
    pub index: usize,
    /// Its cells, first index fastest.
    pub values: &'a mut [f64],
    /// Its status, once it is computed.
    pub status: i64,
}

impl<'a> Wanted<'a> {
    /// Asks for the observed value at `index`.
    pub fn new(index: usize, values: &'a mut [f64]) -> Self {
        Wanted { index, values, status: NO_FAULT }
    }
}

impl Buffer<'_> {
    pub(crate) fn ty(self) -> Type {
        match self {
            Buffer::F64(_) => Type::F64,
            Buffer::F32(_) => Type::F32,
            Buffer::Int(_) => Type::Int,
        }
    }

    /// The number of elements.
    pub(crate) fn len(self) -> usize {
        match self {
            Buffer::F64(values) => values.len(),
            Buffer::F32(values) => values.len(),
            Buffer::Int(values) => values.len(),
        }
    }

    /// The first byte.
    pub(crate) fn as_ptr(self) -> *const u8 {
        match self {
            Buffer::F64(values) => values.as_ptr().cast(),
            Buffer::F32(values) => values.as_ptr().cast(),
            Buffer::Int(values) => values.as_ptr().cast(),
        }
    }
}

impl BufferMut<'_> {
    /// The same elements, to read.
    pub(crate) fn shared(&self) -> Buffer<'_> {
        match self {
            BufferMut::F64(values) => Buffer::F64(values),
            BufferMut::F32(values) => Buffer::F32(values),
            BufferMut::Int(values) => Buffer::Int(values),
        }
    }

    /// The first byte.
    pub(crate) fn as_mut_ptr(&mut self) -> *mut u8 {
        match self {
            BufferMut::F64(values) => values.as_mut_ptr().cast(),
            BufferMut::F32(values) => values.as_mut_ptr().cast(),
            BufferMut::Int(values) => values.as_mut_ptr().cast(),
        }
    }
}

impl<E: Engine + ?Sized> Engine for Box<E> {
    fn set_input(&mut self, input: Input, values: &[f64]) -> Result<(), Error> {
        (**self).set_input(input, values)
    }

    fn input(&self, input: Input) -> Option<&[f64]> {
        (**self).input(input)
    }

    fn set_sizes(&mut self, sizes: &[i64]) -> Result<(), Error> {
        (**self).set_sizes(sizes)
    }

    fn set_threads(&mut self, threads: usize) -> Result<(), Error> {
        (**self).set_threads(threads)
    }

    fn call(&mut self, entry: usize, arguments: &[Buffer], results: &mut [BufferMut]) -> Result<i64, Error> {
        (**self).call(entry, arguments, results)
    }

    fn observe(&mut self, arguments: &[Buffer], wanted: &mut [Wanted]) -> Result<(), Error> {
        (**self).observe(arguments, wanted)
    }
}
