//! Compares every way of running a tape: backends, widths, threads, derivatives, tiles, cells and the lane integrator.
//!
//! A comparison panics at a difference. Otherwise it gives how many finite numbers it compared, or why it does not
//! apply. A [`Trial`] draws cases for one, counts them, and shrinks one that differs. `scripts/compare` runs many.

pub mod backends;
pub mod cells;
pub mod derivatives;
mod lanes;
pub mod tiles;
mod trial;

pub use trial::{Check, Difference, Source, Tally, Trial};

use esmc_driver::{Adapted, Document, ErrorKind, Log, Lowered, Request, Sizing};
use esmc_tape::{Tape, passes::faults};
use esmc_testsuite::{Transcript, transcript};

/// How many finite numbers were the same, or why there was nothing to compare.
pub type Compared = Result<usize, String>;

/// What the interpreter answers.
pub fn interpreted(tape: &Tape, seed: u64) -> Transcript {
    transcript(&mut esmc_interp::instance(faults(tape)).unwrap(), seed)
}

/// The tape of a document.
pub fn lowered(document: &str) -> Tape {
    let lowered = Document::parse(document, &Default::default()).and_then(|document| Lowered::document(&document));
    lowered.unwrap_or_else(|error| panic!("{error}\n{document}")).tape
}

/// A tape with sizes to choose at run time, or the message that refuses it.
pub fn resized(tape: &Tape, sizing: Sizing) -> Result<Adapted, String> {
    esmc_driver::passes::adapt(tape, &Request { sizing, ..Request::default() }, &mut Log::default()).map_err(refusal)
}

/// A frontend's tape as every backend gets it.
pub fn prepared(tape: &Tape, request: &Request) -> Tape {
    let log = &mut Log::default();
    let adapted = esmc_driver::passes::adapt(tape, request, log);
    let completed = adapted.and_then(|adapted| esmc_driver::passes::complete(adapted.tape, request, log));
    completed.unwrap_or_else(|error| panic!("{error}"))
}

fn count_finite(numbers: &[f64]) -> usize {
    numbers.iter().filter(|x| x.is_finite()).count()
}

/// The bits of some numbers, with all NaNs as one.
fn bits(values: &[f64]) -> Vec<Option<u64>> {
    values.iter().map(|x| (!x.is_nan()).then(|| x.to_bits())).collect()
}

/// The message of a refusal, which must not be a bug.
fn refusal(error: esmc_driver::Error) -> String {
    assert_ne!(error.kind(), ErrorKind::Bug, "{error}");
    error.report().diagnostics[0].message().to_owned()
}
