//! Keeps the host's floating-point settings out of the kernels.
//!
//! A host may flush subnormals to zero, round another way, or trap on a NaN. The first two would change a model's bits,
//! and the last would stop the program in a lane whose result is never used.

use std::arch::asm;

/// While it lives, this thread rounds to nearest, keeps subnormals and traps on nothing.
pub(crate) struct Standard {
    /// The host's settings, if they differ.
    host: Option<Mode>,
}

impl Standard {
    pub fn enter() -> Self {
        let host = Some(read()).filter(|mode| mode & !STICKY_FLAGS != STANDARD);
        if host.is_some() {
            write(STANDARD);
        }
        Standard { host }
    }
}

impl Drop for Standard {
    fn drop(&mut self) {
        if let Some(mode) = self.host {
            write(mode);
        }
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
