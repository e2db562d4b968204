//! The nodes of an expression. Names are resolved and arities are checked; shapes are not.

use crate::ids::{ExprId, SetId, Symbol, TableId, VarId};
use crate::numbers::{Literal, Real};
use crate::operator::{Function, Op};

/// One operation. Subscripts and bounds count from 1, as in the format.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// A literal, a scalar `const`, an enum's value, a metaparameter, or `true` and `false` as 1 and 0.
    Number(Real),
    /// A `const` of rank 1 or more.
    Const(Literal),
    /// The independent variable.
    Time,
    /// A whole variable.
    Var(VarId),
    /// A loop index. The innermost enclosing [`Faq`] that lists it binds it; in the subscripts of a left side, the
    /// `faq` on the right may.
    Loop(Symbol),
    /// A name that stands for a position along an axis, with the index set of that name if there is one.
    Coordinate(Symbol, Option<SetId>),
    /// A scalar operator over scalars or arrays, whether written bare or as `broadcast`.
    Apply(Op, Vec<ExprId>),
    /// The time derivative, on either side of an equation.
    Derivative(ExprId),
    /// The value just before an event.
    Pre(ExprId),
    /// An array and its subscripts.
    Index(ExprId, Vec<ExprId>),
    /// `faq`, `argmin` or `argmax`.
    Faq(Box<Faq>),
    /// An array assembled from regions; a later one overwrites an earlier one.
    MakeArray(Vec<Region>),
    /// An array and its new extents.
    Reshape(ExprId, Vec<Extent>),
    /// An array and the new order of its axes, from 0; `None` reverses them.
    Transpose(ExprId, Option<Vec<usize>>),
    /// Arrays joined along an axis, which counts from 0.
    Concat(Vec<ExprId>, usize),
    /// A function of the closed registry.
    Call(Function, Vec<ExprId>),
    /// A function table, its inputs in the order of its axes, and which output to take, from 0.
    Lookup(TableId, Vec<ExprId>, usize),
    /// A key made of its operands.
    Skolem(Vec<ExprId>),
    /// The place of each key among the sorted distinct keys.
    Rank(Vec<ExprId>),
    /// The ring in which two polygons overlap.
    IntersectPolygon(Manifold, [ExprId; 2]),
    /// The area in which two polygons overlap.
    IntersectionArea(Manifold, [ExprId; 2]),
    /// An operator that no rewrite rule removed, such as `grad`. It loads, since a test may bring the rule, and
    /// must be refused as `unlowered_operator` if it is to be compiled.
    Unlowered(Symbol, Vec<ExprId>),
}

/// A map over some indices and a reduction over the others.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Faq {
    /// The axes of the result. `None` is an axis of extent 1.
    pub output: Vec<Option<Symbol>>,
    /// Every index that the node binds, those of `output` included, sorted by name.
    pub ranges: Vec<(Symbol, Range)>,
    /// How the terms combine, from `semiring` or else `reduce`.
    pub reduce: Reduce,
    /// The term.
    pub body: ExprId,
    /// Which terms count.
    pub filter: Option<ExprId>,
    /// Further conditions, all of which must hold.
    pub joins: Vec<Join>,
    /// Whether the node produces the set of distinct keys and not an array.
    pub distinct: bool,
    /// The key of each member that it produces.
    pub key: Option<ExprId>,
}

impl Faq {
    /// A plain sum over those of `ranges` that are not in `output`.
    pub fn over(ranges: Vec<(Symbol, Range)>, output: Vec<Option<Symbol>>, body: ExprId) -> Faq {
        Faq { output, ranges, reduce: Reduce::Sum, body, filter: None, joins: Vec::new(), distinct: false, key: None }
    }

    /// Whether `index` is one of those that the node binds.
    pub fn binds(&self, index: Symbol) -> bool {
        self.ranges.iter().any(|&(bound, _)| bound == index)
    }

    /// Whether every term counts: nothing filters, joins or merges them.
    pub fn takes_every_term(&self) -> bool {
        self.filter.is_none() && self.joins.is_empty() && !self.distinct
    }
}

/// How the terms of a [`Faq`] combine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduce {
    /// `+`, or `sum_product`.
    Sum,
    /// `*`.
    Product,
    /// `max`, `max_product` or `max_sum`.
    Max,
    /// `min`, or `min_sum`.
    Min,
    /// `bool_and_or`.
    Any,
    /// `argmin`: the value of this index at the least term.
    ArgMin(Symbol),
    /// `argmax`: the value of this index at the greatest term.
    ArgMax(Symbol),
}

/// The values that a loop index takes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Range {
    /// Integers with a step that is not 0.
    Dense {
        /// The first.
        start: i64,
        /// The step.
        step: i64,
        /// The bound, which is included.
        stop: i64,
    },
    /// An index set, and for a ragged one the indices of its parents.
    Set(SetId, Vec<Symbol>),
    /// Not declared: it follows from the arrays that the index subscripts.
    Inferred,
}

/// A condition on the indices of a [`Faq`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Join {
    /// Equality of keys.
    On {
        /// The left and right keys, which must agree in every pair.
        pairs: Vec<[JoinKey; 2]>,
        /// The indices at which the left and the right keys are read, where the document names them.
        symbols: Option<[Symbol; 2]>,
    },
    /// Overlap of envelopes.
    Overlap {
        /// The `src_env` factors.
        source: Vec<VarId>,
        /// The `tgt_env` factors.
        target: Vec<VarId>,
        /// The slack.
        eps: Real,
    },
}

/// One side of a pair of a [`Join`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum JoinKey {
    /// A loop index of the node.
    Loop(Symbol),
    /// An index set that one of the node's indices ranges over.
    Set(SetId),
    /// A column of data.
    Column(VarId),
}

/// One box of a `makearray`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Region {
    /// The first and last subscript along each axis. The last is at least the first less one.
    pub bounds: Vec<[i64; 2]>,
    /// What fills the box.
    pub value: ExprId,
}

/// One extent of a `reshape`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extent {
    /// A number of cells.
    Fixed(usize),
    /// The size of an index set.
    Set(SetId),
}

/// The surface on which polygons lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Manifold {
    /// A plane.
    Planar,
    /// The unit sphere, with great-circle edges.
    Spherical,
    /// An ellipsoid, with geodesic edges.
    Geodesic,
}
