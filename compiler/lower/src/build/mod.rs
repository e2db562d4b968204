//! Expressions and statements, from operands that are already lowered. Nothing here asks for a cell.
//!
//! A function takes the [`Tape`](esmc_tape::Tape) alone if it makes only expressions, and the
//! [`Writer`](writer::Writer) if it makes statements or names a cause of faults.
//!
//! | module | job |
//! |---|---|
//! | `writer` | statements under the present rule, and those that are shared |
//! | `faults`, `positions` | the causes beside values, and arithmetic on positions |
//! | `interface` | inputs, states, the time and the calls |
//! | `operators`, `rates` | the scalar operators, and their derivatives in time |
//! | `parts` | one array from the parts that its equations give |
//! | `loops`, `rows`, `scan`, `keys` | reductions: their loops, the results of joins, running totals and ranks |
//! | `destinations` | the cells that a filter lets each term go to |
//! | `members` | the members of a derived set |
//! | `interleave` | one sweep of a group of recurrences |
//! | `calendar`, `table`, `polygon`, `envelope` | the functions of the format |

pub mod calendar;
pub mod destinations;
pub mod envelope;
pub mod faults;
pub mod interface;
pub mod interleave;
pub mod keys;
pub mod loops;
pub mod members;
pub mod operators;
pub mod parts;
pub mod polygon;
pub mod positions;
pub mod rates;
pub mod rows;
pub mod scan;
pub mod table;
pub mod writer;
