//! Both ends of the bridge by which the compiler drives a library that it has loaded.
//!
//! Only the temporary libraries behind `--backend llvm` export these functions. They are the methods of [`Engine`], so
//! the library's own runtime does the work, and the compiler's [`Instance`](crate::Instance) words the faults.

use super::call::{MOST_BUFFERS, Raw};
use super::{Handle, Status, guarded};
use crate::{Buffer, BufferMut, Engine, Error, Wanted};
use esmc_plan::{Input, NO_FAULT};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::slice::{from_raw_parts, from_raw_parts_mut};
use std::sync::Arc;

type Pointers = *const *const c_void;

/// The functions of one loaded library. `H` is how each side holds an instance: to the compiler it is opaque.
#[repr(C)]
pub struct Bridge<H = *mut c_void, Owned = *mut c_void> {
    destroy: unsafe extern "C" fn(Owned),
    error: unsafe extern "C" fn(H) -> *const c_char,
    set_threads: unsafe extern "C" fn(H, c_int) -> Status,
    set_sizes: unsafe extern "C" fn(H, *const i64) -> Status,
    set_input: unsafe extern "C" fn(H, usize, *const f64, usize) -> Status,
    call: unsafe extern "C" fn(H, usize, Pointers, Pointers, &mut i64) -> Status,
    observe: unsafe extern "C" fn(H, Pointers, *mut Request, usize) -> Status,
}

#[repr(C)]
struct Request {
    index: usize,
    values: *mut f64,
    count: usize,
    status: i64,
}

#[unsafe(no_mangle)]
extern "C" fn esmc_bridge() -> &'static Bridge<Option<&'static mut Handle>, Option<Box<Handle>>> {
    &Bridge {
        destroy: super::esmc_destroy,
        error,
        set_threads: super::esmc_set_threads,
        set_sizes: super::esmc_set_sizes,
        set_input,
        call,
        observe,
    }
}

extern "C" fn error(handle: Option<&mut Handle>) -> *const c_char {
    handle.map_or(c"".as_ptr(), |handle| handle.error.as_ptr())
}

unsafe extern "C" fn set_input(handle: Option<&mut Handle>, input: usize, values: *const f64, count: usize) -> Status {
    // SAFETY: `Loaded` passes the parts of a slice.
    let values = unsafe { from_raw_parts(values, count) };
    guarded(handle, |handle| handle.instance.engine_mut().set_input(Input::new(input), values))
}

unsafe extern "C" fn call(
    handle: Option<&mut Handle>,
    entry: usize,
    arguments: Pointers,
    results: Pointers,
    status: &mut i64,
) -> Status {
    guarded(handle, |Handle { instance, .. }| {
        let signature = &instance.interface().entries[entry];
        let (reads, writes) = (signature.arguments.len(), signature.results.len());
        // SAFETY: `Loaded` passes the starts of the slices that its instance checked against this signature.
        let (arguments, mut results) = unsafe {
            let arguments = Raw::all(instance, &signature.arguments, arguments)?.map(|raw| raw.shared());
            (arguments, Raw::all(instance, &signature.results, results)?.map(|raw| raw.exclusive()))
        };
        *status = instance.engine_mut().call(entry, &arguments[..reads], &mut results[..writes])?;
        Ok(())
    })
}

unsafe extern "C" fn observe(
    handle: Option<&mut Handle>,
    arguments: Pointers,
    list: *mut Request,
    len: usize,
) -> Status {
    guarded(handle, |Handle { instance, .. }| {
        let ports = instance.interface().rhs_arguments();
        // SAFETY: `Loaded` passes the parts of slices that its instance has checked.
        let (arguments, requests) =
            unsafe { (Raw::all(instance, ports, arguments)?.map(|raw| raw.shared()), from_raw_parts_mut(list, len)) };
        // SAFETY: as above.
        let want = |one: &Request| Wanted::new(one.index, unsafe { from_raw_parts_mut(one.values, one.count) });
        let (reads, mut wanted) = (ports.len(), requests.iter().map(want).collect::<Vec<_>>());
        instance.engine_mut().observe(&arguments[..reads], &mut wanted)?;
        requests.iter_mut().zip(wanted).for_each(|(request, one)| request.status = one.status);
        Ok(())
    })
}

