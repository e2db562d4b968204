//! Why a file is not a list of records.

use esmc_source::DecodeError;
use std::fmt;

/// Why a file is not a list of records.
#[derive(Debug)]
pub enum CsvError {
    /// It is not text.
    Encoding(DecodeError),
    /// One of its lines is no record.
    Line {
        /// The line at fault, counted from 1.
        number: usize,
        /// What is wrong with it.
        cause: String,
    },
}

impl fmt::Display for CsvError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            CsvError::Encoding(error) => error.fmt(f),
            CsvError::Line { number, cause } => write!(f, "line {number}: {cause}"),
        }
    }
}

impl std::error::Error for CsvError {}
