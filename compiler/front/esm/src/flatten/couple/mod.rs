//! Applies the root document's couplings: every `operator_compose`, then every `couple`, then every `variable_map`.
//! Only among compositions does the order of the list count.

mod apply;
mod composition;
mod connector;
mod edge;
mod library;
mod lifting;
mod list;
mod map;
mod mounted;
mod sum;

pub use apply::apply;
pub use lifting::check_scalars;
pub use list::edges;
