//! Turns Fortran into formulas, by carrying it out with formulas for values.
//!
//! A global variable that is assigned becomes a variable of the mechanism, and one that is only read an input. A
//! function becomes a law. Both branches of an `IF` are carried out, and what they assign is joined by `ifelse`.

mod calls;
mod execute;
mod memory;
mod terms;
mod translator;
mod variables;

pub use translator::Translator;
