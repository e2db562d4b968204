//! The nodes of an expression. Names are resolved and arities are checked; shapes are not.

use super::{ExprId, SetId, Symbol, TableId, VarId};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// A number that compares by its bits, so that nodes can be hashed.
#[derive(Clone, Copy, Debug)]
pub struct Real(pub f64);

impl PartialEq for Real {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_bits() == other.0.to_bits()
    }
}

impl Eq for Real {}

impl Hash for Real {
    fn hash<H: Hasher>(&self, state: &mut H) {
        // Round numbers differ only in their high bits, which a multiplicative hash would lose.
        state.write_u64(self.0.to_bits().swap_bytes());
    }
}

/// Numbers as a document nests them: the last index is fastest. A single number has an empty shape.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    /// The extent of each level of nesting, outermost first.
    pub shape: Vec<usize>,
    /// The numbers in reading order. None is NaN.
    pub values: Vec<f64>,
}

impl Array {
    /// A single number.
    pub fn scalar(value: f64) -> Self {
        Self { shape: Vec::new(), values: vec![value] }
    }
}

impl Hash for Array {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.shape.hash(state);
        self.values.iter().for_each(|&value| Real(value).hash(state));
    }
}

/// A shared [`Array`] that compares by its bits.
#[derive(Clone, Debug)]
pub struct Literal(pub Arc<Array>);

impl PartialEq for Literal {
    fn eq(&self, other: &Self) -> bool {
        let (a, b) = (&self.0, &other.0);
        a.shape == b.shape && a.values.iter().zip(&b.values).all(|(&x, &y)| Real(x) == Real(y))
    }
}

impl Eq for Literal {}

impl Hash for Literal {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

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

impl Node {
    /// Calls `visit` on each operand. The columns of a join are variables, not operands.
    pub fn for_each_operand(&self, mut visit: impl FnMut(ExprId)) {
        match self {
            Node::Number(_) | Node::Const(_) | Node::Time | Node::Var(_) | Node::Loop(_) | Node::Coordinate(..) => {}
            Node::Derivative(a) | Node::Pre(a) | Node::Reshape(a, _) | Node::Transpose(a, _) => visit(*a),
            Node::Index(array, subscripts) => std::iter::once(array).chain(subscripts).copied().for_each(visit),
            Node::Faq(faq) => [Some(faq.body), faq.filter, faq.key].into_iter().flatten().for_each(visit),
            Node::MakeArray(regions) => regions.iter().map(|region| region.value).for_each(visit),
            Node::IntersectPolygon(_, pair) | Node::IntersectionArea(_, pair) => pair.iter().copied().for_each(visit),
            Node::Apply(_, list)
            | Node::Concat(list, _)
            | Node::Call(_, list)
            | Node::Lookup(_, list, _)
            | Node::Skolem(list)
            | Node::Rank(list)
            | Node::Unlowered(_, list) => list.iter().copied().for_each(visit),
        }
    }
}

macro_rules! spelled {
    ($(#[$doc:meta])* $kind:ident { $($variant:ident $name:literal $least:literal $most:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $kind {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl $kind {
            /// Every one.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The spelling in a document.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// How many operands it takes.
            pub fn arity(self) -> std::ops::RangeInclusive<usize> {
                match self { $(Self::$variant => $least..=$most,)* }
            }
        }
    };
}

const ANY: usize = usize::MAX;

spelled! {
    /// A scalar operator. Those with many operands fold from the left. A `-` with one operand is [`Op::Neg`].
    Op {
        Add "+" 1 ANY, Sub "-" 2 2, Mul "*" 1 ANY, Div "/" 2 2, Pow "^" 2 2, Neg "neg" 1 1,
        Min "min" 2 ANY, Max "max" 2 ANY, Abs "abs" 1 1, Sign "sign" 1 1, Floor "floor" 1 1, Ceil "ceil" 1 1,
        Exp "exp" 1 1, Log "log" 1 1, Log10 "log10" 1 1, Sqrt "sqrt" 1 1,
        Sin "sin" 1 1, Cos "cos" 1 1, Tan "tan" 1 1, Asin "asin" 1 1, Acos "acos" 1 1, Atan "atan" 1 1,
        Atan2 "atan2" 2 2, Sinh "sinh" 1 1, Cosh "cosh" 1 1, Tanh "tanh" 1 1,
        Asinh "asinh" 1 1, Acosh "acosh" 1 1, Atanh "atanh" 1 1,
        Lt "<" 2 2, Le "<=" 2 2, Gt ">" 2 2, Ge ">=" 2 2, Eq "==" 2 2, Ne "!=" 2 2,
        And "and" 1 ANY, Or "or" 1 ANY, Not "not" 1 1, IfElse "ifelse" 3 3,
    }
}

spelled! {
    /// A function of the closed registry. Its operands are in the format's order.
    Function {
        Year "datetime.year" 1 1, Month "datetime.month" 1 1, Day "datetime.day" 1 1,
        Hour "datetime.hour" 1 1, Minute "datetime.minute" 1 1, Second "datetime.second" 1 1,
        DayOfYear "datetime.day_of_year" 1 1, JulianDay "datetime.julian_day" 1 1,
        IsLeapYear "datetime.is_leap_year" 1 1,
        SearchSorted "interp.searchsorted" 2 2, Linear "interp.linear" 3 3, Bilinear "interp.bilinear" 5 5,
    }
}

impl Function {
    /// The positions of the operands that are numbers to evaluate at. The others are tables and axes.
    pub fn queries(self) -> std::ops::Range<usize> {
        match self {
            Function::Linear => 2..3,
            Function::Bilinear => 3..5,
            _ => 0..1,
        }
    }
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

impl Faq {
    /// A plain sum over those of `ranges` that are not in `output`.
    pub fn over(ranges: Vec<(Symbol, Range)>, output: Vec<Option<Symbol>>, body: ExprId) -> Faq {
        Faq { output, ranges, reduce: Reduce::Sum, body, filter: None, joins: Vec::new(), distinct: false, key: None }
    }
}
