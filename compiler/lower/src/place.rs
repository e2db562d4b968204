//! Axes, loop indices, and the place at which an expression is evaluated.

use esmc_model::{SetId, Symbol, VarId};
use esmc_tape::{Expr, Extent, Shape, Subs, Tape, Type};
use smallvec::SmallVec;

/// One axis of an array, or the values of one loop index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Axis {
    /// The number of cells; for a ragged set or a ring, the most that there can be.
    pub len: i64,
    /// The subscript of the first cell.
    pub start: i64,
    /// The distance between the subscripts of two neighbours.
    pub step: i64,
    /// The index set that it runs over.
    pub set: Option<SetId>,
    /// Whether a variable's `shape` or a `faq`'s range names the set, so that the axis aligns by that name and by nothing else.
    pub declared: bool,
}

/// The axes of an array, first index fastest. A scalar has none.
pub type Axes = SmallVec<[Axis; 2]>;

impl Axis {
    /// The subscripts from 1 to `len`, of no index set.
    pub fn plain(len: i64) -> Axis {
        Axis { len, start: 1, step: 1, set: None, declared: false }
    }

    /// Whether both axes are named, and differently.
    pub fn conflicts_with(self, other: Axis) -> bool {
        self.declared && other.declared && self.set != other.set
    }

    /// The subscript of the cell at a position, which counts from 0.
    pub fn subscript(self, tape: &mut Tape, position: Expr) -> Expr {
        tape.affine(&[(position, self.step)], self.start)
    }
}

/// The box of an array.
pub fn extents(axes: &[Axis]) -> Shape {
    axes.iter().map(|axis| Extent::fixed(axis.len)).collect()
}

/// The number of cells, or the greatest integer if there are more.
pub fn cell_count(axes: &[Axis]) -> i64 {
    axes.iter().fold(1, |count, axis| count.saturating_mul(axis.len))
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
        self.member.unwrap_or_else(|| self.axis.subscript(tape, self.position))
    }
}

/// The loop indices in scope, outermost first.
pub type Scope = SmallVec<[Binding; 4]>;

/// The innermost index with this name.
pub fn lookup(scope: &[Binding], symbol: Symbol) -> Option<Binding> {
    scope.iter().rev().find(|binding| binding.symbol == symbol).copied()
}

/// Which cell of an expression is wanted, and in which precision.
#[derive(Clone, Copy)]
pub struct At<'a> {
    /// The loop indices in scope.
    pub scope: &'a [Binding],
    /// The axes of the result, to which array operands align.
    pub axes: &'a [Axis],
    /// The position along each of them, from 0.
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
