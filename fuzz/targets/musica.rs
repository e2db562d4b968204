//! Fuzzes the reader of MUSICA mechanisms.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    esmc_fuzz::musica(bytes);
});

libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], len: usize, most: usize, seed: u32| {
    esmc_fuzz::json::mutate(bytes, len, most, seed).unwrap_or_else(|| libfuzzer_sys::fuzzer_mutate(bytes, len, most))
});
