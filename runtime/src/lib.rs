//! Runs a compiled model, inside a shared object or beside the JIT.
//!
//! An [`Instance`] is what a host holds. It checks each request, passes it to an [`Engine`], and puts a fault into
//! words.
//!
//! # Safety
//!
//! Compiled kernels trust every pointer, length and size that they get. Two promises admit them, and both are `unsafe`
//! to make: [`Code::new`], that some functions belong to a plan, and [`Tiers`], that the code of several sections
//! shares one layout. From there on nothing is trusted. The engine that calls kernels checks each request against the
//! interface that they were compiled for, whoever sends it.

pub mod c;
mod check;
mod checked;
pub mod circuit;
mod derivatives;
mod engine;
mod error;
mod events;
mod functions;
mod instance;
mod jacobian;
pub mod lanes;
mod memory;
mod names;
mod native;
pub mod routine;
pub mod stops;
#[cfg(test)]
mod tests;

pub use check::{MAX_THREADS, threads as check_threads};
pub use engine::{Buffer, BufferMut, Engine, Wanted};
pub use error::{Error, Fault};
pub use events::{Events, Fired, Moment};
pub use instance::Instance;
pub use jacobian::Pattern;
pub use memory::zeros;
pub use names::Names;
pub use native::{Code, OwnThreads, Tier, Tiers};
