//! Follows a document's mounts and imports, closes its metaparameters, and gives each component its templates.
//!
//! The result is an [`Assembly`]: a tree of components whose contents are still JSON.

mod arguments;
mod assembly;
mod declarations;
mod enums;
mod files;
mod import;
mod metaparameters;
mod mount;
mod pattern;
mod renaming;
mod rewrite;
mod rules;
mod sets;
mod sources;
mod templates;
mod unit_expression;

pub use assembly::{Assembly, Instance, InstanceId, Part, SharedSet, SharedSource};
pub use enums::enum_value;
pub use files::Files;
pub use mount::assemble;
pub use rewrite::{HasShape, Rewriter};
pub use rules::unknown_template;
pub use sets::SetDefinition;
pub use sources::describe_data_sources;
pub use templates::Reference;
