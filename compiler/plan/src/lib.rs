//! What the compiler tells the runtime: a model's [`Interface`], and the [`Plan`] that runs its kernels.
//!
//! This crate is plain data, shared by both sides. It knows nothing of expressions or of any backend.

mod call;
pub mod circuit;
pub mod derivative;
mod event;
mod functions;
mod interface;
mod kernel;
pub mod lanes;
mod plan;
mod poly;
mod routine;
mod section;
mod shape;
pub mod switches;
mod wire;

pub use call::Call;
pub use event::{Assignment, Event, Schedule, Trigger};
pub use interface::*;
pub use kernel::*;
pub use plan::*;
pub use poly::Poly;
pub use routine::{Routine, Surface};
pub use section::SectionId;
pub use shape::*;
pub use wire::Wire;

/// Declares the index type of one table, so that indices of two tables cannot be confused.
#[macro_export]
macro_rules! entity {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl $name {
            /// The entity at this position of its table.
            pub fn new(index: usize) -> Self {
                Self(u32::try_from(index).expect("a table has fewer than 2^32 rows"))
            }

            /// The position in its table.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}
