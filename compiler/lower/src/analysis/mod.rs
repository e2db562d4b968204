//! What a model settles by itself, before any tape is built. Later steps only read it.
//!
//! | module | job |
//! |---|---|
//! | `patterns` | small forms of expression, such as `i + 1` |
//! | `traits` | the loop indices and the precision of each node |
//! | `equations`, `classify` | what each equation gives, and so what each variable is |
//! | `groups` | the recurrences that read one another |
//! | `keys` | how many numbers make each key |
//! | `system` | all of these together |
//! | `sets` | which index sets have a fixed size, and which nodes produce the others |
//! | `loops`, `conditions` | the loops of a `faq`, and the conditions that can shorten them |
//! | `recurrence` | how an array reads itself |

mod classify;
pub mod conditions;
pub mod equations;
pub mod groups;
pub mod keys;
pub mod loops;
pub mod patterns;
pub mod recurrence;
pub mod sets;
mod system;
mod traits;

pub use system::System;
