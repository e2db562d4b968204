//! Tests of the whole compiler. `ESMC_SEEDS=START..END` widens the seeded ones.

#[cfg(target_arch = "x86_64")]
mod aarch64;
mod builder;
mod cells;
mod extremes;
mod files;
mod interpreter;
mod layering;
mod models;
mod passes;
mod random;
mod reroll;
mod stencils;
mod switches;
mod text;
mod tiers;
mod tiles;
mod verifier;

use esmc_compare::{backends, interpreted, lowered, prepared, resized};
use esmc_tape::Tape;

/// A tape from its declarations.
fn parse(body: &str) -> Tape {
    let text = format!("tape 2 test\n{body}");
    esmc_testsuite::keep_seed("tape", text.as_bytes());
    text.parse().unwrap_or_else(|error| panic!("{error}"))
}
