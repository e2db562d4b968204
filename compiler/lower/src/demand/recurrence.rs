//! Recurrences: a `faq` whose body reads earlier cells of the variable that it defines, or of others in its group.

use super::lowerer::Lowerer;
use super::sweep::{Sweep, SweptRead};
use super::tasks::Task;
use crate::analysis::equations::Piece;
use crate::analysis::groups::Membership;
use crate::analysis::loops::shared_frame;
use crate::analysis::recurrence::{ill_founded, unsupported_form};
use crate::axes::{Axis, extents, show_axes};
use crate::build::interleave::{Disagreement, Swept, Turns, common_axis};
use crate::build::positions::own_cell;
use crate::place::{At, Scope, axes_of};
use crate::refusal::{Lowered, Refusal, every};
use crate::shape::align::places;
use crate::shape::checks::{checked_shape, output_bindings};
use esmc_model::{ExprId, Faq, VarId};
use esmc_source::Diagnostic;
use esmc_tape::{Def, Expr, Subs, Type, Value};

impl Lowerer<'_> {
    /// A recurrence that is in no group.
    pub(super) fn recurrence(&mut self, piece: &Piece) -> Lowered<Value> {
        self.in_piece(piece, |this| {
            let Swept { frame, axis, cell: body, .. } = this.swept(piece)?;
            let def = axis.map_or(Def::Map(body), |axis| Def::Sweep { axis, reverse: false, body });
            Ok(this.writer.define(&extents(&axes_of(&frame)), def))
        })
    }

    /// The array of one member of a group, which `piece` defines.
    pub(super) fn group_member(&mut self, piece: &Piece, membership: &Membership) -> Lowered<Value> {
        let equations = &self.system.equations;
        let stack = self.once(Task::Group(membership.members[0], piece.moment), |this| {
            let piece_of = |&member: &VarId| equations[member].definitions[0].at(piece.moment);
            this.group(&membership.members.iter().map(piece_of).collect::<Vec<_>>())
        })?;
        self.whole(piece, |this, at| {
            let tape = &mut this.writer.tape;
            let mut cell = Subs::from_slice(at.cell);
            cell.push(tape.int(membership.position as i64));
            let read = tape.read(stack, &cell);
            Ok(tape.convert(at.ty, read))
        })
    }

    /// All members of a group, stacked along a last axis.
    fn group(&mut self, pieces: &[Piece]) -> Lowered<Value> {
        let system = self.system;
        let members = every(pieces.iter().map(|piece| self.in_piece(piece, |this| this.swept_member(piece))))?;

        let axis = common_axis(&members).or_else(|Disagreement { leader, odd }| {
            let name = system.name(pieces[leader].variable);
            let text =
                format!("it is swept together with `{name}`, and must have the same indices, ranges and axis of lags");
            let finding = Diagnostic::invalid("recurrence_group_axis_mismatch", text)
                .label(pieces[leader].span, "the other member");
            self.in_piece(&pieces[odd], |_| Err(Refusal::of_rule(None, finding)))
        })?;

        let all_are_binary32 = pieces.iter().all(|piece| system.precision(piece.variable) == Type::F32);
        let ty = if all_are_binary32 { Type::F32 } else { Type::F64 };
        let turns = Turns::find(&mut self.writer.tape, &members, axis, ty).or_else(|on_cycle| {
            let text = "through other members of its group, a cell is defined by itself";
            self.in_piece(&pieces[on_cycle], |_| Err(ill_founded(None, text)))
        })?;

        self.in_piece(&pieces[0], |this| turns.sweep(&mut this.writer, &members))
    }

    fn swept_member(&mut self, piece: &Piece) -> Lowered<Swept> {
        if let Some(peer) = self.system.groups.membership(piece.variable).and_then(|own| own.read_whole) {
            let text =
                format!("`{}` is computed along with it, and can be read only cell by cell", self.system.name(peer));
            return Err(ill_founded(None, text));
        }
        self.swept(piece)
    }

    /// One cell of a recurrence, with what its reads showed.
    fn swept(&mut self, piece: &Piece) -> Lowered<Swept> {
        let system = self.system;
        let frame = self.frame(piece)?;
        self.sweep = Some(Sweep { variable: piece.variable, frame: frame.clone(), axis: None });
        let cell = match piece.array_faq(&system.model.exprs) {
            Some(faq) => self.reduce(piece.rhs, faq, &frame, system.in_precision_of(piece.variable, At::TOP)),
            None => self.right_side(piece, &frame, &axes_of(&frame)),
        };
        let axis = self.sweep.take().and_then(|sweep| sweep.axis);
        Ok(Swept { rule: self.writer.site.rule, frame, axis, cell: cell? })
    }

    /// The index that runs along each axis of the variable. With no `faq` on the right, the left gives them.
    fn frame(&mut self, piece: &Piece) -> Lowered<Scope> {
        let model = self.system.model;
        let axes = checked_shape(&mut self.shapes(), piece.variable)?;
        let cell = own_cell(&mut self.writer.tape, &axes);
        let faq = piece.array_faq(&model.exprs);
        let frame = match (self.place(piece, &axes)?, faq) {
            (None, Some(faq)) => self.frame_of_outputs(piece.rhs, faq, &axes, &cell)?,
            (Some(left), Some(faq)) if left.cell == cell && shared_frame(faq, &left.frame).is_some() => {
                Some(self.over_own_sets(piece, faq, left.frame)?)
            }
            (Some(left), None) if left.cell == cell => Some(left.frame),
            _ => None,
        };

        let is_whole = |frame: &Scope| {
            extents(&axes_of(frame)) == extents(&axes) && faq.is_none_or(|faq| faq.output.len() == axes.len())
        };
        frame.filter(is_whole).ok_or_else(|| {
            let shape = show_axes(model, &axes);
            let text = format!("a recurrence must be a `faq` over the whole of its variable, of shape {shape}");
            unsupported_form(piece.rhs, text)
        })
    }

    /// The output indices of a `faq` in the order of the variable's axes, if one runs along each.
    fn frame_of_outputs(&mut self, id: ExprId, faq: &Faq, axes: &[Axis], cell: &[Expr]) -> Lowered<Option<Scope>> {
        let own = self.shape(id);
        let places = places(self.system.model, id, &own, axes)?;
        let own_cell = self.cell_at_places(&places, cell);
        let outputs = output_bindings(&mut self.shapes(), id, faq, &own_cell)?;
        let along = |k: usize| outputs.get(places.iter().position(|&place| place == Some(k))?).copied();
        Ok((0..axes.len()).map(along).collect())
    }

    /// A read of an array that the present recurrence computes.
    pub(super) fn earlier_cell(&mut self, read: SweptRead, at: At) -> Lowered<Expr> {
        let mut sweep = self.sweep.clone().expect("a recurrence is being lowered");
        // Subscripts that pass this check cannot read the recurrence themselves, so lowering them leaves it as it is.
        sweep.check_subscripts(self.system, read, at.scope)?;

        // The ranges of a frame need not start at 1.
        let mut cell = Subs::new();
        for (&subscript, index) in read.subscripts.iter().zip(&sweep.frame) {
            let position = self.position_named(subscript, at)?;
            cell.push(self.writer.tape.offset(position, 1 - index.axis.start));
        }

        let earlier = sweep.earlier_cell(self.system, &mut self.writer, read, &cell, at);
        self.sweep = Some(sweep);
        earlier
    }

    /// Whether an expression reads an array that the present recurrence computes.
    pub(super) fn reads_sweep(&self, id: ExprId) -> bool {
        self.sweep.as_ref().is_some_and(|sweep| sweep.is_read_by(self.system, id))
    }

    /// The levels that the axes of the present recurrence have, which no loop may hide.
    pub(super) fn sweep_levels(&self) -> usize {
        self.sweep.as_ref().map_or(0, |sweep| sweep.frame.len())
    }
}
