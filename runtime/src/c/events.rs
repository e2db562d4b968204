//! The C functions by which a host's integrator finds and fires events.

use super::handle::{Handle, guarded};
use super::raw::{Raw, buffer};
use super::status::Status;
use crate::{Error, Moment};

use std::ffi::c_int;

#[unsafe(no_mangle)]
extern "C" fn esmc_root_count(handle: Option<&Handle>) -> usize {
    handle.map_or(0, |handle| handle.events.root_count(&handle.instance))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_roots(handle: Option<&mut Handle>, t: f64, u: *const f64, g: *mut f64) -> Status {
    guarded(handle, |Handle { instance, events, spare, .. }| {
        let mut u = Raw::of_doubles("u", u, instance.state_count())?;
        let g = Raw::of_doubles("g", g, events.root_count(instance))?;
        // SAFETY: the header asks for the state and for one value for each root function; `u` is moved out of their
        // way.
        unsafe {
            u.protect(&[g], &mut spare[1])?;
            events.roots(instance, t, &*u.elements(), &mut *g.elements())
        }
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_next_stop(handle: Option<&mut Handle>, t: f64, u: *const f64, stop: *mut f64) -> Status {
    guarded(handle, |Handle { instance, events, stops, .. }| {
        let u = buffer("u", u, instance.state_count())?;
        let stop = buffer("stop", stop, 1)?;
        let in_forcing = stops.after(instance, t)?;
        // SAFETY: the header asks for the state and for one number, which is written after the state is read.
        unsafe { (*stop)[0] = events.next_stop(instance, t, &*u)?.min(in_forcing) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_fire_at_start(handle: Option<&mut Handle>, t: f64, u: *mut f64, fired: *mut c_int) -> Status {
    guarded(handle, |handle| {
        let results = handle.firing_results(u, fired)?;
        // SAFETY: the header's demands are those of `fire`.
        unsafe { handle.fire(t, Moment::Start, results) }
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_fire_at_step(handle: Option<&mut Handle>, t: f64, u: *mut f64, fired: *mut c_int) -> Status {
    guarded(handle, |handle| {
        let results = handle.firing_results(u, fired)?;
        // SAFETY: the header's demands are those of `fire`.
        unsafe { handle.fire(t, Moment::Step, results) }
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_fire_at_root(
    handle: Option<&mut Handle>,
    t: f64,
    u: *mut f64,
    signs: *const c_int,
    fired: *mut c_int,
) -> Status {
    guarded(handle, |handle| {
        let results = handle.firing_results(u, fired)?;
        let mut signs = Raw::of_ints("signs", signs, handle.events.root_count(&handle.instance))?;
        // SAFETY: the header asks for one sign for each root function, and its other demands are those of `fire`. The
        // signs are moved out of the results' way, to a spare buffer that firing does not touch.
        unsafe {
            signs.protect(&[results.u, results.fired], &mut handle.spare[0])?;
            handle.fire(t, Moment::Root(&*signs.elements()), results)
        }
    })
}

/// What firing writes. The two are apart.
struct Firing {
    u: Raw,
    /// What became of each event.
    fired: Raw,
}

impl Handle {
    fn firing_results(&self, u: *mut f64, fired: *mut c_int) -> Result<Firing, Error> {
        let u = Raw::of_doubles("u", u, self.instance.state_count())?;
        let fired = Raw::of_ints("fired", fired, self.instance.interface().events.len())?;
        Raw::check_apart(&[u, fired])?;
        Ok(Firing { u, fired })
    }

    /// # Safety
    /// The results are writable, and overlap nothing that `moment` holds.
    unsafe fn fire(&mut self, t: f64, moment: Moment, results: Firing) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        let outcomes = self.events.fire(&mut self.instance, t, unsafe { &mut *results.u.elements() }, moment)?;
        // SAFETY: the caller's promise.
        let fired: &mut [c_int] = unsafe { &mut *results.fired.elements() };
        for (slot, &outcome) in fired.iter_mut().zip(outcomes) {
            *slot = outcome as c_int;
        }
        Ok(())
    }
}
