//! The two ways in which an attempt becomes calls.
//!
//! Both factor `J - I / (γ h)`, which is the negative of the method's matrix, and keep `-1 / pivot` on the diagonal.
//! Every step of factoring and of solving is then a sum of products, and no sign is ever turned:
//!
//! ```text
//! s = entry + Σ lower * upper       lower = s * diagonal       diagonal = -1 / s       upper = s
//! z = side + Σ lower * z            x = (z + Σ upper * x) * diagonal
//! ```

mod inline;
mod operations;
mod staged;
mod tables;
mod unrolled;

pub use inline::Inline;
pub use operations::{Evaluation, Layout, Sum, Vector};
pub use staged::Staged;
