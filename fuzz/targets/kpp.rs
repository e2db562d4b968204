//! Fuzzes the reader of KPP mechanisms.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    esmc_fuzz::kpp(bytes);
});
