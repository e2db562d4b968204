//! What a `NAME_instance` points to, and the guard around every function that may fail.

use super::catalogue::Catalogue;
use super::raw::{MOST_BUFFERS, c_string};
use super::status::Status;
use crate::circuit::Runner;
use crate::lanes::Integrator;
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
    pub integrator: Option<Integrator>,
    pub adjoint: super::adjoint::Scratch,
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
            integrator: None,
            adjoint: Default::default(),
            instance,
        })
    }

    /// The integrator, with as many cells as the instance has. A library that has no cells is one.
    pub fn integrator(&mut self) -> Result<&mut Integrator, Error> {
        let integrator = self.integrator.as_mut().ok_or_else(|| Error::Bug("the library has no integrator".into()))?;
        integrator.set_cells(self.instance.sizes().first().map_or(1, |&cells| cells as usize))?;
        Ok(integrator)
    }

    /// As [`Instance::set_sizes`], keeping the host's view of the variables up to date.
    pub fn set_sizes(&mut self, sizes: &[i64]) -> Result<(), Error> {
        let outcome = self.instance.set_sizes(sizes);
        self.catalogue.measure(self.instance.interface(), self.instance.sizes());
        // A count that changes and changes back leaves no record of the earlier cells.
        let recounted = if self.integrator.is_some() { self.integrator().map(drop) } else { Ok(()) };
        outcome.and(recounted)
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
