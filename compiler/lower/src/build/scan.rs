//! Prefix reductions in linear time: one running total, which every cell reads.

use super::faults::cause_of;
use super::writer::{Temporary, Writer};
use crate::analysis::loops::Window;
use crate::axes::extents;
use crate::place::{Binding, Scope, axes_of, positions};
use esmc_tape::{BinaryOp, Expr, Extent, FoldOp, Tape, Type};

/// A table of running totals.
pub struct Scan {
    pub window: Window,
    pub op: FoldOp,
    /// The indices of the table: the reduced one, and those further out that the terms use.
    pub over: Scope,
    /// The position of the reduced one among them.
    pub along: usize,
}

impl Scan {
    /// The totals of `term` where `counts` holds. Both are in terms of the table's own cell.
    pub fn totals(&self, writer: &mut Writer, counts: Expr, term: Expr) -> Temporary {
        let rule = writer.site.rule;
        let tape = &mut writer.tape;
        let shape = extents(&axes_of(&self.over));
        let direction = (self.along, self.window.is_reverse);

        // A term faults only where it counts, and a total has the least cause among its terms.
        let always = tape.bool(true);
        let counted = tape.select(counts, term, tape.unguarded(term));
        let value = tape.scan(rule, &shape, direction, self.op, tape.unguarded(counts), tape.unguarded(term));
        let causes =
            cause_of(tape, counted).map(|cause| tape.scan(rule, &shape, direction, FoldOp::Min, always, cause));
        Temporary { value, causes }
    }

    /// The total of the window that ends at the present value of `edge`, which may lie beyond either end of the range.
    pub fn total_at(&self, tape: &mut Tape, totals: Temporary, edge: Binding, ty: Type) -> Expr {
        let axis = self.over[self.along].axis;
        let last = edge.value(tape);
        let last = tape.offset(last, self.window.shift - axis.start);
        let (hold, end) = if self.window.is_reverse { (BinaryOp::Max, 0) } else { (BinaryOp::Min, axis.len - 1) };
        let end = tape.int(end);
        let last = tape.binary(hold, last, end);

        let mut cell = positions(&self.over);
        cell[self.along] = last;
        let total = totals.load(tape, &cell);
        let identity = tape.identity(self.op, ty);
        let has_terms = tape.in_range(last, Extent::fixed(axis.len));
        tape.select(has_terms, total, identity)
    }
}