/// An instance inside a loaded library.
pub struct Loaded {
    bridge: &'static Bridge,
    handle: *mut c_void,
    _library: Arc<dyn Send + Sync>,
}

// SAFETY: the handle is this engine's alone, and an instance may move between threads.
unsafe impl Send for Loaded {}

impl Loaded {
    /// Takes over what `NAME_create` returned.
    ///
    /// # Safety
    /// `handle` is not null, and it and `bridge` come from a library that embeds this very runtime and stays loaded for
    /// as long as `library` lives. The engine goes into an [`Instance`](crate::Instance) of that library's interface.
    pub unsafe fn new(bridge: *const Bridge, handle: *mut c_void, library: Arc<dyn Send + Sync>) -> Self {
        // SAFETY: the caller's promise.
        Loaded { bridge: unsafe { &*bridge }, handle, _library: library }
    }

    fn check(&self, status: Status) -> Result<(), Error> {
        // SAFETY: the handle is live, and holds the text.
        let message = || unsafe { CStr::from_ptr((self.bridge.error)(self.handle)) }.to_string_lossy().into_owned();
        match status {
            Status::Ok => Ok(()),
            Status::Exhausted => Err(Error::Exhausted(message())),
            _ => Err(Error::Bug(message())),
        }
    }
}

fn pointers(starts: impl Iterator<Item = *const u8>) -> [*const c_void; MOST_BUFFERS] {
    let mut all = [std::ptr::null(); MOST_BUFFERS];
    starts.enumerate().for_each(|(position, start)| all[position] = start.cast());
    all
}

impl Engine for Loaded {
    fn set_input(&mut self, input: Input, values: &[f64]) -> Result<(), Error> {
        // SAFETY: the handle is live, and the rest is a slice.
        self.check(unsafe { (self.bridge.set_input)(self.handle, input.index(), values.as_ptr(), values.len()) })
    }

    fn set_sizes(&mut self, sizes: &[i64]) -> Result<(), Error> {
        // SAFETY: the handle is live, and the instance has counted the sizes.
        self.check(unsafe { (self.bridge.set_sizes)(self.handle, sizes.as_ptr()) })
    }

    fn set_threads(&mut self, threads: usize) -> Result<(), Error> {
        // SAFETY: the handle is live.
        self.check(unsafe { (self.bridge.set_threads)(self.handle, threads as c_int) })
    }

    fn call(&mut self, entry: usize, arguments: &[Buffer], results: &mut [BufferMut]) -> Result<i64, Error> {
        let arguments = pointers(arguments.iter().map(|buffer| buffer.as_ptr()));
        let results = pointers(results.iter_mut().map(|buffer| buffer.as_mut_ptr().cast_const()));
        let mut status = NO_FAULT;
        // SAFETY: the handle is live, and the instance has checked the buffers.
        self.check(unsafe {
            (self.bridge.call)(self.handle, entry, arguments.as_ptr(), results.as_ptr(), &mut status)
        })?;
        Ok(status)
    }

    fn observe(&mut self, arguments: &[Buffer], wanted: &mut [Wanted]) -> Result<(), Error> {
        let arguments = pointers(arguments.iter().map(|buffer| buffer.as_ptr()));
        let request = |Wanted { index, values, status }: &mut Wanted| Request {
            index: *index,
            values: values.as_mut_ptr(),
            count: values.len(),
            status: *status,
        };
        let mut requests: Vec<Request> = wanted.iter_mut().map(request).collect();
        let (list, len) = (requests.as_mut_ptr(), requests.len());
        // SAFETY: the handle is live, and the instance has checked the buffers.
        self.check(unsafe { (self.bridge.observe)(self.handle, arguments.as_ptr(), list, len) })?;
        wanted.iter_mut().zip(requests).for_each(|(one, request)| one.status = request.status);
        Ok(())
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and is not used again.
        unsafe { (self.bridge.destroy)(self.handle) }
    }
}
