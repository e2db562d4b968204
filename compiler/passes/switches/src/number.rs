//! Expressions of the tape that can be written with operators.
//!
//! Slopes and jumps are mostly a literal 0, so unlike the tape's own builder these drop a zero term or product.

use esmc_tape::{
    BinaryOp, CompareOp, Def, Expr, Extent, Facts, Node, Rule, Statement, Subs, Tape, Type, UnaryOp, Value,
};
use std::cell::{RefCell, RefMut};
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

/// Stands for no bound. It is finite, so that 0 times it is 0, and so is its square.
pub const HUGE: f64 = 1e150;

/// The tape that is being added to.
#[derive(Clone, Copy)]
pub struct Builder<'t>(pub &'t RefCell<Tape>);

/// A binary64 expression.
#[derive(Clone, Copy)]
pub struct Number<'t> {
    pub builder: Builder<'t>,
    pub expr: Expr,
}

/// A condition.
#[derive(Clone, Copy)]
pub struct Test<'t> {
    builder: Builder<'t>,
    pub expr: Expr,
}

impl<'t> Builder<'t> {
    pub fn tape(self) -> RefMut<'t, Tape> {
        self.0.borrow_mut()
    }

    pub fn node(self, expr: Expr) -> Node {
        self.0.borrow()[expr].clone()
    }

    pub fn facts(self, expr: Expr) -> Facts {
        *self.0.borrow().facts(expr)
    }

    pub fn statement(self, value: Value) -> Statement {
        self.0.borrow()[value].clone()
    }

    pub fn make(self, node: Node) -> Expr {
        self.tape().make(node)
    }

    pub fn axes(self, shape: &[Extent]) -> Subs {
        self.tape().axes(shape)
    }

    pub fn define(self, rule: Rule, shape: &[Extent], def: Def) -> Value {
        self.tape().define(rule, shape, def)
    }

    pub fn constant(self, x: f64) -> Number<'t> {
        Number { builder: self, expr: self.tape().float(x) }
    }

    pub fn always(self) -> Test<'t> {
        Test { builder: self, expr: self.tape().bool(true) }
    }

    /// An expression of any type as a number. A condition is 1 or 0.
    pub fn number(self, expr: Expr) -> Number<'t> {
        Number { builder: self, expr: self.tape().convert(Type::F64, expr) }
    }

    pub fn test(self, expr: Expr) -> Test<'t> {
        Test { builder: self, expr: self.tape().convert(Type::Bool, expr) }
    }

    pub fn read(self, value: Value, subs: &[Expr]) -> Number<'t> {
        self.number(self.make(Node::Read(value, subs.into())))
    }
}

impl<'t> Number<'t> {
    pub fn literal(self) -> Option<f64> {
        self.builder.tape().as_float(self.expr)
    }

    pub fn is_zero(self) -> bool {
        self.literal() == Some(0.0)
    }

    pub fn constant(self, x: f64) -> Self {
        self.builder.constant(x)
    }

    pub fn converted(self, ty: Type) -> Expr {
        self.builder.tape().convert(ty, self.expr)
    }

    /// The nearest number of another type.
    pub fn rounded(self, ty: Type) -> Self {
        self.builder.number(self.converted(ty))
    }

    pub fn apply(self, op: UnaryOp) -> Self {
        Number { expr: self.builder.make(Node::Unary(op, self.expr)), ..self }
    }

    pub fn combine(self, op: BinaryOp, other: Self) -> Self {
        Number { expr: self.builder.make(Node::Binary(op, self.expr, other.expr)), ..self }
    }

    pub fn abs(self) -> Self {
        self.apply(UnaryOp::Abs)
    }

    pub fn min(self, other: Self) -> Self {
        self.combine(BinaryOp::Min, other)
    }

    pub fn max(self, other: Self) -> Self {
        self.combine(BinaryOp::Max, other)
    }

    /// [`Number::max`] of two numbers that are not negative.
    pub fn or_more(self, other: Self) -> Self {
        match (self.is_zero(), other.is_zero()) {
            (true, _) => other,
            (_, true) => self,
            _ => self.max(other),
        }
    }

    pub fn clamped(self, least: f64, most: f64) -> Self {
        self.max(self.constant(least)).min(self.constant(most))
    }

    pub fn finite(self) -> Self {
        self.clamped(-HUGE, HUGE)
    }

    pub fn compare(self, op: CompareOp, other: Self) -> Test<'t> {
        self.builder.test(self.builder.make(Node::Compare(op, self.expr, other.expr)))
    }

    pub fn below(self, other: Self) -> Test<'t> {
        self.compare(CompareOp::Lt, other)
    }

    pub fn at_most(self, other: Self) -> Test<'t> {
        self.compare(CompareOp::Le, other)
    }

    pub fn equals(self, other: Self) -> Test<'t> {
        if self.expr == other.expr { self.builder.always() } else { self.compare(CompareOp::Eq, other) }
    }

    pub fn vanishes(self) -> Test<'t> {
        self.equals(self.constant(0.0))
    }

    pub fn is_negative(self) -> Test<'t> {
        self.below(self.constant(0.0))
    }

    pub fn is_not_negative(self) -> Test<'t> {
        self.constant(0.0).at_most(self)
    }
}

impl<'t> Test<'t> {
    pub fn choose(self, taken: Number<'t>, other: Number<'t>) -> Number<'t> {
        Number { builder: self.builder, expr: self.builder.make(Node::Select(self.expr, taken.expr, other.expr)) }
    }

    /// `taken` where it holds, else 0.
    pub fn gate(self, taken: Number<'t>) -> Number<'t> {
        self.choose(taken, taken.constant(0.0))
    }

    pub fn number(self) -> Number<'t> {
        self.builder.number(self.expr)
    }
}

impl Add for Number<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        match (self.is_zero(), other.is_zero()) {
            (true, _) => other,
            (_, true) => self,
            _ => self.combine(BinaryOp::Add, other),
        }
    }
}

impl Sub for Number<'_> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        if self.is_zero() { other.neg() } else { self.combine(BinaryOp::Sub, other) }
    }
}

impl Mul for Number<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        if self.is_zero() || other.is_zero() { self.constant(0.0) } else { self.combine(BinaryOp::Mul, other) }
    }
}

impl Div for Number<'_> {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        if self.is_zero() { self } else { self.combine(BinaryOp::Div, other) }
    }
}

impl Neg for Number<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        if self.is_zero() { self } else { self.apply(UnaryOp::Neg) }
    }
}

impl BitAnd for Test<'_> {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Test { expr: self.builder.make(Node::Binary(BinaryOp::And, self.expr, other.expr)), ..self }
    }
}

impl BitOr for Test<'_> {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Test { expr: self.builder.make(Node::Binary(BinaryOp::Or, self.expr, other.expr)), ..self }
    }
}

impl Not for Test<'_> {
    type Output = Self;

    fn not(self) -> Self {
        Test { expr: self.builder.make(Node::Unary(UnaryOp::Not, self.expr)), ..self }
    }
}
