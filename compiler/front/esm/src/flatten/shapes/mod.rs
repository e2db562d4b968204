//! Settles the shapes that declarations leave open, once the equations are whole.

mod cellwise;
mod lift;
mod loose;
mod padding;

pub use lift::lift;
pub use loose::settle_loose_axes;
pub use padding::pad_short_tendencies;
