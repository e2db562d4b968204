//! One equation of a variable: which cells it gives, and their values.

use super::classify::Piece;
use crate::context::{Lowered, Lowerer};
use crate::place::{At, Axes, Axis, Binding, Scope, axes_of, cell_count, extents, lookup, positions, rebind};
use esmc_model::{Faq, Node, Range, VarId};
use esmc_source::Severity;
use esmc_tape::{Expr, Subs};

/// Where the cells of a piece go.
pub struct Placement {
    /// Its own indices, as the axes of a statement.
    pub frame: Scope,
    /// The cell of the variable, in terms of those.
    pub cell: Subs,
}

impl Placement {
    /// The axes of the frame. An index that runs along the whole of an axis of the variable takes that axis's name.
    pub fn named_axes(&self, variable_axes: &[Axis]) -> Axes {
        let axis = |index: &Binding| {
            let is_along =
                |&(&position, axis): &(&Expr, &Axis)| position == index.position && axis.len == index.axis.len;
            match self.cell.iter().zip(variable_axes).find(is_along) {
                Some((_, &axis)) if axis.declared && axis.len > 1 && !index.axis.declared => axis,
                _ => index.axis,
            }
        };
        self.frame.iter().map(axis).collect()
    }
}

/// The indices of a `faq` on the right, if they have the names of those on the left, whose values they then take.
pub fn shared_frame(faq: &Faq, frame: &[Binding]) -> Option<Scope> {
    let shared: Scope = faq.output.iter().flatten().map(|&symbol| lookup(frame, symbol)).collect::<Option<_>>()?;
    (shared.len() == frame.len() && !frame.is_empty() && !faq.distinct).then_some(shared)
}

