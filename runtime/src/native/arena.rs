//! Zeroed, aligned memory whose allocation may fail.

use crate::Error;
use esmc_plan::ALIGN;
use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::ptr::NonNull;

/// One block of memory, aligned to [`ALIGN`].
pub(crate) struct Arena {
    block: NonNull<u8>,
    layout: Layout,
}

// SAFETY: an arena is the only owner of its block.
unsafe impl Send for Arena {}

impl Arena {
    /// At least `bytes` of zeros.
    pub fn new(bytes: i64) -> Result<Self, Error> {
        // Aligning by hand lets the allocator hand out untouched pages, which land near the thread that uses them.
        let padded = usize::try_from(bytes).ok().and_then(|bytes| bytes.checked_add(ALIGN));
        let layout = padded.and_then(|padded| Layout::from_size_align(padded, 1).ok());
        // SAFETY: the size is not 0.
        let allocate = |layout| Some(Arena { block: NonNull::new(unsafe { alloc_zeroed(layout) })?, layout });
        layout.and_then(allocate).ok_or_else(|| Error::Exhausted(format!("there is no memory for {bytes} bytes")))
    }

    /// Whether it has at least `bytes`.
    pub fn holds(&self, bytes: i64) -> bool {
        bytes <= (self.layout.size() - ALIGN) as i64
    }

    /// A larger arena, if this one has fewer than `bytes`.
    pub fn grown(&self, bytes: i64) -> Result<Option<Self>, Error> {
        (!self.holds(bytes)).then(|| Arena::new(bytes)).transpose()
    }

    /// The address of the byte at `offset`.
    pub fn at(&self, offset: i64) -> *mut u8 {
        let block = self.block.as_ptr();
        block.wrapping_add(block.addr().next_multiple_of(ALIGN) - block.addr() + offset as usize)
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        // SAFETY: the block was allocated with this layout.
        unsafe { dealloc(self.block.as_ptr(), self.layout) }
    }
}
