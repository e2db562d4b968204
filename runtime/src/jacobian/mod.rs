//! Assembling a Jacobian in compressed rows from the terms that the model computes.
//!
//! [`esmc_plan::derivative`] describes the terms. The tables are read once; each call then takes the cheapest way
//! that they allow: none at all, one gather, or an elimination.

mod assemble;
mod border;
mod cache;
mod eliminate;
mod lists;
mod order;
mod pattern;
mod system;

pub(crate) use cache::Cache;
pub use pattern::Pattern;
