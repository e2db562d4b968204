//! The axes of expressions and variables, and how an operand lines up with a result.
//!
//! | module | job |
//! |---|---|
//! | `align` | lines up the axes of operands, by name or by position |
//! | `cover` | whether some boxes cover an array |
//! | `infer` | finds shapes, and the values of loop indices |
//! | `lift` | makes arrays of the states whose right sides are arrays |
//! | `checks` | refuses the shapes and ranges that cannot be compiled |
//! | `joins` | finds the indices at which the keys of a join are read |

pub mod align;
pub mod checks;
pub mod cover;
mod infer;
pub mod joins;
mod lift;

pub use infer::{KnownShapes, Measure, Shapes};
pub use lift::lift_states;
