//! Reads what each component says by itself: its equations, reactions, events and updates.

mod components;
pub mod equations;
pub mod events;
mod generic;
mod ingest;
mod reactions;
mod updates;

pub use components::{Contents, components};
pub use generic::{Form, Generic};
pub use ingest::complete_sources;
pub use updates::updates;
