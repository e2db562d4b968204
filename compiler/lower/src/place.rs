//! Loop indices, and the place at which an expression is evaluated.
//!
//! A *subscript* counts as the document does, usually from 1. A *position* counts the cells along an axis from 0, and
//! a *cell* is a position along each axis.

use crate::axes::{Axes, Axis, cell_count};
use crate::limits::{MAX_CELLS, MAX_RANK};
use crate::refusal::{Lowered, Refusal};
use esmc_model::{ExprId, Model, Symbol, VarId};
use esmc_tape::{Expr, Subs, Tape, Type};
use smallvec::SmallVec;

/// What a state and the time stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Moment {
    /// The arguments of the call.
    Now,
    /// Their initial values.
    Start,
}

/// A loop index in scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Binding {
    /// Its name.
    pub symbol: Symbol,
    /// The values that it can take.
    pub axis: Axis,
    /// Which of them it has, from 0.
    pub position: Expr,
    /// The member of a ragged set at that position, where the index stands for the member.
    pub member: Option<Expr>,
}

impl Binding {
    /// The integer that the index stands for.
    pub fn value(self, tape: &mut Tape) -> Expr {
        self.member.unwrap_or_else(|| tape.affine(&[(self.position, self.axis.step)], self.axis.start))
    }

    /// The position that the index names as a subscript of an array.
    pub fn as_subscript(self, tape: &mut Tape) -> Expr {
        let subscript = self.value(tape);
        tape.offset(subscript, -1)
    }
}

/// The loop indices in scope, outermost first.
pub type Scope = SmallVec<[Binding; 4]>;

/// The innermost index with this name.
pub fn lookup(scope: &[Binding], symbol: Symbol) -> Option<Binding> {
    scope.iter().rev().find(|binding| binding.symbol == symbol).copied()
}

/// The same, for an index that `culprit` needs.
pub fn require_index(model: &Model, scope: &[Binding], symbol: Symbol, culprit: Option<ExprId>) -> Lowered<Binding> {
    lookup(scope, symbol).ok_or_else(|| {
        let text = format!("no `faq` binds the index `{}`", model.exprs.name(symbol));
        Refusal::invalid(culprit, "unbound_index_symbol", text)
    })
}

/// The indices with a wanted name that no inner one hides, outermost first.
pub fn visible(scope: &[Binding], is_wanted: impl Fn(Symbol) -> bool) -> Scope {
    let is_hidden = |k: usize| lookup(&scope[k + 1..], scope[k].symbol).is_some();
    (0..scope.len()).filter(|&k| is_wanted(scope[k].symbol) && !is_hidden(k)).map(|k| scope[k]).collect()
}

/// The values that each of some indices can take.
pub fn axes_of(bindings: &[Binding]) -> Axes {
    bindings.iter().map(|binding| binding.axis).collect()
}

/// The cell of a table over some indices that their present values select.
pub fn positions(bindings: &[Binding]) -> Subs {
    bindings.iter().map(|binding| binding.position).collect()
}

/// The same indices at another cell.
pub fn rebind(bindings: &[Binding], cell: &[Expr]) -> Scope {
    bindings.iter().zip(cell).map(|(&binding, &position)| Binding { position, ..binding }).collect()
}

/// Whether a table over these indices can be made, with room for a key or a polygon in each of its entries.
pub fn can_tabulate(over: &[Binding]) -> bool {
    let fits = over.len() + 2 <= MAX_RANK && cell_count(&axes_of(over)) <= MAX_CELLS / 64;
    fits && over.iter().all(|binding| binding.member.is_none())
}

/// Which cell of an expression is wanted, and in which precision.
#[derive(Clone, Copy)]
pub struct At<'a> {
    /// The loop indices in scope.
    pub scope: &'a [Binding],
    /// The axes of the result, to which array operands align.
    pub axes: &'a [Axis],
    /// The position along each of them.
    pub cell: &'a [Expr],
    /// The working precision.
    pub ty: Type,
    /// The variable from which that precision comes.
    pub owner: Option<VarId>,
}

impl<'a> At<'a> {
    /// A binary64 scalar outside any loop.
    pub const TOP: At<'static> = At { scope: &[], axes: &[], cell: &[], ty: Type::F64, owner: None };

    /// The same precision, for a scalar in another scope.
    pub fn within(self, scope: &'a [Binding]) -> At<'a> {
        At { scope, axes: &[], cell: &[], ..self }
    }

    /// The same scope and precision, for a cell of another array.
    pub fn cell_of(self, axes: &'a [Axis], cell: &'a [Expr]) -> At<'a> {
        At { axes, cell, ..self }
    }

    /// The same cell, in a binary64 that no variable asks for.
    pub fn in_binary64(self) -> At<'a> {
        At { ty: Type::F64, owner: None, ..self }
    }
}
