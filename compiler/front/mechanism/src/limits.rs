//! How large a mechanism may be. Beyond a limit it is refused.

use esmc_source::{Diagnostic, Span};

/// Bytes in all files together, counting a file each time that it is included.
pub const MAX_BYTES: u64 = 128 << 20;

/// Files, counted likewise.
pub const MAX_FILES: usize = 1000;

/// Levels of includes, of brackets, of `IF` blocks, or of lists and maps.
pub const MAX_NESTING: usize = 64;

/// Procedures that call one another in a chain. The format allows a chain of 32 templates.
pub const MAX_CALL_DEPTH: usize = 16;

/// Levels of operators in one formula.
pub const MAX_DEPTH: usize = 256;

/// Operations in all formulas together, with local variables written out; or values in one YAML file, with aliases.
pub const MAX_SIZE: usize = 8_000_000;

/// Molecules of one species that a reaction consumes.
pub const MAX_ORDER: f64 = 16.0;

/// The finding for input that has more than `most` of `what`.
pub fn exceeded(most: impl std::fmt::Display, what: &str, span: Span) -> Diagnostic {
    Diagnostic::unsupported("limit_exceeded", format!("a mechanism may have at most {most} {what}")).at(span)
}
