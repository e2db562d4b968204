//! Fuzzes the reader of units.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    esmc_fuzz::units(bytes);
});
