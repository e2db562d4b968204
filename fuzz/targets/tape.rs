//! Fuzzes the reader of tape text.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    esmc_fuzz::tape(bytes);
});
