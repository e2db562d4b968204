//! Differentiates small tapes, runs them on the interpreter, and compares with differences and with known values.

mod constructs;
mod forms;
mod harness;
mod limits;
mod random;
mod saturation;
mod sums;
