//! From JSON to an expression of the graph.
//!
//! An expression is read as a term, `rewriting` applies the templates in scope, and a `resolution` gives each name and
//! operator its meaning. The other steps do all three through a [`Reader`].

mod arrays;
mod faq;
mod fields;
mod indices;
mod meaning;
mod operators;
mod producers;
mod reader;
mod resolution;
mod rewriting;
mod roles;
mod scope;

pub use producers::Producers;
pub use reader::{Reader, Resolver, Sides};
pub use roles::Roles;
pub use scope::{Place, Scope};
