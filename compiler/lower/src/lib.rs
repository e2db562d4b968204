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
use esmc_esm::Model;
use esmc_esm::model::Array;
use esmc_source::Report;
use esmc_tape::Tape;

/// The input that holds the time at which a run starts. It exists only if an initial condition reads the time.
pub const START_TIME: &str = "ic(t)";

/// The input through which a host gives a state's initial value to the initial conditions that read it.
///
/// It exists only if there are any. A cell that is NaN, as all are at first, is not given.
pub fn start_input(state: &str) -> String {
    format!("ic({state})")
}

/// The tape of a model, with the calls `initial` and `rhs`, or every reason why there is none.
///
/// Events and updates are not its business: `esmc-events` turns them into observed values beforehand.
pub fn lower(model: &Model) -> Result<Tape, Report> {
    let mut lowerer = Lowerer::new(model);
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
