//! The kinds of scalar expression.

use crate::{Expr, Range, Size, Type, Value};
use smallvec::SmallVec;

/// One integer subscript for each axis.
pub type Subs = SmallVec<[Expr; 4]>;

/// The number of indices that can be in scope at once.
pub const MAX_LEVELS: usize = 64;

/// One operation and its operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// A float of this type, as the bits of the binary64 with the same value.
    Float(Type, u64),
    /// An integer.
    Int(i64),
    /// A condition.
    Bool(bool),
    /// A loop index. Levels `0..rank` are a statement's axes, and a fold binds levels of its own.
    Index {
        /// Which index.
        level: u8,
        /// The values that it takes.
        range: Range,
        /// For an axis of run-time length: `range.hi` is lower by as much as this size is below its maximum.
        size: Option<Size>,
    },
    /// The value of a size.
    Size(Size),
    /// The sum of integer multiples and a constant. Every integer sum, difference and multiple has this form.
    Affine(Box<[(Expr, i64)]>, i64),
    /// A function of one operand.
    Unary(UnaryOp, Expr),
    /// A function of two operands of one type.
    Binary(BinaryOp, Expr, Expr),
    /// `a * b + c`, rounded once.
    Fma(Expr, Expr, Expr),
    /// A comparison of two numbers of one type. With a NaN only `Ne` holds.
    Compare(CompareOp, Expr, Expr),
    /// The second operand where the first holds, else the third.
    Select(Expr, Expr, Expr),
    /// A number in another type. To an integer: half away from zero, NaN as 0, and no further than ±2^53.
    Convert(Type, Expr),
    /// A cell of a value, or +0 if any subscript is out of range.
    Read(Value, Subs),
    /// Within a sweep: a cell of its own result if that is in range and earlier along its axis, else +0.
    /// On every other axis the subscript is that axis's index.
    Prior(Type, Subs),
    /// A reduction.
    Fold(Box<Fold>),
    /// `value`, with the integer `cause` of its first fault ([`NO_CAUSE`](crate::NO_CAUSE) for none).
    ///
    /// Every operation moves this outwards, so it is never an operand, and `define` takes it off.
    Guarded {
        /// The index of a [`Cause`](crate::Cause).
        cause: Expr,
        /// What is computed, fault or no fault.
        value: Expr,
    },
}

/// From the identity, `total = op(total, term)` at each point of the loops where `filter` holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fold {
    /// How terms combine.
    pub op: FoldOp,
    /// The level of the outermost loop; the others follow it. It is above every level that is free in the fold.
    pub level: u8,
    /// The start and the exclusive end of each ascending loop, outermost first. They may use the loops before.
    pub bounds: SmallVec<[(Expr, Expr); 2]>,
    /// A condition.
    pub filter: Expr,
    /// A number.
    pub term: Expr,
}

macro_rules! operators {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $op:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name {
            $(#[doc = concat!("`", $text, "`.")] $(#[$about])* $op,)*
        }

        impl $name {
            /// Every operator of this kind.
            pub const ALL: &[Self] = &[$(Self::$op),*];

            /// The name in the text form.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$op => $text,)*
                }
            }
        }
    };
}

operators! {
    /// Functions of one operand: a float, unless it says otherwise.
    UnaryOp {
        /// Also of an integer.
        Neg = "neg",
        /// Also of an integer.
        Abs = "abs",
        /// 1 or -1, and +0 for a zero or a NaN.
        Sign = "sign",
        Floor = "floor",
        Ceil = "ceil",
        Sqrt = "sqrt",
        Exp = "exp",
        Log = "log",
        Log10 = "log10",
        Sin = "sin",
        Cos = "cos",
        Tan = "tan",
        Asin = "asin",
        Acos = "acos",
        Atan = "atan",
        Sinh = "sinh",
        Cosh = "cosh",
        Tanh = "tanh",
        Asinh = "asinh",
        Acosh = "acosh",
        Atanh = "atanh",
        /// Of a condition.
        Not = "not",
        /// The encoding of a binary64, as an integer.
        Encode = "encode",
        /// The binary64 that an integer encodes.
        Decode = "decode",
    }
}

operators! {
    /// Functions of two operands: floats or integers, unless it says otherwise.
    BinaryOp {
        Add = "add",
        Sub = "sub",
        Mul = "mul",
        /// Of integers: rounded down, and by a positive literal only.
        Div = "div",
        /// Of an integer, by a positive literal only; never negative.
        Mod = "mod",
        /// NaN if either operand is, and -0 is less than +0: the `minimum` of IEEE 754-2019.
        Min = "min",
        /// Likewise, its `maximum`.
        Max = "max",
        /// Of floats.
        Pow = "pow",
        /// Of floats.
        Atan2 = "atan2",
        /// Of conditions, or bitwise of integers.
        And = "and",
        /// Of conditions, or bitwise of integers.
        Or = "or",
        /// Of an integer, by a literal from 0 to 63.
        Shl = "shl",
        /// Of an integer, by a literal from 0 to 63, filling with zeros.
        Shr = "shr",
    }
}

