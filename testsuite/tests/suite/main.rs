//! Tests of the whole compiler. `ESMC_SEEDS=START..END` widens the seeded ones.

#[cfg(target_arch = "x86_64")]
mod aarch64;
mod backends;
mod builder;
mod cells;
mod derivatives;
mod extremes;
mod files;
mod interpreter;
mod models;
mod passes;
mod random_tapes;
mod reroll;
mod stencils;
mod switches;
mod text;
mod tiles;
mod verifier;

use esmc_tape::{Tape, passes::faults};
use esmc_testsuite::{Transcript, transcript};

/// A tape from its declarations.
fn parse(body: &str) -> Tape {
    format!("tape 2 test\n{body}").parse().unwrap_or_else(|error| panic!("{error}"))
}

/// What the interpreter answers.
fn interpreted(tape: &Tape, seed: u64) -> Transcript {
    transcript(&mut esmc_interp::instance(faults(tape)).unwrap(), seed)
}

/// The tape of a document.
fn lowered(document: &str) -> Tape {
    let model = esmc::Model::parse(document, &Default::default());
    model.unwrap_or_else(|error| panic!("{error}\n{document}")).tape().clone()
}
