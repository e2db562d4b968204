//! Random tapes, and the means to compare two ways of running one. The tests themselves are in `tests/suite`.
//!
//! This library depends on no backend, so any crate may use it in its own tests.

mod bundle;
mod model;
mod random;
mod shrink;
mod transcript;

pub use bundle::{bundle, keep_seed, unbundle};
pub use model::{Purpose, random_model, random_model_for};
pub use random::{Feature, random_tape};
pub use shrink::shrink;
pub use transcript::{Transcript, transcript};

use std::ops::Range;

/// The seeds of a property test: `ESMC_SEEDS`, as `START..END` or one number, or else the first `count`.
pub fn seeds(count: u64) -> Range<u64> {
    let Ok(text) = std::env::var("ESMC_SEEDS") else { return 0..count };
    let number = |digits: &str| digits.parse::<u64>().expect("ESMC_SEEDS is `START..END` or one number");
    text.split_once("..").map_or_else(|| number(&text)..number(&text) + 1, |(start, end)| number(start)..number(end))
}
