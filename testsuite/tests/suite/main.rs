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
mod layering;
mod models;
mod passes;
mod random_tapes;
mod reroll;
mod stencils;
mod switches;
mod text;
mod tiers;
mod tiles;
mod verifier;

use esmc_driver::{Adapted, Document, ErrorKind, Log, Lowered, Request, Sizing};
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
    let lowered = Document::parse(document, &Default::default()).and_then(|document| Lowered::document(&document));
    lowered.unwrap_or_else(|error| panic!("{error}\n{document}")).tape
}

/// A tape with sizes to choose at run time, or the message that refuses it.
fn resized(tape: &Tape, sizing: Sizing) -> Result<Adapted, String> {
    let adapted = esmc_driver::passes::adapt(tape, &Request { sizing, ..Request::default() }, &mut Log::default());
    adapted.map_err(|error| {
        assert_ne!(error.kind(), ErrorKind::Bug, "{error}");
        error.report().diagnostics[0].message().to_owned()
    })
}

/// A frontend's tape as every backend gets it.
fn prepared(tape: &Tape, request: &Request) -> Tape {
    let log = &mut Log::default();
    let adapted = esmc_driver::passes::adapt(tape, request, log);
    let completed = adapted.and_then(|adapted| esmc_driver::passes::complete(adapted.tape, request, log));
    completed.unwrap_or_else(|error| panic!("{error}"))
}
