//! Integrates `du/dt = f(t, u)`, one step at a time.
//!
//! The caller drives an [`Integrator`]: it asks for a step, may look into it, and then keeps it or asks for a shorter
//! one. That is what lets it end steps at switches. Three things set these methods apart from a general library's:
//!
//! - The error of a step is that of its worst element, measured against the size that this element has reached.
//! - Newton's method must show by its residuals that it has converged, so a bad Jacobian costs time and nothing else.
//! - No step is asked to be more accurate than the rounding of the time and the state allows.
//!
//! This crate depends on no other part of esmc.

mod bdf;
mod curve;
mod domain;
mod gmres;
mod growth;
mod integrator;
mod jumps;
mod krylov;
mod landing;
mod linear;
mod lu;
mod newton;
mod noise;
mod outcome;
mod past;
mod progress;
mod rates;
mod rosenbrock;
mod runge_kutta;
mod setup;
mod sparsity;
mod stepper;
mod stiffness;
mod system;
mod tableau;
mod team;
mod tolerance;
mod trial;
mod vectors;

pub use curve::Curve;
pub use integrator::{Integrator, Miss};
pub use noise::Rounding;
pub use outcome::{Failure, Work};
pub use past::{Past, PastStep};
pub use setup::{Bounds, Method, Setup};
pub use system::{Attempted, Blocks, Compiled, Fill, Linearisation, Matrix, Pattern, System};
pub use team::{Team, Threads};
pub use tolerance::{Absolute, Field, Tolerances};
