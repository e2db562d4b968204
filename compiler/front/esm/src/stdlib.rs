//! The standard library, which a document imports as `esm:std/NAME`.
//!
//! Its files declare format 1.3.0, and so may use the functions that 2.0 removed. A 2.x document thereby reaches the
//! same operations as a 1.x one, at the same cost.

pub struct File {
    pub name: &'static str,
    pub text: &'static str,
}

impl File {
    /// The `ref` that names it.
    pub fn reference(&self) -> String {
        format!("esm:std/{}", self.name)
    }
}

pub const FILES: &[File] = &[
    File { name: "calendar.esm", text: include_str!("../std/calendar.esm") },
    File { name: "geometry.esm", text: include_str!("../std/geometry.esm") },
    File { name: "interp.esm", text: include_str!("../std/interp.esm") },
    File { name: "relational.esm", text: include_str!("../std/relational.esm") },
    File { name: "solar.esm", text: include_str!("../std/solar.esm") },
    File { name: "vector_calculus.esm", text: include_str!("../std/vector_calculus.esm") },
];
