//! Keeps the host's floating-point settings out of the model.
//!
//! A host may flush subnormals to zero, round another way, or trap on a NaN. The first two would change a model's bits,
//! and the last would stop the program in a lane whose result is never used.
//!
//! The generated C switches around every exported function. An engine does so too, for hosts that call it from Rust,
//! and so does each thread that joins a kernel.

use std::arch::asm;

/// A thread's floating-point settings. To the generated C it is a `uint64_t`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct FloatMode(u64);

impl FloatMode {
    /// Rounds to nearest, keeps subnormals and traps on nothing.
    pub(crate) const STANDARD: FloatMode = FloatMode(STANDARD as _);

    /// Gives this thread these settings, and returns those that it had.
    pub(crate) fn set(self) -> FloatMode {
        let earlier = read();
        let wanted = self.0 as Mode;
        // Reading is cheap and writing is not, and most hosts are in the standard mode already.
        if (earlier ^ wanted) & !STICKY_FLAGS != 0 {
            write(wanted);
        }
        FloatMode(earlier as _)
    }

    /// Gives this thread these settings for as long as the result lives.
    pub(crate) fn enter(self) -> Entered {
        Entered { earlier: self.set() }
    }
}

pub(crate) struct Entered {
    earlier: FloatMode,
}

impl Drop for Entered {
    fn drop(&mut self) {
        self.earlier.set();
    }
}

cfg_select! {
    target_arch = "x86_64" => {
        type Mode = u32;
        const STANDARD: Mode = 0x1f80;
        const STICKY_FLAGS: Mode = 0x3f;

        fn read() -> Mode {
            let mut mode = 0;
            // SAFETY: this stores four bytes in `mode`.
            unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut mode, options(nostack, preserves_flags)) };
            mode
        }

        fn write(mode: Mode) {
            // SAFETY: the mode is the one that Rust assumes, or the one with which the host called.
            unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack)) };
        }
    }
    target_arch = "aarch64" => {
        type Mode = u64;
        const STANDARD: Mode = 0;
        const STICKY_FLAGS: Mode = 0;

        fn read() -> Mode {
            let mode;
            // SAFETY: this only reads a register.
            unsafe { asm!("mrs {}, fpcr", out(reg) mode, options(nostack, preserves_flags)) };
            mode
        }

        fn write(mode: Mode) {
            // SAFETY: the mode is the one that Rust assumes, or the one with which the host called.
            unsafe { asm!("msr fpcr, {}", in(reg) mode, options(nostack, preserves_flags)) };
        }
    }
}
