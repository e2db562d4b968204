//! The C functions of a library whose sizes the host chooses: a tile, or a number of cells.

use super::{Handle, Status, buffer, guarded};
use crate::Error;

/// Sizes come in pairs, one for each cut: the first owned cell and the number of owned cells.
#[unsafe(no_mangle)]
unsafe extern "C" fn esmc_set_tile(handle: Option<&mut Handle>, start: *const i64, count: *const i64) -> Status {
    guarded(handle, |handle| {
        let declared = &handle.instance.interface().sizes;
        let cuts = declared.len() / 2;
        // SAFETY: the header asks for one start and one count for each cut.
        let (start, count) = unsafe { (&*buffer("start", start, cuts)?, &*buffer("count", count, cuts)?) };
        let mut sizes = Vec::new();
        for (cut, (&start, &count)) in start.iter().zip(count).enumerate() {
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

#[unsafe(no_mangle)]
extern "C" fn esmc_state_length(handle: Option<&Handle>) -> usize {
    handle.map_or(0, |handle| handle.instance.state_count())
}
