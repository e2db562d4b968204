//! A stage: one loop nest, which becomes one function.

use esmc_tape::{Expr, Fold, Routine, Shape, Subs, SweepOrder, Tape, Value};

/// An axis of so many cells is worth its vectors.
const LONG_ENOUGH: i64 = 4;

/// One loop nest.
#[derive(Clone, Debug)]
pub struct Stage {
    /// The box of its loops.
    pub shape: Shape,
    /// The axis that must run in order, if one must.
    pub sweep: Option<SweepOrder>,
    pub work: Work,
}

/// What a stage does for each cell.
#[derive(Clone, Debug)]
pub enum Work {
    /// Stores, in order.
    Writes(Vec<Write>),
    /// Adds terms to a value that an earlier stage has filled with the identity. The box is a single cell.
    Scatter { value: Value, fold: Fold, subs: Subs },
    /// Runs a routine for a value, on others. The box is a single cell.
    Routine { value: Value, routine: Routine, arguments: Vec<Value> },
}

/// One store. Its subscripts are in range.
#[derive(Clone, Debug)]
pub struct Write {
    pub value: Value,
    pub subs: Subs,
    pub body: Expr,
}

impl Stage {
    /// The values that it writes.
    pub fn values(&self) -> Vec<Value> {
        let mut values: Vec<Value> = match &self.work {
            Work::Writes(writes) => writes.iter().map(|write| write.value).collect(),
            Work::Scatter { value, .. } | Work::Routine { value, .. } => vec![*value],
        };
        values.sort_unstable();
        values.dedup();
        values
    }

    /// The expressions that it computes.
    pub fn roots(&self) -> Vec<Expr> {
        match &self.work {
            Work::Writes(writes) => writes.iter().map(|write| write.body).collect(),
            Work::Scatter { fold, subs, .. } => fold.operands().chain(subs.iter().copied()).collect(),
            Work::Routine { .. } => Vec::new(),
        }
    }

    /// The values that it reads.
    pub fn operands(&self, tape: &Tape) -> Vec<Value> {
        if let Work::Routine { arguments, .. } = &self.work {
            arguments.clone()
        } else {
            tape.values_read(&self.roots())
        }
    }

    /// The axes whose cells are several and can be computed in any order.
    pub fn free_axes(&self) -> impl Iterator<Item = usize> {
        (0..self.shape.len())
            .filter(|&axis| self.shape[axis].max > 1 && self.sweep.is_none_or(|order| order.axis != axis))
    }

    /// The axis along which vectors lie: the first that is long enough, or else the longest.
    pub fn vector_axis(&self) -> Option<usize> {
        self.free_axes().min_by_key(|&axis| -self.shape[axis].max.min(LONG_ENOUGH))
    }
}
