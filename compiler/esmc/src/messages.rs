//! Findings as data, for a program that shows them in its own way or adds findings of its own.
//!
//! [`Error::report`](crate::Error::report) and [`Document::warnings`](crate::Document::warnings) give them.

pub use esmc_source::{Diagnostic, Report, Severity};

/// Text from a document, in a form that cannot steer a terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{FFFD}")
}
