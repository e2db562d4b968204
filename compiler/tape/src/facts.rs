//! What is known about an expression. The builder works it out once, when the expression is made.

use crate::{Cadence, Range, Type};

/// What is known about an expression.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Facts {
    /// Its type.
    pub ty: Type,
    /// The levels of the indices that it depends on, one bit each.
    pub levels: u64,
    /// The latest cadence of anything that it reads.
    pub cadence: Cadence,
    /// Bounds on its value; an integer always has them. For a float they also say that it is not NaN, and an end
    /// at the limit of `i64` stands for no bound.
    pub range: Option<Range>,
    /// Bounds on its value wherever that is not NaN, such as those of a clamp.
    pub range_unless_nan: Option<Range>,
    /// Whether it is a float that integer arithmetic would compute exactly.
    pub whole: bool,
    /// Whether it reads a value or a sweep's own cells.
    pub reads: bool,
    /// Whether it reads a sweep's own cells.
    pub prior: bool,
}

/// Whether some bounds also say that the value is not NaN.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Nan {
    RuledOut,
    Allowed,
}

impl Facts {
    pub(crate) fn bounds(&self, nan: Nan) -> Option<Range> {
        if nan == Nan::Allowed { self.range_unless_nan } else { self.range }
    }
}
