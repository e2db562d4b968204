//! Lowers a flat [`Model`] to a [`Tape`].
//!
//! Lowering asks one question, recursively: what is *this cell* of *this expression*? The answer is a scalar tape
//! expression over the indices of the statement being built, so no work and no part of the tape follows the size of
//! the grid. Variables are lowered when they are first read, which orders them and finds their cycles.
//!
//! | module | job |
//! |---|---|
//! | `system` | what each equation defines; states, observed values, initial values and the calls |
//! | `expr` | shapes, scalar operators, subscripts, regions and temporaries |
//! | `faq` | reductions: their loops, joins, scans and derived sets |
//! | `recurrence` | arrays that read earlier cells of themselves, alone or in groups |
//! | `function` | the calendar, tables and geometry |

mod analysis;
mod context;
mod expr;
mod faq;
mod function;
pub mod limits;
mod place;
mod recurrence;
mod system;

use context::Lowerer;
use esmc_model::{Array, Model};
use esmc_source::Report;
use esmc_tape::Tape;

/// Runs the only call of a tape, which takes nothing and fills one buffer, or says why it cannot.
///
/// The members of a derived index set decide shapes, so they must be computed while the model is lowered.
pub type Evaluator = fn(&Tape, &mut [f64]) -> Result<(), String>;

/// The tape of a model, with the calls `initial` and `rhs`, or every reason why there is none.
///
/// Events and updates are not its business: [`esmc_model::events`] turns them into observed values beforehand.
pub fn lower(model: &Model, evaluate: Evaluator) -> Result<Tape, Report> {
    let mut lowerer = Lowerer::new(model, evaluate);
    let outcome = lowerer.system();
    lowerer.finish(outcome)
}

/// The numbers of an array in the order of the tape. A document nests them the other way round.
pub fn first_index_fastest(array: &Array) -> Vec<f64> {
    let source = |mut position: usize| {
        array.shape.iter().fold(0, |source, &len| {
            let subscript = position % len;
            position /= len;
            source * len + subscript
        })
    };
    (0..array.values.len()).map(|position| array.values[source(position)]).collect()
}
