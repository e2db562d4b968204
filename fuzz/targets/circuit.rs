//! Fuzzes the reader of `.hwc` files.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    esmc_fuzz::circuit(bytes);
});
