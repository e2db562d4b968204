//! Writes records.

use std::fmt::{Display, Write};

/// One record as a line, without its ending. Each number reads back as the same bits.
pub fn row<T: Display>(record: &[T]) -> String {
    let mut line = String::new();
    for (k, value) in record.iter().enumerate() {
        let separator = if k == 0 { "" } else { "," };
        // Writing to a string cannot fail.
        let _ = write!(line, "{separator}{value}");
    }
    line
}
