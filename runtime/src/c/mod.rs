//! The C functions, all named `esmc_*`, that a library's generated `NAME_*` entry points call.
//!
//! They are private to the library. Each checks its pointers, returns a [`Status`], and lets no panic out. Rust code
//! can name none of them.

mod adjoint;
mod call;
mod catalogue;
mod circuit;
mod cpu;
mod derivatives;
mod events;
mod handle;
mod integrator;
mod library;
mod raw;
mod settings;
mod status;
mod variables;

pub use catalogue::Role;

pub use status::Status;
