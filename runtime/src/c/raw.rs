//! A host's raw buffers and strings, which may be null or may overlap.

use crate::{Buffer, BufferMut, Error};
use esmc_plan::{Interface, Port, Type};
use std::ffi::{CStr, CString, c_char, c_int, c_void};

/// The most arguments, and the most results, of one entry. None has more than the integrator's.
pub(super) const MOST_BUFFERS: usize = esmc_plan::lanes::MOST_ARGUMENTS;

pub(super) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{FFFD}")).unwrap_or_default()
}

/// The host's name for a variable.
///
/// # Safety
/// `name` is null or a C string that outlives the call.
pub(super) unsafe fn text<'a>(name: *const c_char) -> Result<&'a str, Error> {
    if name.is_null() {
        return Err(Error::Invalid("the name is a null pointer".into()));
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(name) }.to_str().map_err(|_| Error::Invalid("the name is not UTF-8".into()))
}

/// The host's buffer, whose elements are yet to be trusted. An empty one may be null.
pub(super) fn buffer<T>(what: &str, start: *const T, len: usize) -> Result<*mut [T], Error> {
    let problem = match len {
        0 => return Ok(std::ptr::slice_from_raw_parts_mut(std::ptr::dangling_mut(), 0)),
        _ if start.is_null() => "is a null pointer",
        _ if !start.is_aligned() => "is not aligned to its element type",
        _ if len > isize::MAX as usize / size_of::<T>() => "is longer than memory",
        _ => return Ok(std::ptr::slice_from_raw_parts_mut(start.cast_mut(), len)),
    };
    Err(Error::Invalid(format!("`{what}` {problem}")))
}

/// A [`Type`] that a buffer can hold.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Element {
    F64,
    F32,
    Int,
}

impl Element {
    fn of(ty: Type) -> Element {
        match ty {
            Type::F64 => Element::F64,
            Type::F32 => Element::F32,
            Type::Int | Type::Bool => Element::Int,
        }
    }
}

/// A buffer that is aligned and not null.
#[derive(Clone, Copy)]
pub(super) struct Raw {
    start: *mut u8,
    element: Element,
    len: usize,
}

impl Raw {
    const EMPTY: Raw = Raw { start: std::ptr::dangling_mut::<f64>().cast(), element: Element::F64, len: 0 };

    pub fn new(what: &str, start: *const c_void, ty: Type, len: usize) -> Result<Raw, Error> {
        let start = match ty {
            Type::F32 => buffer::<f32>(what, start.cast(), len)?.cast(),
            _ => buffer::<f64>(what, start.cast(), len)?.cast(),
        };
        Ok(Raw { start, element: Element::of(ty), len })
    }

    pub fn of_doubles(what: &str, start: *const f64, len: usize) -> Result<Raw, Error> {
        Raw::new(what, start.cast(), Type::F64, len)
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
        self.len * if self.element == Element::F32 { 4 } else { 8 }
    }

    fn overlaps(self, other: Raw) -> bool {
        let end = |raw: Raw| raw.start.addr().saturating_add(raw.bytes());
        self.start.addr().max(other.start.addr()) < end(self).min(end(other))
    }

    /// There is no right answer for two results in one place.
    pub fn check_apart(results: &[Raw]) -> Result<(), Error> {
        let overlaps_earlier = |later: usize| results[..later].iter().any(|earlier| earlier.overlaps(results[later]));
        if (1..results.len()).any(overlaps_earlier) {
            return Err(Error::Invalid("two results overlap".into()));
        }
        Ok(())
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
    unsafe fn shared<'a>(self) -> Buffer<'a> {
        // SAFETY: the caller's promise.
        unsafe {
            match self.element {
                Element::F64 => Buffer::F64(&*self.elements()),
                Element::F32 => Buffer::F32(&*self.elements()),
                Element::Int => Buffer::Int(&*self.elements()),
            }
        }
    }

    /// # Safety
    /// The buffer is writable, and nothing else uses it, for `'a`.
    unsafe fn exclusive<'a>(self) -> BufferMut<'a> {
        // SAFETY: the caller's promise.
        unsafe {
            match self.element {
                Element::F64 => BufferMut::F64(&mut *self.elements()),
                Element::F32 => BufferMut::F32(&mut *self.elements()),
                Element::Int => BufferMut::Int(&mut *self.elements()),
            }
        }
    }
}

/// The arguments or the results of one call. It lies on the stack, so that a call allocates nothing.
pub(super) struct RawList {
    items: [Raw; MOST_BUFFERS],
    len: usize,
}

impl RawList {
    /// The buffers of some ports, at the lengths that the ports have.
    ///
    /// # Safety
    /// `starts` holds one pointer for each port.
    #[inline]
    pub unsafe fn of_ports(
        interface: &Interface,
        sizes: &[i64],
        ports: &[Port],
        starts: *const *const c_void,
    ) -> Result<RawList, Error> {
        let mut list = RawList { items: [Raw::EMPTY; MOST_BUFFERS], len: ports.len() };
        for (position, port) in ports.iter().enumerate() {
            let decl = &interface.ports[port.index()];
            // SAFETY: the caller's promise.
            let start = unsafe { *starts.add(position) };
            list.items[position] = Raw::new(&decl.name, start, decl.ty, decl.len.at(sizes) as usize)?;
        }
        Ok(list)
    }

    pub fn as_slice(&self) -> &[Raw] {
        &self.items[..self.len]
    }

    pub fn as_mut_slice(&mut self) -> &mut [Raw] {
        &mut self.items[..self.len]
    }

    /// Lends the buffers to read.
    ///
    /// # Safety
    /// They are readable, and nothing writes to them meanwhile.
    #[inline]
    pub unsafe fn read<R>(&self, work: impl FnOnce(&[Buffer]) -> R) -> R {
        let mut buffers = [Buffer::F64(&[]); MOST_BUFFERS];
        for (buffer, raw) in buffers.iter_mut().zip(self.as_slice()) {
            // SAFETY: the caller's promise.
            *buffer = unsafe { raw.shared() };
        }
        work(&buffers[..self.len])
    }

    /// Lends the buffers to fill.
    ///
    /// # Safety
    /// They are writable and apart from each other, and nothing else uses them meanwhile.
    #[inline]
    pub unsafe fn write<R>(&self, work: impl FnOnce(&mut [BufferMut]) -> R) -> R {
        let mut buffers: [_; MOST_BUFFERS] = std::array::from_fn(|_| BufferMut::F64(&mut []));
        for (buffer, raw) in buffers.iter_mut().zip(self.as_slice()) {
            // SAFETY: the caller's promise.
            *buffer = unsafe { raw.exclusive() };
        }
        work(&mut buffers[..self.len])
    }
}
