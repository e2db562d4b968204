//! The standard library, which a document imports as `esm:std/NAME`.
//!
//! Its files declare format 1.3.0, and so may use the functions that 2.0 removed. A 2.x document thereby reaches the
//! same operations as a 1.x one, at the same cost.

/// The name and the text of each file.
pub const FILES: &[(&str, &str)] = &[
    ("calendar.esm", include_str!("../std/calendar.esm")),
    ("geometry.esm", include_str!("../std/geometry.esm")),
    ("interp.esm", include_str!("../std/interp.esm")),
    ("relational.esm", include_str!("../std/relational.esm")),
    ("solar.esm", include_str!("../std/solar.esm")),
    ("vector_calculus.esm", include_str!("../std/vector_calculus.esm")),
];
