//! Brings numbers into the cache ahead of their use.

use esmc_plan::ALIGN;

/// Reads a number of each line, in order. Memory serves that several times as fast as reads that jump about.
pub fn warm(numbers: &[f64]) {
    let lines = numbers.chunks(ALIGN / size_of::<f64>());
    std::hint::black_box(lines.fold(0, |bits, line| bits ^ line[0].to_bits()));
}
