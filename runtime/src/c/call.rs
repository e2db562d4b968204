//! Calls with the host's raw buffers, which may be null or may overlap.

use super::{Handle, Status, buffer, guarded, text};
use crate::{Buffer, BufferMut, Error, Instance, Native};
use esmc_plan::{Port, Type};
use std::ffi::{c_char, c_int, c_void};
use std::slice::{from_raw_parts, from_raw_parts_mut};

/// The most arguments, and the most results, of one entry.
pub const MOST_BUFFERS: usize = 8;

/// A buffer that is aligned and not null.
#[derive(Clone, Copy)]
pub(super) struct Raw {
    start: *mut u8,
    ty: Type,
    len: usize,
}

impl Raw {
    const EMPTY: Raw = Raw { start: std::ptr::dangling_mut::<f64>().cast(), ty: Type::F64, len: 0 };

    pub fn new(what: &str, start: *const c_void, ty: Type, len: usize) -> Result<Raw, Error> {
        let start = match ty {
            Type::F32 => buffer::<f32>(what, start.cast(), len)?.cast(),
            _ => buffer::<f64>(what, start.cast(), len)?.cast(),
        };
        Ok(Raw { start, ty, len })
    }

    /// The buffers of some ports, and then empty ones.
    ///
    /// # Safety
    /// `starts` holds one pointer for each port.
    pub unsafe fn all(
        instance: &Instance<Native>,
        ports: &[Port],
        starts: *const *const c_void,
    ) -> Result<[Raw; MOST_BUFFERS], Error> {
        let mut all = [Raw::EMPTY; MOST_BUFFERS];
        for (position, &port) in ports.iter().enumerate() {
            // SAFETY: the caller's promise.
            let (decl, start) = (&instance.interface().ports[port.index()], unsafe { *starts.add(position) });
            all[position] = Raw::new(&decl.name, start, decl.ty, instance.port_len(port))?;
        }
        Ok(all)
    }

    /// A buffer of C's `int`, which has the size and the alignment of a binary32. Only [`Raw::elements`] may read it.
    pub fn of_ints(what: &str, start: *const c_int, len: usize) -> Result<Raw, Error> {
        Raw::new(what, start.cast(), Type::F32, len)
    }

    /// The elements, which must be of type `T`.
    pub fn elements<T>(self) -> *mut [T] {
        std::ptr::slice_from_raw_parts_mut(self.start.cast(), self.len)
    }

    fn bytes(self) -> usize {
        self.len * if self.ty == Type::F32 { 4 } else { 8 }
    }

    fn overlaps(self, other: Raw) -> bool {
        let end = |raw: Raw| raw.start.addr().saturating_add(raw.bytes());
        self.start.addr().max(other.start.addr()) < end(self).min(end(other))
    }

    /// There is no right answer for two results in one place.
    pub fn check_apart(results: &[Raw]) -> Result<(), Error> {
        let overlaps_earlier = |later: usize| results[..later].iter().any(|earlier| earlier.overlaps(results[later]));
        if (1..results.len()).any(overlaps_earlier) {
            Err(Error::Invalid("two results overlap".into()))
        } else {
            Ok(())
        }
    }

    /// Moves an argument that one of `results` would overwrite into `spare`.
    ///
    /// # Safety
    /// The buffer is readable.
    pub unsafe fn protect(&mut self, results: &[Raw], spare: &mut Vec<u64>) -> Result<(), Error> {
        if results.iter().any(|result| result.overlaps(*self)) {
            let no_memory =
                |_| Error::Exhausted("there is no memory to copy an argument that a result overlaps".into());
            spare.try_reserve_exact(self.bytes().div_ceil(8)).map_err(no_memory)?;
            // SAFETY: the caller's promise, and `spare` has room.
            unsafe { self.start.copy_to_nonoverlapping(spare.as_mut_ptr().cast(), self.bytes()) };
            self.start = spare.as_mut_ptr().cast();
        }
        Ok(())
    }

