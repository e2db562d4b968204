//! Source files, places in them, and the diagnostics that point at those places.
//!
//! Every layer reports through [`Diagnostic`]. A [`Report`] joins diagnostics with the [`Sources`] they point into,
//! and prints them as rustc does.

mod decode;
mod diagnostic;
mod files;
mod report;

pub use decode::{DecodeError, decode};
pub use diagnostic::{Diagnostic, Label, Severity, closest};
pub use files::{FileId, Location, Sources, Span};
pub use report::Report;
