//! Zeroed, aligned memory whose allocation may fail.

use crate::Error;
use esmc_plan::ALIGN;
use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::ffi::{c_int, c_void};
use std::ptr::NonNull;

/// An arena of at least this size is aligned to it, and asks for pages of it, so that large tables miss the TLB less.
const HUGE_PAGE: usize = 2 << 20;

/// One block of memory, aligned to [`ALIGN`].
pub(crate) struct Arena {
    block: NonNull<u8>,
    layout: Layout,
    align: usize,
}

// SAFETY: an arena is the only owner of its block.
unsafe impl Send for Arena {}
// SAFETY: a shared arena gives only addresses, and whoever uses one answers for that.
unsafe impl Sync for Arena {}

impl Arena {
    /// At least `bytes` of zeros.
    pub fn new(bytes: i64) -> Result<Self, Error> {
        let arena = usize::try_from(bytes).ok().and_then(Arena::allocate);
        arena.ok_or_else(|| Error::Exhausted(format!("there is no memory for {bytes} bytes")))
    }

    fn allocate(bytes: usize) -> Option<Self> {
        // Aligning by hand lets the allocator hand out untouched pages, which land near the thread that uses them.
        let align = if bytes >= HUGE_PAGE { HUGE_PAGE } else { ALIGN };
        let layout = Layout::from_size_align(bytes.checked_add(align)?, 1).ok()?;
        // SAFETY: the size is not 0.
        let arena = Arena { block: NonNull::new(unsafe { alloc_zeroed(layout) })?, layout, align };
        if align == HUGE_PAGE {
            prefer_huge_pages(arena.at(0), bytes / HUGE_PAGE * HUGE_PAGE);
        }
        Some(arena)
    }

    /// Whether it has at least `bytes`.
    pub fn holds(&self, bytes: i64) -> bool {
        bytes <= (self.layout.size() - self.align) as i64
    }

    /// A larger arena, if this one has fewer than `bytes`.
    pub fn grown(&self, bytes: i64) -> Result<Option<Self>, Error> {
        (!self.holds(bytes)).then(|| Arena::new(bytes)).transpose()
    }

    /// The address of the byte at `offset`.
    pub fn at(&self, offset: i64) -> *mut u8 {
        let block = self.block.as_ptr();
        block.wrapping_add(block.addr().next_multiple_of(self.align) - block.addr() + offset as usize)
    }
}

fn prefer_huge_pages(start: *mut u8, bytes: usize) {
    const MADV_HUGEPAGE: c_int = 14;
    unsafe extern "C" {
        fn madvise(start: *mut c_void, bytes: usize, advice: c_int) -> c_int;
    }
    // SAFETY: this advice changes no contents, and nothing is lost if it is refused.
    unsafe { madvise(start.cast(), bytes, MADV_HUGEPAGE) };
}

impl Drop for Arena {
    fn drop(&mut self) {
        // SAFETY: the block was allocated with this layout.
        unsafe { dealloc(self.block.as_ptr(), self.layout) }
    }
}
