//! The reads that a recurrence makes of itself and of its group, and which of them are well founded.

use crate::analysis::System;
use crate::analysis::patterns::as_shifted;
use crate::analysis::recurrence::{ill_founded, moves_with, reads_cells_of};
use crate::analysis::sets::has_fixed_size;
use crate::axes::Axis;
use crate::build::writer::Writer;
use crate::place::{At, Binding, Scope, lookup, positions};
use crate::refusal::Lowered;
use esmc_model::{ExprId, VarId};
use esmc_tape::{CompareOp, Expr, Extent, Node, Tape};

/// A recurrence, while its body is lowered.
#[derive(Clone)]
pub struct Sweep {
    pub variable: VarId,
    /// The index along each axis of the variable.
    pub frame: Scope,
    /// The axis along which it reads earlier cells, once such a read has been met.
    pub axis: Option<usize>,
}

/// A read of an array that is being swept.
#[derive(Clone, Copy)]
pub struct SweptRead<'a> {
    /// The `index` node.
    pub id: ExprId,
    pub array: VarId,
    pub subscripts: &'a [ExprId],
}

impl Sweep {
    /// Whether a variable is that of this recurrence, or another member of its group.
    pub fn computes(&self, system: &System, variable: VarId) -> bool {
        system.groups.leader(variable) == system.groups.leader(self.variable)
    }

    /// Whether an expression reads an array that this computes.
    pub fn is_read_by(&self, system: &System, id: ExprId) -> bool {
        reads_cells_of(system, id, |variable| self.computes(system, variable))
    }

    /// Refuses a read unless each of its subscripts moves with the index of its own axis.
    pub fn check_subscripts(&self, system: &System, read: SweptRead, scope: &[Binding]) -> Lowered<()> {
        let follows = |(&subscript, index): (&ExprId, &Binding)| {
            lookup(scope, index.symbol) == Some(*index) && moves_with(system, subscript, index.symbol)
        };
        if read.subscripts.len() == self.frame.len() && read.subscripts.iter().zip(&self.frame).all(follows) {
            return Ok(());
        }
        let text = "each subscript by which a recurrence reads itself must be that axis's own index, less a lag";
        Err(ill_founded(read.id, text))
    }

    /// The value at the `cell` of the frame that a read names, which faults unless that has been computed.
    pub fn earlier_cell(
        &mut self,
        system: &System,
        writer: &mut Writer,
        read: SweptRead,
        cell: &[Expr],
        at: At,
    ) -> Lowered<Expr> {
        let tape = &mut writer.tape;
        let mut subs = positions(&self.frame);
        let is_computed = match self.lagged_axis(system, read, cell)? {
            // The order of the members sees to it that a peer's cell comes first.
            None => tape.bool(true),
            Some(along) => {
                self.axis = Some(along);
                subs[along] = cell[along];
                self.comes_earlier(system, tape, read, self.frame[along], cell[along])?
            }
        };
        system.check_precision(read.id, read.array, at)?;

        // In a group, the position of the array among the members is one more subscript.
        if let Some(membership) = system.groups.membership(read.array) {
            subs.push(tape.int(membership.position as i64));
        }
        let prior = tape.make(Node::Prior(system.precision(read.array), subs));
        let name = system.name(read.array);
        let message = || format!("the recurrence reads a cell of `{name}` that has not been computed");
        let prior = writer.guard(is_computed, message, prior);
        Ok(writer.tape.convert(at.ty, prior))
    }

    /// The axis along which a read leaves the cell in hand. Only a read of another member may stay there.
    fn lagged_axis(&self, system: &System, read: SweptRead, cell: &[Expr]) -> Lowered<Option<usize>> {
        let is_lagged = |&k: &usize| {
            cell[k] != self.frame[k].position
                && as_shifted(&system.model.exprs, read.subscripts[k]).is_none_or(|shifted| shifted.by != 0)
        };
        match (0..cell.len()).filter(is_lagged).collect::<Vec<_>>()[..] {
            [] if read.array != self.variable => Ok(None),
            [] => Err(ill_founded(read.id, "a cell is defined by itself")),
            [along] if self.axis.is_none_or(|axis| axis == along) => Ok(Some(along)),
            _ => Err(ill_founded(read.id, "a recurrence reads itself along more than one axis")),
        }
    }

    /// The condition that a position exists, and comes before that of `index`.
    fn comes_earlier(
        &self,
        system: &System,
        tape: &mut Tape,
        read: SweptRead,
        index: Binding,
        position: Expr,
    ) -> Lowered<Expr> {
        let Axis { len, step, .. } = index.axis;
        let is_earlier = tape.compare(CompareOp::Lt, position, index.position);
        if tape.as_bool(is_earlier) == Some(false) && len > 1 {
            return Err(ill_founded(read.id, "a cell is defined by one that is no earlier"));
        }

        // Whether a peer has its cell at a lag of 0 would depend on the order of the members.
        let distance = tape.affine(&[(tape.unguarded(position), 1), (index.position, -1)], 0);
        if read.array != self.variable && tape.range(distance).hi >= 0 {
            let text = "another member of the group must be read at this very cell, or provably at an earlier one";
            return Err(ill_founded(read.id, text));
        }
        if step != 1 || !has_fixed_size(system.model, index.axis) {
            return Err(ill_founded(read.id, "a recurrence needs a range that ascends in steps of 1"));
        }
        let exists = tape.in_range(position, Extent::fixed(len));
        Ok(tape.and(exists, is_earlier))
    }
}
