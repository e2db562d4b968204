//! The verifier. A tape is valid if it keeps these rules.
//!
//! Expressions
//! 1. Operands have the types that the operation takes. An integer divisor is a positive literal, and a shift count a
//!    literal from 0 to 63.
//! 2. A read has one integer subscript for each axis.
//! 3. A fold's levels lie above all that are free in it, and its bounds use only the loops before them.
//! 4. Every index is bound, and its range holds every value that it takes.
//! 5. No guard is left inside a statement.
//!
//! Statements
//! 6. Extents are from 0 to [`MAX_EXTENT`](crate::MAX_EXTENT) and agree with their sizes. No cell is a condition.
//! 7. Data, packs, inputs and routines have as many cells as their shapes, and views stay inside their ports.
//! 8. `Prior` stands only in a sweep, has its type, moves along its axis only, and is in no fold that shadows an axis.
//! 9. A fault is an integer, on a statement that is computed from expressions.
//!
//! Calls
//! 10. The outputs of a call cover each of its result ports exactly once, with values of the port's type. A port of
//!     run-time length may have gaps, as the halos of a tile are.
//! 11. A call reads only its own argument ports, and an observed value only those of `rhs`.
//! 12. A status is a scalar integer, and fault sites ascend without overlapping.
//!
//! That a statement reads only earlier values holds by construction. Rules 7 and 10 are tried at a few values of the
//! sizes, and overlaps between outputs are sought only in ports of up to 2^16 elements.

mod calls;
mod expression;
mod statement;

use crate::Tape;
use std::fmt;

/// A broken rule, in words.
pub(crate) type Check = Result<(), String>;

/// Fails with a formatted message unless a condition holds.
macro_rules! require {
    ($holds:expr, $($message:tt)+) => {
        if $holds { Ok(()) } else { Err(format!($($message)+)) }?
    };
}
pub(crate) use require;

/// A tape that breaks a rule. That is a bug in the pass that made it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invalid {
    /// The pass that made the tape.
    pub pass: String,
    /// Where, and which rule.
    pub message: String,
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the tape is invalid after `{}`: {}", self.pass, self.message)
    }
}

impl std::error::Error for Invalid {}

impl Tape {
    /// Checks every rule, and blames `pass` for the first that is broken.
    pub fn verify(&self, pass: &str) -> Result<(), Invalid> {
        self.check().map_err(|message| Invalid { pass: pass.to_owned(), message })
    }

    pub(crate) fn check(&self) -> Check {
        self.check_interface()?;
        let mut indices = expression::FreeIndices::new(self);
        for value in self.values() {
            self.check_statement(value, &mut indices).map_err(|message| {
                let rule = self.rules.get(self[value].rule.index()).map_or("", |rule| &rule.name);
                format!("v{} of `{rule}`: {message}", value.index())
            })?;
        }
        self.check_calls()
    }
}
