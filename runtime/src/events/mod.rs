//! Evaluates and fires a model's events, for `esmc run` and for a host's own integrator alike.

mod firing;
mod resolved;

pub use firing::{Events, Fired, Moment};
