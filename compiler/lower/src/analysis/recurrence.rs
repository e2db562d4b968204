//! How an array reads itself, or the other members of its group.

use super::equations::Piece;
use super::patterns::subscripted;
use super::system::System;
use crate::refusal::Refusal;
use esmc_model::{ExprId, Node, Op, Symbol, VarId};
use esmc_tape::deep;
use rustc_hash::FxHashMap;

/// Whether the one equation of a variable reads cells of that variable.
pub fn is_recurrence(system: &System, piece: &Piece) -> bool {
    piece.has_frame(&system.model.exprs) && reads_cells_of(system, piece.rhs, |read| read == piece.variable)
}

/// Whether a part of the expression that varies with a loop index subscripts one of the wanted variables.
pub fn reads_cells_of(system: &System, root: ExprId, is_wanted: impl Fn(VarId) -> bool) -> bool {
    let exprs = &system.model.exprs;
    let varying = exprs.reachable([root], |id| id == root || !system.traits.is_closed(id));
    varying.into_iter().filter_map(|id| subscripted(exprs, id)).any(is_wanted)
}

/// Whether a subscript is an index plus something that does not depend on it.
pub fn moves_with(system: &System, subscript: ExprId, symbol: Symbol) -> bool {
    Slopes { system, symbol, known: FxHashMap::default() }.of(subscript) == Some(1.0)
}

/// Refuses a recurrence that may read a cell before it is computed.
pub fn ill_founded(culprit: impl Into<Option<ExprId>>, text: impl Into<String>) -> Refusal {
    Refusal::invalid(culprit, "recurrence_not_wellfounded", text)
}

/// Refuses a recurrence that is not written as one `faq` over its variable.
pub fn unsupported_form(culprit: impl Into<Option<ExprId>>, text: impl Into<String>) -> Refusal {
    Refusal::invalid(culprit, "recurrence_unsupported_form", text)
}

/// The coefficient of one index in expressions that are affine in it.
struct Slopes<'a> {
    system: &'a System<'a>,
    symbol: Symbol,
    known: FxHashMap<ExprId, Option<f64>>,
}

impl Slopes<'_> {
    fn of(&mut self, id: ExprId) -> Option<f64> {
        if !self.system.traits.uses(id, self.symbol) {
            return Some(0.0);
        }
        if let Some(&slope) = self.known.get(&id) {
            return slope;
        }
        let slope = deep(|| self.find(id));
        self.known.insert(id, slope);
        slope
    }

    fn find(&mut self, id: ExprId) -> Option<f64> {
        match self.system.node(id) {
            Node::Loop(_) => Some(1.0),
            Node::Apply(Op::Add, terms) => terms.iter().map(|&term| self.of(term)).sum(),
            Node::Apply(Op::Sub, terms) => Some(self.of(terms[0])? - self.of(terms[1])?),
            Node::Apply(Op::Neg, terms) => Some(-self.of(terms[0])?),
            Node::Apply(Op::Mul, factors) => match factors[..] {
                [a, b] | [b, a] if let Node::Number(scale) = self.system.node(a) => Some(self.of(b)? * scale.0),
                _ => None,
            },
            _ => None,
        }
    }
}
