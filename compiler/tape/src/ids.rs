//! The indices into a tape's tables.

use esmc_plan::entity;

entity! {
    /// A scalar expression. Its operands have lower indices.
    Expr
}

entity! {
    /// The array that one statement defines.
    Value
}

entity! {
    /// A piece of the source, such as an equation, from which statements came.
    Rule
}

entity! {
    /// A reason for a fault.
    Cause
}

impl Cause {
    /// The integer that stands for it in an expression.
    pub(crate) fn code(self) -> i64 {
        self.index() as i64
    }
}
