//! Makes an array of a part of a statement, with an axis for each index that the part uses.

use crate::{Expr, Extent, MAX_EXTENT, Node, Range, Shape, Size, Tape};
use rustc_hash::FxHashSet;

/// The box over which an expression varies.
pub struct Boxed {
    /// Its extents.
    pub shape: Shape,
    indices: Vec<FreeIndex>,
}

/// An index that an expression depends on.
struct FreeIndex {
    expr: Expr,
    level: usize,
    range: Range,
    size: Option<Size>,
}

impl Boxed {
    /// None if some index has too wide a range for an axis.
    pub fn of(tape: &Tape, expr: Expr) -> Option<Boxed> {
        let indices = free_indices(tape, expr);
        Some(Boxed { shape: indices.iter().map(|index| index.extent(tape)).collect::<Option<_>>()?, indices })
    }

    /// The expression, or any part of it, as the body of a statement over the box.
    pub fn body(&self, tape: &mut Tape, expr: Expr) -> Expr {
        let mut images = vec![tape.int(0); self.indices.last().map_or(0, |index| index.level + 1)];
        for (axis, index) in self.indices.iter().enumerate() {
            let cell = tape.axis(axis, self.shape[axis]);
            images[index.level] = tape.offset(cell, index.range.lo);
        }
        tape.substitute(expr, &images)
    }

    /// The subscripts at which such a statement has the expression's value.
    pub fn subscripts(&self, tape: &mut Tape) -> Vec<Expr> {
        self.indices.iter().map(|index| tape.offset(index.expr, -index.range.lo)).collect()
    }
}

impl FreeIndex {
    /// An axis with a cell for each value of the index.
    fn extent(&self, tape: &Tape) -> Option<Extent> {
        let max = self.range.hi.checked_sub(self.range.lo)?.checked_add(1).filter(|&n| n <= MAX_EXTENT)?;
        let size = self.size.map(|size| (size, max - tape.interface.sizes[size.index()].max));
        size.is_none_or(|(_, more)| more >= 0).then_some(Extent { max, size })
    }
}

/// The indices of an expression that no fold in it binds, by level.
fn free_indices(tape: &Tape, root: Expr) -> Vec<FreeIndex> {
    let mut found = Vec::new();
    let mut seen = FxHashSet::default();
    let mut missing = tape.facts(root).levels;
    let mut stack = vec![(root, u64::MAX)];
    while let Some((expr, outer)) = stack.pop() {
        let free = outer & tape.facts(expr).levels & missing;
        if free == 0 || !seen.insert((expr, free)) {
            continue;
        }
        if let Node::Index { level, range, size } = tape[expr] {
            found.push(FreeIndex { expr, level: level.into(), range, size });
            missing &= !free;
        }
        let inner = if let Node::Fold(_) = tape[expr] { free } else { outer };
        stack.extend(tape[expr].operands().iter().map(|&operand| (operand, inner)));
    }
    found.sort_by_key(|index| index.level);
    found
}
