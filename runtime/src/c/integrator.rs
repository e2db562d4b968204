//! The C functions of a library that has an integrator.

use super::handle::{Handle, guarded};
use super::raw::{buffer, c_string, text};
use super::status::Status;
use crate::Error;
use crate::lanes::{Integrator, Record};
use esmc_plan::lanes::Method;
use std::ffi::{c_char, c_int};

/// Runs the body of a C function on the integrator, which then has the instance's number of cells.
fn with_integrator(handle: Option<&mut Handle>, body: impl FnOnce(&mut Integrator) -> Result<(), Error>) -> Status {
    guarded(handle, |handle| body(handle.integrator()?))
}

#[unsafe(no_mangle)]
extern "C" fn esmc_set_tolerances(handle: Option<&mut Handle>, reltol: f64, abstol: f64) -> Status {
    with_integrator(handle, |integrator| integrator.set_tolerances(None, reltol, abstol))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_set_state_tolerances(
    handle: Option<&mut Handle>,
    name: *const c_char,
    reltol: f64,
    abstol: f64,
) -> Status {
    // SAFETY: the header asks for a string.
    with_integrator(handle, |integrator| integrator.set_tolerances(Some(unsafe { text(name)? }), reltol, abstol))
}

#[unsafe(no_mangle)]
extern "C" fn esmc_set_order(handle: Option<&mut Handle>, order: c_int) -> Status {
    with_integrator(handle, |integrator| {
        integrator.set_method(match order {
            0 => None,
            3 => Some(Method::Rodas3),
            4 => Some(Method::Rodas4),
            _ => return Err(Error::Invalid(format!("the order is 3, 4, or 0 to follow the tolerances, not {order}"))),
        });
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn esmc_set_max_steps(handle: Option<&mut Handle>, steps: i64) -> Status {
    with_integrator(handle, |integrator| integrator.set_most_attempts(steps))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_integrate(handle: Option<&mut Handle>, t0: f64, t1: f64, u: *mut f64) -> Status {
    guarded(handle, |handle| {
        handle.integrator()?;
        let Handle { instance, integrator: Some(integrator), .. } = handle else { unreachable!("it was just found") };
        // SAFETY: the header asks for the state.
        let u = unsafe { &mut *buffer("u", u, instance.state_count())? };
        instance.engine.lend(|inputs, threads| integrator.integrate([t0, t1], u, inputs, threads))
    })
}

/// Writes one field of each cell's record.
///
/// # Safety
/// `values` has room for one value for each cell.
unsafe fn report<T>(handle: Option<&mut Handle>, what: &str, values: *mut T, field: fn(Record) -> T) -> Status {
    with_integrator(handle, |integrator| {
        // SAFETY: the caller's promise.
        let values = unsafe { &mut *buffer(what, values, integrator.cells())? };
        values.iter_mut().zip(integrator.records()).for_each(|(value, record)| *value = field(record));
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_cell_outcomes(handle: Option<&mut Handle>, outcomes: *mut c_int) -> Status {
    // SAFETY: the header asks for one for each cell.
    unsafe { report(handle, "outcomes", outcomes, |record| record.outcome as c_int) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_step_counts(handle: Option<&mut Handle>, counts: *mut i64) -> Status {
    // SAFETY: the header asks for one for each cell.
    unsafe { report(handle, "counts", counts, |record| record.attempts.into()) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_next_steps(handle: Option<&mut Handle>, steps: *mut f64) -> Status {
    // SAFETY: the header asks for one for each cell.
    unsafe { report(handle, "steps", steps, |record| record.next_step) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_set_next_steps(handle: Option<&mut Handle>, steps: *const f64) -> Status {
    with_integrator(handle, |integrator| {
        // SAFETY: the header asks for one for each cell.
        integrator.set_next_steps(unsafe { &*buffer("steps", steps, integrator.cells())? })
    })
}

#[unsafe(no_mangle)]
extern "C" fn esmc_forget_steps(handle: Option<&mut Handle>) -> Status {
    with_integrator(handle, |integrator| {
        integrator.forget_steps();
        Ok(())
    })
}

/// The text lies where that of `NAME_error` does, and lasts as long.
#[unsafe(no_mangle)]
extern "C" fn esmc_cell_error(handle: Option<&mut Handle>, cell: usize) -> *const c_char {
    let Some(handle) = handle else { return c"".as_ptr() };
    guarded(Some(handle), |handle| {
        handle.error = c_string(&handle.integrator()?.failure(cell).unwrap_or_default());
        Ok(())
    });
    handle.error.as_ptr()
}
