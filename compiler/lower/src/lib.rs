//! Lowers a flat [`Model`] to a [`Tape`].
//!
//! Lowering asks one question, recursively: what is *this cell* of *this expression*? The answer is a scalar tape
//! expression over the indices of the statement being built, so no work and no part of the tape follows the size of
//! the grid. Variables are lowered when they are first read, which orders them and finds their cycles.
//!
//! Each of these modules uses only those above it:
//!
//! | module | job | changes |
//! |---|---|---|
//! | `analysis` | what the model settles by itself: roles, groups of recurrences, the order of loops | nothing |
//! | `shape` | the axes of expressions and variables, and how operands line up | a cache |
//! | `build` | expressions and statements, from operands that are already lowered | the tape |
//! | `demand` | the recursion from a cell to the variables that it reads, and on to their equations | all of these |
//! | `calls` | asks for all that a host sees, in the order that decides the layout of the tape | |
//!
//! A step that cannot go on returns a `Refusal`, which names no rule. It becomes a diagnostic as it leaves the rule
//! that was being lowered, so only `demand` touches the list of problems.

mod analysis;
mod axes;
mod build;
mod calls;
mod demand;
pub mod limits;
mod place;
mod problems;
mod refusal;
mod shape;

pub use build::members::Evaluator;

use analysis::System;
use demand::Lowerer;
use esmc_model::{ExprId, Model};
use esmc_source::Report;
use esmc_tape::Tape;

/// The tape of a model, with the calls `initial` and `rhs`, or every reason why there is none.
///
/// Events and updates are not its business: [`esmc_model::events`] turns them into observed values beforehand.
pub fn lower(model: &Model, evaluate: Evaluator) -> Result<Tape, Report> {
    // An obstacle leaves some shape unknown, so whatever else lowering said of the model would be a guess.
    let obstacles: Vec<_> = model.findings_of(&model.obstacles).collect();
    if !obstacles.is_empty() {
        return Err(problems::in_document_order(model, obstacles));
    }

    let system = System::analyse(model);
    let mut lowerer = Lowerer::new(&system, evaluate);
    let outcome = calls::lower_calls(&system, &mut lowerer);
    lowerer.finish(outcome)
}

/// The members that a `distinct` faq produces, in order, with NaN for a key of several parts. Only what they depend on
/// is lowered.
pub fn members(model: &Model, producer: ExprId, evaluate: Evaluator) -> Result<Vec<f64>, Report> {
    Lowerer::new(&System::analyse(model), evaluate).finish_with_members(producer)
}
