//! The standard library, which a document imports as `esm:std/NAME`.

/// The name and the text of each file.
pub const FILES: &[(&str, &str)] = &[];
