//! The cells and temporaries that have been lowered. Nodes are shared, so without these the work could be exponential.

use crate::axes::Axis;
use crate::build::writer::Temporary;
use crate::place::{Binding, Moment};
use esmc_model::{ExprId, VarId};
use esmc_tape::{Expr, Type};
use rustc_hash::FxHashMap;

/// What is wanted of an expression.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Quantity {
    Value,
    /// Its total derivative in time.
    Rate,
}

/// All that a cell of an expression depends on.
#[derive(PartialEq, Eq, Hash)]
pub struct CellKey {
    pub expr: ExprId,
    pub quantity: Quantity,
    pub ty: Type,
    pub moment: Moment,
    /// The recurrence whose body is being lowered.
    pub swept: Option<VarId>,
    /// The indices that the expression uses.
    pub scope: Vec<Binding>,
    /// The axes of the result and the position along each, unless the expression is a scalar.
    pub axes: Vec<Axis>,
    pub cell: Vec<Expr>,
}

/// All that the whole of an expression depends on, if it uses no index from outside.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TemporaryKey {
    pub expr: ExprId,
    /// The number of subscripts with which it is read, which decides how its operands pair off.
    pub rank: usize,
    pub ty: Type,
    pub moment: Moment,
}

#[derive(Default)]
pub struct KnownCells {
    cells: FxHashMap<CellKey, Expr>,
    temporaries: FxHashMap<TemporaryKey, Temporary>,
}

impl KnownCells {
    pub fn cell(&self, key: &CellKey) -> Option<Expr> {
        self.cells.get(key).copied()
    }

    pub fn add_cell(&mut self, key: CellKey, cell: Expr) {
        self.cells.insert(key, cell);
    }

    pub fn temporary(&self, key: TemporaryKey) -> Option<Temporary> {
        self.temporaries.get(&key).copied()
    }

    pub fn add_temporary(&mut self, key: TemporaryKey, temporary: Temporary) {
        self.temporaries.insert(key, temporary);
    }
}
