//! The C functions that run an entry or observe a value. A result may overlap an argument, which is then copied first.

use super::handle::{Handle, guarded};
use super::raw::{Raw, RawList, buffer, text};
use super::status::Status;
use std::ffi::{c_char, c_void};

/// # Safety
/// There is a pointer for each port of the entry's signature, and each is null or has the port's elements behind it.
#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_call(
    handle: Option<&mut Handle>,
    entry: usize,
    arguments: *const *const c_void,
    results: *const *const c_void,
) -> Status {
    guarded(handle, |Handle { instance, spare, .. }| {
        let interface = instance.interface();
        let signature = &interface.entries[entry];
        // SAFETY: the caller's promise.
        let list = |ports, starts| unsafe { RawList::of_ports(interface, instance.sizes(), ports, starts) };
        let mut arguments = list(&signature.arguments, arguments)?;
        let results = list(&signature.results, results)?;

        Raw::check_apart(results.as_slice())?;
        for (argument, spare) in arguments.as_mut_slice().iter_mut().zip(spare) {
            // SAFETY: the caller's promise.
            unsafe { argument.protect(results.as_slice(), spare)? };
        }
        // SAFETY: the caller's promise, and now no result overlaps anything.
        unsafe { arguments.read(|arguments| results.write(|results| instance.call(entry, arguments, results))) }
    })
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
        let mut u = Raw::of_doubles("u", u, instance.state_count())?;
        let values = Raw::of_doubles("values", values, count)?;
        // SAFETY: the header asks for a string. It is not used again, so the values may overwrite it.
        let index = instance.find_observed(unsafe { text(name) }?)?;
        // SAFETY: the header asks for a state and room for `count` values; `u` is moved out of their way.
        unsafe {
            u.protect(&[values], &mut spare[1])?;
            instance.observe_at(t, &*u.elements(), index, &mut *values.elements())
        }
    })
}
