//! What flattening must remember about a node, and the final model must not hold.
//!
//! A marker is an unlowered operator around the node, with a space in its name, which no document can spell.

use crate::term::ARGUMENT;
use esmc_model::{ExprId, Exprs, Node};

#[derive(Clone, Copy, PartialEq)]
pub enum Marker<'a> {
    /// A constant that declares these units.
    Units(&'a str),
    /// An argument that its template reads as one number. If it is a field, the template applies to each cell.
    Argument,
    /// The value at the start of a run: `ic`.
    Start,
    /// The body of a definition, which declares that it has the unit of this expression. That is never evaluated, so
    /// it is no operand.
    Like(ExprId),
}

const UNITS: &str = "in ";
const LIKE: &str = "like ";
const START: &str = "at start";

impl<'a> Marker<'a> {
    pub fn around(self, inner: ExprId, exprs: &mut Exprs) -> Node {
        let name = match self {
            Marker::Units(units) => exprs.symbol(&format!("{UNITS}{units}")),
            Marker::Argument => exprs.symbol(ARGUMENT),
            Marker::Start => exprs.symbol(START),
            Marker::Like(pattern) => exprs.symbol(&format!("{LIKE}{}", pattern.index())),
        };
        Node::Unlowered(name, vec![inner])
    }

    /// The marker that a node is, and what it is around.
    pub fn of(id: ExprId, exprs: &'a Exprs) -> Option<(Self, ExprId)> {
        let Node::Unlowered(name, operands) = &exprs[id] else { return None };
        let marker = match exprs.name(*name) {
            ARGUMENT => Marker::Argument,
            START => Marker::Start,
            name => match name.strip_prefix(LIKE) {
                Some(pattern) => Marker::Like(ExprId::new(pattern.parse().ok()?)),
                None => Marker::Units(name.strip_prefix(UNITS)?),
            },
        };
        Some((marker, operands[0]))
    }
}

/// The node inside any markers.
pub fn unmarked(id: ExprId, exprs: &Exprs) -> ExprId {
    std::iter::successors(Some(id), |&id| Marker::of(id, exprs).map(|(_, inner)| inner)).last().unwrap_or(id)
}
