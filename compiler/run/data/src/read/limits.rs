//! How large data may be. Each limit is tested against what a file declares, before any of that is read.

use super::reader::Read;

/// Cells that are read from one variable at once, or that one chunk of a store holds.
pub const MOST_CELLS: usize = i32::MAX as usize;

/// Bytes of a file or a member of an archive that is read whole, or of a variable of text.
pub const MOST_BYTES: usize = 4 << 30;

/// Rows of a table, or entries of a variable of text.
pub const MOST_ROWS: usize = 1 << 28;

/// Dates in one file.
pub const MOST_DATES: usize = 100_000_000;

/// Refuses more than `most` of `what`.
pub fn check(count: usize, most: usize, what: &str) -> Read<()> {
    if count > most { Err(format!("it has {count} {what}, and the limit is {most}").into()) } else { Ok(()) }
}
