//! Brings numbers into the cache ahead of their use.

use esmc_plan::ALIGN;

/// About so many numbers stay in a core's own cache.
pub const CACHED: usize = 1 << 16;
/// The rows that are read side by side.
const STREAMS: usize = 8;

/// Reads a number of each line of some rows of one length. Memory serves a few rows in order several times as fast as
/// reads that jump about.
pub fn warm<'a>(mut rows: impl Iterator<Item = &'a [f64]>) {
    while let Some(first) = rows.next() {
        let streams: [&[f64]; STREAMS] =
            std::array::from_fn(|k| if k == 0 { first } else { rows.next().unwrap_or(first) });
        let mut bits = 0;
        for line in (0..first.len()).step_by(ALIGN / size_of::<f64>()) {
            bits = streams.iter().fold(bits, |bits, row| bits ^ row[line].to_bits());
        }
        std::hint::black_box(bits);
    }
}