    /// # Safety
    /// The buffer is readable, and nothing writes to it, for `'a`.
    pub unsafe fn shared<'a>(self) -> Buffer<'a> {
        // SAFETY: the caller's promise.
        unsafe {
            match self.ty {
                Type::F64 => Buffer::F64(from_raw_parts(self.start.cast(), self.len)),
                Type::F32 => Buffer::F32(from_raw_parts(self.start.cast(), self.len)),
                Type::Int | Type::Bool => Buffer::Int(from_raw_parts(self.start.cast(), self.len)),
            }
        }
    }

    /// # Safety
    /// The buffer is writable, and nothing else uses it, for `'a`.
    pub unsafe fn exclusive<'a>(self) -> BufferMut<'a> {
        // SAFETY: the caller's promise.
        unsafe {
            match self.ty {
                Type::F64 => BufferMut::F64(from_raw_parts_mut(self.start.cast(), self.len)),
                Type::F32 => BufferMut::F32(from_raw_parts_mut(self.start.cast(), self.len)),
                Type::Int | Type::Bool => BufferMut::Int(from_raw_parts_mut(self.start.cast(), self.len)),
            }
        }
    }
}

impl Handle {
    /// Runs an entry on the host's buffers. A result may overlap an argument, which is then copied first.
    ///
    /// # Safety
    /// There is a pointer for each port of the signature, and each is null or has the port's elements behind it.
    pub unsafe fn call(
        &mut self,
        entry: usize,
        arguments: *const *const c_void,
        results: *const *const c_void,
    ) -> Result<(), Error> {
        let (instance, signature) = (&self.instance, &self.instance.interface().entries[entry]);
        let (reads, writes) = (signature.arguments.len(), signature.results.len());
        // SAFETY: the caller's promise.
        let (mut arguments, results) = unsafe {
            (Raw::all(instance, &signature.arguments, arguments)?, Raw::all(instance, &signature.results, results)?)
        };
        Raw::check_apart(&results[..writes])?;
        // SAFETY: the caller's promise, and once the arguments are protected no result overlaps anything.
        unsafe {
            for (argument, spare) in arguments[..reads].iter_mut().zip(&mut self.spare) {
                argument.protect(&results[..writes], spare)?;
            }
            let (arguments, mut results) = (arguments.map(|raw| raw.shared()), results.map(|raw| raw.exclusive()));
            self.instance.call(entry, &arguments[..reads], &mut results[..writes])
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_call(
    handle: Option<&mut Handle>,
    entry: usize,
    arguments: *const *const c_void,
    results: *const *const c_void,
) -> Status {
    // SAFETY: generated code passes the entry's buffers, whose lengths the header states.
    guarded(handle, |handle| unsafe { handle.call(entry, arguments, results) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_initial_state(handle: Option<&mut Handle>, u: *mut f64) -> Status {
    guarded(handle, |Handle { instance, .. }| {
        // SAFETY: the header asks for a whole state.
        instance.initial_state(unsafe { &mut *buffer("u", u, instance.state_count())? })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_observe(
    handle: Option<&mut Handle>,
    t: f64,
    u: *const f64,
    name: *const c_char,
    values: *mut f64,
    count: usize,
) -> Status {
    guarded(handle, |Handle { instance, spare, .. }| {
        let mut u = Raw::new("u", u.cast(), Type::F64, instance.state_count())?;
        let values = Raw::new("values", values.cast(), Type::F64, count)?;
        // SAFETY: the header asks for a string. It is not used again, so the values may overwrite it.
        let index = instance.find_observed(unsafe { text(name) }?)?;
        // SAFETY: the header asks for a state and room for `count` values; `u` is moved out of their way.
        unsafe {
            u.protect(&[values], &mut spare[1])?;
            let (u, values) = (from_raw_parts(u.start.cast(), u.len), from_raw_parts_mut(values.start.cast(), count));
            instance.observe_at(t, u, index, values)
        }
    })
}
