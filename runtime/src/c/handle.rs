//! What a `NAME_instance` points to, and the guard around every function that may fail.

use super::catalogue::Catalogue;
use super::raw::{MOST_BUFFERS, c_string};
use super::status::Status;
use crate::circuit::Runner;
use crate::native::Native;
use crate::stops::Stops;
use crate::{Code, Error, Events, Instance};
use std::ffi::CString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

/// A `NAME_instance`.
pub(super) struct Handle {
    pub instance: Instance<Native>,
    /// The last failure.
    pub error: CString,
    /// Copies of arguments that a result overlaps, by the argument's position.
    pub spare: [Vec<u64>; MOST_BUFFERS],
    pub catalogue: Catalogue,
    pub events: Events,
    pub stops: Stops,
    /// For a circuit, from its first call on.
    pub circuit: Option<Runner>,
}

impl Handle {
    pub fn new(code: Arc<Code>) -> Result<Handle, Error> {
        let instance = Instance::new(code.interface().clone(), Native::new(code)?)?;
        Ok(Handle {
            error: CString::default(),
            spare: Default::default(),
            catalogue: Catalogue::new(instance.interface(), instance.sizes()),
            events: Events::new(&instance)?,
            stops: Stops::new(&instance),
            circuit: None,
            instance,
        })
    }

    /// As [`Instance::set_sizes`], keeping the host's view of the variables up to date.
    pub fn set_sizes(&mut self, sizes: &[i64]) -> Result<(), Error> {
        let outcome = self.instance.set_sizes(sizes);
        self.catalogue.measure(self.instance.interface(), self.instance.sizes());
        outcome
    }
}

/// Runs the body of a C function, and keeps its error for `NAME_error`.
pub(super) fn guarded(handle: Option<&mut Handle>, body: impl FnOnce(&mut Handle) -> Result<(), Error>) -> Status {
    let Some(handle) = handle else { return Status::Invalid };
    let outcome = catch_unwind(AssertUnwindSafe(|| body(handle))).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::Bug(message.unwrap_or("the runtime failed").to_owned()))
    });
    let Err(error) = outcome else { return Status::Ok };
    handle.error = c_string(&error.to_string());
    Status::of(&error)
}
