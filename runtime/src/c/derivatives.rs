//! The C functions for gradients and the Jacobian. The four products are plain entries, and need none of their own.

use super::handle::{Handle, guarded};
use super::raw::{Raw, text};
use super::status::Status;
use esmc_plan::Type;
use std::ffi::c_char;

#[unsafe(no_mangle)]
extern "C" fn esmc_gradient_count(handle: Option<&Handle>) -> usize {
    handle.map_or(0, |handle| handle.instance.gradient_count())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_gradient_offset(handle: Option<&mut Handle>, name: *const c_char) -> isize {
    let mut offset = -1;
    guarded(handle, |Handle { instance, .. }| {
        // SAFETY: the header asks for a string.
        offset = instance.gradient_range(unsafe { text(name) }?)?.start as isize;
        Ok(())
    });
    offset
}

#[unsafe(no_mangle)]
extern "C" fn esmc_jacobian_nonzeros(handle: Option<&mut Handle>) -> usize {
    let mut nonzeros = 0;
    guarded(handle, |Handle { instance, .. }| instance.jacobian_nonzeros().map(|count| nonzeros = count));
    nonzeros
}

#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_jacobian_pattern(
    handle: Option<&mut Handle>,
    row_start: *mut i64,
    columns: *mut i64,
) -> Status {
    guarded(handle, |Handle { instance, .. }| {
        let pattern = instance.jacobian_pattern()?;
        let row_start = Raw::new("row_start", row_start.cast(), Type::Int, pattern.starts().len())?;
        let columns = Raw::new("columns", columns.cast(), Type::Int, pattern.nonzeros())?;
        Raw::check_apart(&[row_start, columns])?;
        // SAFETY: the header asks for a start for each row and one more.
        let row_start: &mut [i64] = unsafe { &mut *row_start.elements() };
        // SAFETY: the header asks for a column for each nonzero.
        let columns: &mut [i64] = unsafe { &mut *columns.elements() };
        row_start.iter_mut().zip(pattern.starts()).for_each(|(to, &start)| *to = start as i64);
        columns.iter_mut().zip(pattern.columns()).for_each(|(to, &column)| *to = column.into());
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_jacobian(handle: Option<&mut Handle>, t: f64, u: *const f64, values: *mut f64) -> Status {
    guarded(handle, |Handle { instance, spare, .. }| {
        let mut u = Raw::of_doubles("u", u, instance.state_count())?;
        let values = Raw::of_doubles("values", values, instance.jacobian_pattern()?.nonzeros())?;
        // SAFETY: the header asks for a state and a value for each nonzero; `u` is moved out of their way.
        unsafe {
            u.protect(&[values], &mut spare[1])?;
            instance.jacobian(t, &*u.elements(), &mut *values.elements())
        }
    })
}
