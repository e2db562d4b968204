//! Files that are replaced whole, and scratch folders and child processes that a signal does not leave behind.
//!
//! This crate handles no signal itself. A program that does calls [`abandon`] before it exits.

mod aside;
mod folder;
mod leftovers;
mod paths;
mod replacement;
mod scratch;

pub use folder::FolderReplacement;
pub use leftovers::{abandon, uninterrupted};
pub use paths::{identity, is_stream};
pub use replacement::{Contents, Replacement};
pub use scratch::Scratch;
