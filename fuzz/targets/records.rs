//! Fuzzes the reader of a circuit's records.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    esmc_fuzz::records(bytes);
});
