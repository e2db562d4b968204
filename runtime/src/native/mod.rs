//! The engine that follows a [`Plan`](esmc_plan::Plan) through a table of compiled functions.

mod arena;
mod code;
mod engine;
mod float_mode;
mod kept;
mod machine;
mod meter;
mod observe;
mod pool;
mod team;
mod tiered;

pub use code::Code;
pub(crate) use engine::Native;
pub(crate) use float_mode::FloatMode;
pub use team::OwnThreads;
pub(crate) use team::{HostLoop, ParallelForFn};
pub(crate) use tiered::Tiered;
pub use tiered::{Tier, Tiers};
