//! Files that are replaced whole, and scratch folders and child processes that a signal does not leave behind.
//!
//! This crate handles no signal itself. A program that does calls [`abandon`] before it exits.

mod leftovers;
mod replacement;

pub use leftovers::{Scratch, abandon, uninterrupted};
pub use replacement::{Contents, Replacement, identity, is_stream};
