//! The library's end of the bridge by which the compiler drives a library that it has loaded.
//!
//! Only the temporary libraries behind `--backend llvm` export these functions. They are the methods of
//! [`Engine`](crate::Engine), so the library's own runtime does the work and the compiler's words the faults. Every
//! buffer crosses with its type and length, and is checked on this side against the library's own interface.

use super::handle::{Handle, guarded};
use super::library::esmc_destroy;
use super::raw::RawList;
use super::settings::esmc_set_threads;
use super::status::Status;
use crate::Wanted;
use esmc_plan::Input;
use std::ffi::{c_char, c_int, c_void};
use std::slice::{from_raw_parts, from_raw_parts_mut};

/// The functions of one loaded library. `H` and `Owned` are how each side holds an instance: to the compiler it is
/// opaque.
#[repr(C)]
pub struct Bridge<H = *mut c_void, Owned = *mut c_void> {
    pub(super) destroy: unsafe extern "C" fn(Owned),
    pub(super) error: unsafe extern "C" fn(H) -> *const c_char,
    pub(super) set_threads: unsafe extern "C" fn(H, c_int) -> Status,
    pub(super) set_sizes: unsafe extern "C" fn(H, *const i64, usize) -> Status,
    pub(super) set_input: unsafe extern "C" fn(H, usize, *const f64, usize) -> Status,
    pub(super) call: unsafe extern "C" fn(H, usize, &RawList, &RawList, &mut i64) -> Status,
    pub(super) observe: unsafe extern "C" fn(H, &RawList, *mut Request, usize) -> Status,
}

/// A [`Wanted`].
#[repr(C)]
pub(super) struct Request {
    pub index: usize,
    pub values: *mut f64,
    pub count: usize,
    pub status: i64,
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn esmc_bridge() -> &'static Bridge<Option<&'static mut Handle>, Option<Box<Handle>>> {
    &Bridge { destroy: esmc_destroy, error, set_threads: esmc_set_threads, set_sizes, set_input, call, observe }
}

extern "C" fn error(handle: Option<&mut Handle>) -> *const c_char {
    handle.map_or(c"".as_ptr(), |handle| handle.error.as_ptr())
}

unsafe extern "C" fn set_sizes(handle: Option<&mut Handle>, sizes: *const i64, count: usize) -> Status {
    // SAFETY: the other end passes the parts of a slice.
    let sizes = unsafe { from_raw_parts(sizes, count) };
    // The other end gives the defaults too, so this goes past the library's own instance, to its checked engine.
    guarded(handle, |handle| handle.instance.engine.set_sizes(sizes).map(drop))
}

unsafe extern "C" fn set_input(handle: Option<&mut Handle>, input: usize, values: *const f64, count: usize) -> Status {
    // SAFETY: the other end passes the parts of a slice.
    let values = unsafe { from_raw_parts(values, count) };
    guarded(handle, |handle| handle.instance.engine.set_input(Input::new(input), values))
}

unsafe extern "C" fn call(
    handle: Option<&mut Handle>,
    entry: usize,
    arguments: &RawList,
    results: &RawList,
    status: &mut i64,
) -> Status {
    guarded(handle, |handle| {
        let engine = &mut handle.instance.engine;
        // SAFETY: the other end made the lists of slices that it has borrowed, the results' exclusively.
        *status =
            unsafe { arguments.read(|arguments| results.write(|results| engine.run(entry, arguments, results))) }?;
        Ok(())
    })
}

unsafe extern "C" fn observe(
    handle: Option<&mut Handle>,
    arguments: &RawList,
    requests: *mut Request,
    count: usize,
) -> Status {
    // SAFETY: the other end passes the parts of a slice that it has borrowed exclusively.
    let requests = unsafe { from_raw_parts_mut(requests, count) };
    // SAFETY: as above.
    let want = |one: &Request| Wanted::new(one.index, unsafe { from_raw_parts_mut(one.values, one.count) });
    guarded(handle, |handle| {
        let mut wanted: Vec<Wanted> = requests.iter().map(want).collect();
        // SAFETY: the other end made the list of slices that it has borrowed.
        unsafe { arguments.read(|arguments| handle.instance.engine.observe(arguments, &mut wanted)) }?;
        for (request, one) in requests.iter_mut().zip(wanted) {
            request.status = one.status;
        }
        Ok(())
    })
}