operators! {
    /// Comparisons. `Gt` and `Ge` become `Lt` and `Le` with the operands exchanged.
    CompareOp {
        Eq = "eq",
        Ne = "ne",
        Lt = "lt",
        Le = "le",
        Gt = "gt",
        Ge = "ge",
    }
}

operators! {
    /// How the terms of a fold combine.
    FoldOp {
        /// From +0.
        Add = "add",
        /// From 1.
        Mul = "mul",
        /// From +infinity, or the greatest integer.
        Min = "min",
        /// From -infinity, or the least integer.
        Max = "max",
        /// The last term, or +0.
        Last = "last",
    }
}

impl FoldOp {
    /// The operation that takes in a term; none for `Last`.
    pub fn binary(self) -> Option<BinaryOp> {
        match self {
            FoldOp::Add => Some(BinaryOp::Add),
            FoldOp::Mul => Some(BinaryOp::Mul),
            FoldOp::Min => Some(BinaryOp::Min),
            FoldOp::Max => Some(BinaryOp::Max),
            FoldOp::Last => None,
        }
    }
}

impl Fold {
    /// The levels that the loops bind, one bit each.
    pub fn bound_levels(&self) -> u64 {
        (0..self.bounds.len()).fold(0, |mask, k| mask | 1 << (usize::from(self.level) + k))
    }

    /// The bounds, the filter and the term.
    pub fn operands(&self) -> impl Iterator<Item = Expr> {
        self.bounds.iter().flat_map(|&(start, end)| [start, end]).chain([self.filter, self.term])
    }

    /// The same loops with each operand replaced.
    pub fn map(&self, mut f: impl FnMut(Expr) -> Expr) -> Fold {
        let bounds = self.bounds.iter().map(|&(start, end)| (f(start), f(end))).collect();
        Fold { op: self.op, level: self.level, bounds, filter: f(self.filter), term: f(self.term) }
    }
}

impl Node {
    /// The operands, in order.
    pub fn operands(&self) -> Subs {
        match self {
            Node::Float(..) | Node::Int(_) | Node::Bool(_) | Node::Index { .. } | Node::Size(_) => Subs::new(),
            Node::Affine(terms, _) => terms.iter().map(|&(term, _)| term).collect(),
            &Node::Unary(_, a) | &Node::Convert(_, a) => Subs::from_slice(&[a]),
            &Node::Binary(_, a, b) | &Node::Compare(_, a, b) | &Node::Guarded { cause: a, value: b } => {
                Subs::from_slice(&[a, b])
            }
            &Node::Fma(a, b, c) | &Node::Select(a, b, c) => Subs::from_slice(&[a, b, c]),
            Node::Read(_, subs) | Node::Prior(_, subs) => subs.clone(),
            Node::Fold(fold) => fold.operands().collect(),
        }
    }

    /// The same operation with each operand replaced, in order.
    pub fn map(&self, mut f: impl FnMut(Expr) -> Expr) -> Node {
        match *self {
            Node::Float(..) | Node::Int(_) | Node::Bool(_) | Node::Index { .. } | Node::Size(_) => self.clone(),
            Node::Affine(ref terms, k) => Node::Affine(terms.iter().map(|&(term, by)| (f(term), by)).collect(), k),
            Node::Unary(op, a) => Node::Unary(op, f(a)),
            Node::Convert(ty, a) => Node::Convert(ty, f(a)),
            Node::Binary(op, a, b) => Node::Binary(op, f(a), f(b)),
            Node::Compare(op, a, b) => Node::Compare(op, f(a), f(b)),
            Node::Fma(a, b, c) => Node::Fma(f(a), f(b), f(c)),
            Node::Select(a, b, c) => Node::Select(f(a), f(b), f(c)),
            Node::Read(value, ref subs) => Node::Read(value, subs.iter().map(|&sub| f(sub)).collect()),
            Node::Prior(ty, ref subs) => Node::Prior(ty, subs.iter().map(|&sub| f(sub)).collect()),
            Node::Fold(ref fold) => Node::Fold(Box::new(fold.map(f))),
            Node::Guarded { cause, value } => Node::Guarded { cause: f(cause), value: f(value) },
        }
    }
}
