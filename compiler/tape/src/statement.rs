//! The kinds of statement.

use crate::{Cadence, CompareOp, Expr, Extent, Fold, Input, Port, Range, Routine, Rule, Subs, Type, Value, View};
use smallvec::SmallVec;
use std::sync::Arc;

/// The extents of a box, first index fastest. A scalar has none. An extent may be 0.
pub type Shape = SmallVec<[Extent; 4]>;

/// The definition of one value.
#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    /// The rule that it came from.
    pub rule: Rule,
    /// Its box.
    pub shape: Shape,
    /// The type of its cells; never `Bool`.
    pub ty: Type,
    /// How its cells are computed.
    pub def: Def,
    /// The cause of each cell's first fault, over the same indices as `def`, until the fault pass takes it.
    pub fault: Option<Expr>,
    /// The earliest cadence that its operands allow.
    pub cadence: Cadence,
    /// Bounds that hold for every cell, as in [`Facts::range`](crate::Facts::range).
    pub range: Option<Range>,
    /// Bounds that hold for every cell that is not NaN.
    pub range_unless_nan: Option<Range>,
}

/// How the cells of a value are computed.
#[derive(Clone, Debug, PartialEq)]
pub enum Def {
    /// Part of a buffer that the host passes to a call. Views may overlap.
    Argument(Port, View),
    /// A parameter or a forcing, in binary64.
    Input(Input),
    /// A scalar integer: 1 if the input has values, else 0.
    Provided(Input),
    /// Literal floats of this type, first index fastest. The shape is fixed.
    Floats(Type, Arc<[f64]>),
    /// Literal integers, likewise.
    Ints(Arc<[i64]>),
    /// Each cell from one expression over its indices.
    Map(Expr),
    /// Like `Map`, in order along one axis, so that `body` may use [`Node::Prior`](crate::Node::Prior).
    /// A scan is a sweep.
    Sweep {
        /// The axis.
        axis: usize,
        /// Whether it runs from the last cell to the first.
        reverse: bool,
        /// The cell's value.
        body: Expr,
    },
    /// One expression without indices for each cell, first index fastest. The shape is fixed and not empty.
    Pack(Vec<Expr>),
    /// Every cell starts at the fold's identity, and each term goes to the cell that `subs` names, if there is one.
    /// The loops start at level 0; the value's own axes are not in scope.
    Scatter {
        /// The loops and the terms.
        fold: Fold,
        /// Where a term goes.
        subs: Subs,
    },
    /// A routine of the runtime, on binary64 values and with a binary64 result.
    Routine(Routine, Vec<Value>),
}

/// The order in which a sweep computes its cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SweepOrder {
    /// The axis that it runs along.
    pub axis: usize,
    /// Whether it runs from the last cell to the first.
    pub reverse: bool,
}

impl SweepOrder {
    /// The comparison that holds between an earlier position along the axis and a later one.
    pub fn earlier(self) -> CompareOp {
        if self.reverse { CompareOp::Gt } else { CompareOp::Lt }
    }
}

impl Statement {
    /// The expressions at the top of its definition, and then its fault.
    pub fn roots(&self) -> Vec<Expr> {
        let mut roots = self.def.roots();
        roots.extend(self.fault);
        roots
    }
}

impl Def {
    /// Its order, if it is a sweep.
    pub fn sweep_order(&self) -> Option<SweepOrder> {
        if let Def::Sweep { axis, reverse, .. } = *self { Some(SweepOrder { axis, reverse }) } else { None }
    }

    /// Whether its expressions are over the statement's own axes.
    pub fn binds_axes(&self) -> bool {
        matches!(self, Def::Map(_) | Def::Sweep { .. })
    }

    /// The expressions at its top.
    pub fn roots(&self) -> Vec<Expr> {
        match self {
            &Def::Map(body) | &Def::Sweep { body, .. } => vec![body],
            Def::Pack(cells) => cells.clone(),
            Def::Scatter { fold, subs } => fold.operands().chain(subs.iter().copied()).collect(),
            _ => Vec::new(),
        }
    }

    /// The same definition with each expression at its top replaced.
    pub fn map(&self, mut f: impl FnMut(Expr) -> Expr) -> Def {
        match *self {
            Def::Map(body) => Def::Map(f(body)),
            Def::Sweep { axis, reverse, body } => Def::Sweep { axis, reverse, body: f(body) },
            Def::Pack(ref cells) => Def::Pack(cells.iter().map(|&cell| f(cell)).collect()),
            Def::Scatter { ref fold, ref subs } => {
                Def::Scatter { fold: fold.map(&mut f), subs: subs.iter().map(|&sub| f(sub)).collect() }
            }
            _ => self.clone(),
        }
    }

    /// Whether the cells come from the host or from the tape itself, so that nothing computes them.
    pub fn is_given(&self) -> bool {
        matches!(self, Def::Argument(..) | Def::Input(_) | Def::Provided(_) | Def::Floats(..) | Def::Ints(_))
    }
}
