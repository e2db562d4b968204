//! The C functions by which a host's integrator finds and fires events.

use super::{Handle, Status, buffer, guarded};
use crate::Moment;
use std::ffi::c_int;

#[unsafe(no_mangle)]
extern "C" fn esmc_root_count(handle: Option<&Handle>) -> usize {
    handle.map_or(0, |handle| handle.events.root_events(&handle.instance).count())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_roots(handle: Option<&mut Handle>, t: f64, u: *const f64, g: *mut f64) -> Status {
    guarded(handle, |Handle { instance, events, .. }| {
        let (u, g) = (buffer("u", u, instance.state_count())?, buffer("g", g, events.root_events(instance).count())?);
        // SAFETY: the header asks for the state and for one value for each root function, apart from each other.
        let (u, g) = unsafe { (&*u, &mut *g) };
        events.roots(instance, t, u, g)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_next_stop(handle: Option<&mut Handle>, t: f64, u: *const f64, stop: *mut f64) -> Status {
    guarded(handle, |Handle { instance, events, .. }| {
        let (u, stop) = (buffer("u", u, instance.state_count())?, buffer("stop", stop, 1)?);
        // SAFETY: the header asks for the state and for one number, which is written after the state is read.
        unsafe { (*stop)[0] = events.next_stop(instance, t, &*u)? };
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_fire_at_start(handle: Option<&mut Handle>, t: f64, u: *mut f64, fired: *mut c_int) -> Status {
    // SAFETY: the header's demands are those of `fire`.
    guarded(handle, |handle| unsafe { handle.fire(t, u, Moment::Start, fired) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_fire_at_step(handle: Option<&mut Handle>, t: f64, u: *mut f64, fired: *mut c_int) -> Status {
    // SAFETY: the header's demands are those of `fire`.
    guarded(handle, |handle| unsafe { handle.fire(t, u, Moment::Step, fired) })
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
        let signs = buffer("signs", signs, handle.events.root_events(&handle.instance).count())?;
        // SAFETY: the header asks for one sign for each root function, and its other demands are those of `fire`.
        unsafe { handle.fire(t, u, Moment::Root(&*signs), fired) }
    })
}

impl Handle {
    /// # Safety
    /// Unless it is null, `u` is the state and `fired` has room for one result for each event.
    unsafe fn fire(&mut self, t: f64, u: *mut f64, moment: Moment, fired: *mut c_int) -> Result<(), crate::Error> {
        let u = buffer("u", u, self.instance.state_count())?;
        let fired = buffer("fired", fired, self.instance.interface().events.len())?;
        // SAFETY: the caller's promise.
        let results = self.events.fire(&mut self.instance, t, unsafe { &mut *u }, moment)?;
        // SAFETY: the caller's promise.
        unsafe { &mut *fired }.iter_mut().zip(results).for_each(|(slot, result)| *slot = *result as c_int);
        Ok(())
    }
}
