//! A model while it is flattened: the types that pass from step to step.

mod axes;
mod claims;
mod equations;
mod graph;
mod obstacles;
mod reads;
mod sets;
mod store;
mod system;
mod variables;

pub use axes::{Axis, KnownAxes};
pub use claims::{Claim, Claims, Merger, Relation};
pub use equations::{Draft, DraftId, Drafts};
pub use graph::{Expr, Graph, Marker};
pub use obstacles::Obstacles;
pub use reads::Search;
pub use sets::Sets;
pub use store::{Store, Target};
pub use system::{Initial, System};
pub use variables::{Declaration, Variables};
