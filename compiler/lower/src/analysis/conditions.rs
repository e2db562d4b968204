//! The conditions of a `faq`, and the forms among them that can shorten a loop.
//!
//! Loops are opened from the outside in. The indices whose loops are not open yet are *waiting*, and the first of
//! them is the one in hand.

use super::patterns::{conjuncts, mirrored};
use super::system::System;
use esmc_model::{ExprId, Exprs, Faq, Node, Op, Reduce, Symbol, VarId};

/// Something that must hold at a point for its term to count.
#[derive(Clone, Copy, Debug)]
pub enum Condition<'m> {
    /// A part of the filter.
    Holds(ExprId),
    /// A pair of a `join.on`.
    Equal([Key; 2]),
    /// A `join.overlap`.
    Overlap([Envelope<'m>; 2]),
}

/// One side of a comparison.
#[derive(Clone, Copy, Debug)]
pub enum Key {
    Expr(ExprId),
    /// A variable of one axis, read at an index.
    Column(VarId, Symbol),
    /// The member of its set that an index stands for.
    Member(Symbol),
}

impl Key {
    /// The indices on which it depends.
    pub fn indices<'a>(&'a self, system: &'a System) -> &'a [Symbol] {
        match self {
            Key::Expr(id) => system.traits.free_indices(*id),
            Key::Column(_, symbol) | Key::Member(symbol) => std::slice::from_ref(symbol),
        }
    }

    /// Whether it depends on one of some indices.
    pub fn uses_any(&self, system: &System, symbols: &[Symbol]) -> bool {
        self.indices(system).iter().any(|used| symbols.contains(used))
    }
}

/// The boxes of one side of a `join.overlap`.
#[derive(Clone, Copy, Debug)]
pub struct Envelope<'m> {
    pub factors: &'m [VarId],
    pub symbol: Symbol,
    pub slack: f64,
}

/// `own op other`, where only `own` uses the index in hand, and neither uses one that waits behind it.
#[derive(Clone, Copy)]
pub struct Comparison {
    pub op: Op,
    pub own: Key,
    pub other: Key,
}

impl Condition<'_> {
    /// The condition as a bound on the index in hand, such as `j == parent[i]` or `abs(i - j) <= 2`.
    pub fn as_bound(&self, system: &System, waiting: &[Symbol]) -> Option<Comparison> {
        let comparison = self.as_comparison(system, waiting)?;
        let is_index_arithmetic = match comparison.own {
            Key::Expr(id) => system.traits.is_integral(id),
            Key::Member(_) => true,
            Key::Column(..) => false,
        };
        is_index_arithmetic.then_some(comparison)
    }

    /// The condition as an equality of a key of the index in hand alone with a key of indices further out.
    pub fn as_equality(&self, system: &System, waiting: &[Symbol]) -> Option<Comparison> {
        let comparison = self.as_comparison(system, waiting)?;
        (comparison.op == Op::Eq && comparison.own.indices(system) == &waiting[..1]).then_some(comparison)
    }

    fn as_comparison(&self, system: &System, waiting: &[Symbol]) -> Option<Comparison> {
        let written = match *self {
            Condition::Equal([own, other]) => Comparison { op: Op::Eq, own, other },
            Condition::Holds(id) => match system.node(id) {
                Node::Apply(op @ (Op::Eq | Op::Lt | Op::Le | Op::Gt | Op::Ge), sides) => {
                    Comparison { op: *op, own: Key::Expr(sides[0]), other: Key::Expr(sides[1]) }
                }
                _ => return None,
            },
            Condition::Overlap(_) => return None,
        };
        let exchanged = Comparison { op: mirrored(written.op), own: written.other, other: written.own };
        let (in_hand, behind) = waiting.split_at(1);
        [written, exchanged].into_iter().find(|Comparison { own, other, .. }| {
            own.uses_any(system, in_hand) && !own.uses_any(system, behind) && !other.uses_any(system, waiting)
        })
    }
}

/// The expressions that keep a term from counting where they are 0: the factors of the term of a sum, and whatever
/// the filter requires to be above some number that is not negative.
pub fn needed_nonzero(exprs: &Exprs, faq: &Faq) -> Vec<ExprId> {
    let mut needed = match &exprs[faq.body] {
        _ if faq.reduce != Reduce::Sum || faq.distinct => Vec::new(),
        Node::Apply(Op::Mul, factors) => factors.clone(),
        _ => vec![faq.body],
    };
    let is_not_negative = |id: ExprId| matches!(exprs[id], Node::Number(least) if least.0 >= 0.0);
    for condition in conjuncts(exprs, faq.filter) {
        match &exprs[condition] {
            Node::Apply(Op::Gt, sides) if is_not_negative(sides[1]) => needed.push(sides[0]),
            Node::Apply(Op::Lt, sides) if is_not_negative(sides[0]) => needed.push(sides[1]),
            _ => {}
        }
    }
    needed
}
