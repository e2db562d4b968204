//! The C functions that set what an instance keeps between calls: threads, inputs, and a tile or a number of cells.

use super::handle::{Handle, guarded};
use super::raw::{buffer, text};
use super::status::Status;
use crate::Error;
use crate::native::{FloatMode, HostLoop, ParallelForFn};
use std::ffi::{c_char, c_int, c_void};

#[unsafe(no_mangle)]
pub(super) extern "C" fn esmc_set_threads(handle: Option<&mut Handle>, threads: c_int) -> Status {
    guarded(handle, |handle| handle.instance.set_threads(threads as usize))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_set_parallel_for(
    handle: Option<&mut Handle>,
    tasks: c_int,
    parallel_for: Option<ParallelForFn>,
    context: *mut c_void,
    mode: FloatMode,
) -> Status {
    guarded(handle, |handle| {
        let function = parallel_for.ok_or_else(|| Error::Invalid("`parallel_for` is a null pointer".into()))?;
        // SAFETY: the header states what the function must do.
        unsafe { handle.instance.engine.set_parallel_for(tasks as usize, HostLoop { function, context, mode }) }
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_set_input(
    handle: Option<&mut Handle>,
    name: *const c_char,
    values: *const f64,
    count: usize,
) -> Status {
    // SAFETY: the header asks for a string and for `count` values.
    guarded(handle, |handle| unsafe { handle.instance.set_input(text(name)?, &*buffer("values", values, count)?) })
}

/// A tile's sizes come in pairs, one for each cut: the first owned cell and the number of owned cells.
#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_set_tile(handle: Option<&mut Handle>, start: *const i64, count: *const i64) -> Status {
    guarded(handle, |handle| {
        let declared = &handle.instance.interface().sizes;
        let cuts = declared.len() / 2;
        // SAFETY: the header asks for one start for each cut.
        let starts = unsafe { &*buffer("start", start, cuts)? };
        // SAFETY: and for one count.
        let counts = unsafe { &*buffer("count", count, cuts)? };
        let mut sizes = Vec::new();
        for (cut, (&start, &count)) in starts.iter().zip(counts).enumerate() {
            let len = declared[2 * cut].max;
            if start < 0 || count < 1 || count > len - start {
                let wanted = format!("a tile has 1 or more of the cells 0 to {} along cut {cut}", len - 1);
                return Err(Error::Invalid(format!("{wanted}, not {count} from {start}")));
            }
            sizes.extend([start, count]);
        }
        handle.set_sizes(&sizes)
    })
}

#[unsafe(no_mangle)]
extern "C" fn esmc_set_cells(handle: Option<&mut Handle>, count: usize) -> Status {
    guarded(handle, |handle| handle.set_sizes(&[i64::try_from(count).unwrap_or(i64::MAX)]))
}
