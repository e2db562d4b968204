//! Each operation of the loop form, on each native backend, against values computed here.

mod arithmetic;
mod control;
mod harness;
mod machines;
mod memory;
