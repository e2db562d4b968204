//! How large a document may be. Beyond a limit it is refused before anything is allocated for it.

/// Bytes in one file.
pub const MAX_FILE_BYTES: u64 = 256 << 20;

/// Levels of operators in an expression, after templates are expanded.
pub const MAX_DEPTH: usize = 200_000;
