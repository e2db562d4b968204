//! The compiler's end of the [`Bridge`]: an engine that passes each request to an instance inside a loaded library.

use super::bridge::{Bridge, Request};
use super::raw::{Raw, RawList};
use super::status::Status;
use crate::{Buffer, BufferMut, Engine, Error, Instance, Wanted};
use esmc_plan::{Input, Interface, NO_FAULT};
use std::ffi::{CStr, c_int, c_void};
use std::sync::Arc;

/// An instance inside a loaded library.
pub(crate) struct Loaded {
    /// It lasts only as long as the library, so it must not leave this structure.
    bridge: &'static Bridge,
    handle: *mut c_void,
    _library: Arc<dyn Send + Sync>,
}

// SAFETY: the handle is this engine's alone, and an instance may move between threads.
unsafe impl Send for Loaded {}

impl Instance {
    /// Takes over what `NAME_create` has just returned. If `interface` is not the library's, calls fail.
    ///
    /// # Safety
    /// `handle` is not null, and nothing else uses it. It and `bridge` come from a library that embeds this very
    /// runtime, and that stays loaded for as long as `library` lives.
    pub unsafe fn loaded(
        interface: Arc<Interface>,
        bridge: *const Bridge,
        handle: *mut c_void,
        library: Arc<dyn Send + Sync>,
    ) -> Result<Self, Error> {
        // SAFETY: the caller's promise.
        Instance::new(interface, Box::new(unsafe { Loaded::new(bridge, handle, library) }))
    }
}

impl Loaded {
    /// # Safety
    /// As for [`Instance::loaded`].
    unsafe fn new(bridge: *const Bridge, handle: *mut c_void, library: Arc<dyn Send + Sync>) -> Self {
        // SAFETY: the caller's promise.
        Loaded { bridge: unsafe { &*bridge }, handle, _library: library }
    }

    fn outcome(&self, status: Status) -> Result<(), Error> {
        // SAFETY: the handle is live, and holds the text.
        let message = || unsafe { CStr::from_ptr((self.bridge.error)(self.handle)) }.to_string_lossy().into_owned();
        match status {
            Status::Ok => Ok(()),
            Status::Invalid => Err(Error::Invalid(message())),
            Status::Exhausted => Err(Error::Exhausted(message())),
            // A fault crosses as a call's status, and never as an error.
            Status::Fault | Status::Bug => Err(Error::Bug(message())),
        }
    }
}

impl Engine for Loaded {
    fn set_input(&mut self, input: Input, values: &[f64]) -> Result<(), Error> {
        // SAFETY: the handle is live, and the rest is a slice.
        self.outcome(unsafe { (self.bridge.set_input)(self.handle, input.index(), values.as_ptr(), values.len()) })
    }

    fn set_sizes(&mut self, sizes: &[i64]) -> Result<(), Error> {
        // SAFETY: the handle is live, and the rest is a slice.
        self.outcome(unsafe { (self.bridge.set_sizes)(self.handle, sizes.as_ptr(), sizes.len()) })
    }

    fn set_threads(&mut self, threads: usize) -> Result<(), Error> {
        let threads = c_int::try_from(threads).unwrap_or(c_int::MAX);
        // SAFETY: the handle is live.
        self.outcome(unsafe { (self.bridge.set_threads)(self.handle, threads) })
    }

    fn call(&mut self, entry: usize, arguments: &[Buffer], results: &mut [BufferMut]) -> Result<i64, Error> {
        let arguments = RawList::new(arguments.iter().map(Raw::of_argument))?;
        let results = RawList::new(results.iter_mut().map(Raw::of_result))?;
        let mut status = NO_FAULT;
        // SAFETY: the handle is live, and the lists describe slices that are borrowed until this returns.
        self.outcome(unsafe { (self.bridge.call)(self.handle, entry, &arguments, &results, &mut status) })?;
        Ok(status)
    }

    fn observe(&mut self, arguments: &[Buffer], wanted: &mut [Wanted]) -> Result<(), Error> {
        let arguments = RawList::new(arguments.iter().map(Raw::of_argument))?;
        let request = |one: &mut Wanted| Request {
            index: one.index,
            count: one.values.len(),
            values: one.values.as_mut_ptr(),
            status: one.status,
        };
        let mut requests: Vec<Request> = wanted.iter_mut().map(request).collect();
        // SAFETY: the handle is live, and the list and the requests describe slices that are borrowed until this
        // returns.
        self.outcome(unsafe { (self.bridge.observe)(self.handle, &arguments, requests.as_mut_ptr(), requests.len()) })?;
        for (one, request) in wanted.iter_mut().zip(requests) {
            one.status = request.status;
        }
        Ok(())
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and is not used again.
        unsafe { (self.bridge.destroy)(self.handle) }
    }
}

/// An engine for some code, with both ends of the bridge in this process.
#[cfg(test)]
pub(crate) fn through_the_bridge(code: Arc<crate::Code>) -> Loaded {
    let handle = Box::into_raw(Box::new(super::handle::Handle::new(code).unwrap()));
    // SAFETY: the handle is new, and it and the bridge are this runtime's.
    unsafe { Loaded::new(std::ptr::from_ref(super::bridge::esmc_bridge()).cast(), handle.cast(), Arc::new(())) }
}