impl Lowerer<'_> {
    /// The least shape that holds every cell which some pieces give.
    pub(super) fn written_shape(&mut self, pieces: &[Piece]) -> Axes {
        let mut axes = Axes::new();
        for piece in pieces.iter().filter(|piece| !piece.subscripts.is_empty()) {
            let Ok(Placement { frame, cell }) = self.in_piece(piece, |this| this.placement(piece)) else { continue };
            axes.resize(axes.len().max(cell.len()), Axis::plain(0));
            for (axis, &position) in axes.iter_mut().zip(&cell).filter(|_| cell_count(&axes_of(&frame)) > 0) {
                let len = self.tape.range(position).hi.saturating_add(1);
                let along = frame.iter().find(|binding| binding.position == position && binding.axis.len == len);
                if len > axis.len {
                    *axis = Axis { set: along.and_then(|binding| binding.axis.set), ..Axis::plain(len) };
                }
            }
        }
        axes
    }

    fn placement(&mut self, piece: &Piece) -> Lowered<Placement> {
        let mut frame = Scope::new();
        if let Some((id, faq)) = piece.domain {
            for &symbol in faq.output.iter().flatten() {
                let declares =
                    |faq: &Faq| faq.ranges.iter().any(|(s, range)| *s == symbol && *range != Range::Inferred);
                let axis = match &self.model.exprs[piece.rhs] {
                    Node::Faq(right) if !declares(faq) && declares(right) => {
                        self.range_axis(piece.rhs, right, symbol)?
                    }
                    _ => self.range_axis(id, faq, symbol)?,
                };
                frame.push(Binding { symbol, axis, position: self.tape.int(0), member: None });
            }
        }
        self.check_size(&axes_of(&frame))?;
        let frame = rebind(&frame, &self.tape.axes(&extents(&axes_of(&frame))));
        let cell =
            piece.subscripts.iter().map(|&id| self.position(id, At::TOP.within(&frame))).collect::<Lowered<_>>()?;
        Ok(Placement { frame, cell })
    }

    /// Where a piece goes; nothing for one that is the whole variable.
    pub fn place(&mut self, piece: &Piece, axes: &[Axis], is_initial: bool) -> Lowered<Option<Placement>> {
        if piece.subscripts.is_empty() {
            return if is_initial { self.partial(piece, axes) } else { self.check_extents(piece, axes).map(|()| None) };
        }
        let placement = self.placement(piece)?;
        if piece.subscripts.len() != axes.len() {
            let text =
                format!("the left side has {} subscripts for the shape {}", piece.subscripts.len(), self.show(axes));
            return Err(self.invalid(None, "array_shape_mismatch", text));
        }
        Ok(Some(placement))
    }

    /// Refuses a `faq` that is the whole right side, and whose ranges leave cells of the variable out.
    fn check_extents(&mut self, piece: &Piece, axes: &[Axis]) -> Lowered<()> {
        let Node::Faq(faq) = &self.model.exprs[piece.rhs] else { return Ok(()) };
        let own = self.shape(piece.rhs);
        // Index sets align by name and not by position, and the `1` of `output_idx` asks to be spread.
        let is_by_name = own.iter().zip(axes).any(|(own, all)| own.set.is_some() && own.set != all.set);
        let is_short = |k: usize| faq.output.get(k).is_some_and(Option::is_some) && own[k].len < axes[k].len;
        // A rate may repeat along the axes that it lacks. The ranges of a definition are the variable's extents.
        let lacks_axes =
            !piece.is_rate && !own.is_empty() && own.len() < axes.len() && own.iter().all(|axis| axis.set.is_none());
        if is_by_name || !(lacks_axes || (0..own.len().min(axes.len())).any(is_short)) {
            return Ok(());
        }
        let text = format!("a `faq` of shape {} leaves cells of {} without a value", self.show(&own), self.show(axes));
        let finding = self.finding(Severity::Invalid, Some(piece.rhs), "array_shape_mismatch", text);
        Err(self.record(finding.advise("`makearray` puts a `faq` at its own subscripts, among zeros")))
    }

    /// An initial condition that is a `faq` with fewer cells than its state sets the cells at its own subscripts.
    fn partial(&mut self, piece: &Piece, axes: &[Axis]) -> Lowered<Option<Placement>> {
        let Node::Faq(faq) = &self.model.exprs[piece.rhs] else { return Ok(None) };
        let own = self.shape(piece.rhs);
        let is_part = own.len() == axes.len()
            && cell_count(&own) < cell_count(axes)
            && own.iter().zip(axes).all(|(own, all)| own.len <= all.len);
        if !is_part || faq.output.contains(&None) || own.iter().all(|axis| axis.set.is_some()) {
            return Ok(None);
        }
        let position = self.tape.axes(&extents(&own));
        let frame = self.output_bindings(piece.rhs, faq, &position)?;
        // The ranges count in the state's subscripts, so an index set among them must be the state's own there.
        if own.iter().zip(axes).any(|(own, all)| own.conflicts_with(*all)) {
            return Err(self.misfit(piece.rhs, &own, axes));
        }
        let cell = frame.iter().map(|binding| {
            let subscript = binding.value(&mut self.tape);
            self.tape.offset(subscript, -1)
        });
        Ok(Some(Placement { cell: cell.collect(), frame }))
    }

    /// The indices of the left side as members of the sets that the `faq` on the right draws them from, by which its
    /// joins and ragged ranges go.
    pub fn over_own_sets(&mut self, piece: &Piece, faq: &Faq, frame: &[Binding]) -> Lowered<Scope> {
        let mut frame = Scope::from_slice(frame);
        for binding in &mut frame {
            if faq.ranges.iter().any(|(symbol, range)| *symbol == binding.symbol && matches!(range, Range::Set(..))) {
                let (axis, subscript) =
                    (self.range_axis(piece.rhs, faq, binding.symbol)?, binding.value(&mut self.tape));
                let taken = self.tape.range(subscript);
                if binding.axis.len > 0 && (taken.lo < 1 || taken.hi > axis.len) {
                    let (name, set) = (self.model.exprs.name(binding.symbol), self.show(&[axis]));
                    return Err(self.invalid(
                        None,
                        "array_shape_mismatch",
                        format!("on the left, `{name}` runs beyond {set}"),
                    ));
                }
                *binding = Binding { axis, position: self.tape.offset(subscript, -1), ..*binding };
            }
        }
        Ok(frame)
    }

    /// The right side at one point of the frame. An array there aligns with `axes`, which are those of the frame.
    pub fn right_side(&mut self, variable: VarId, piece: &Piece, frame: &[Binding], axes: &[Axis]) -> Lowered<Expr> {
        let at = self.top(variable);
        if let Node::Faq(faq) = &self.model.exprs[piece.rhs]
            && let Some(shared) = shared_frame(faq, frame)
        {
            let shared = self.over_own_sets(piece, faq, &shared)?;
            return self.reduce(piece.rhs, faq, &shared, at);
        }
        self.cell(piece.rhs, at.within(frame).cell_of(axes, &positions(frame)))
    }
}
