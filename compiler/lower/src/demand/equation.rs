//! A variable from its equations: which cells each gives, and their values.

use super::lowerer::Lowerer;
use crate::analysis::equations::{Gives, Piece};
use crate::analysis::loops::{set_of, shared_frame};
use crate::axes::{Axes, Axis, extents, show_axes};
use crate::build::parts::{self, Part, Placement};
use crate::build::positions::own_cell;
use crate::place::{At, Binding, Scope, positions};
use crate::refusal::{Lowered, Refusal, every};
use crate::shape::align::misfit;
use crate::shape::checks::{check_extents, checked_range, checked_shape, is_partial, left_range, output_bindings};
use crate::shape::cover;
use esmc_model::{Faq, Node, Symbol, VarId};
use esmc_source::Diagnostic;
use esmc_tape::{Expr, Value};

/// An array that has been put together from equations.
pub struct Assembled {
    pub value: Value,
    /// The subscripts of a cell that none of them gives.
    pub gap: Option<Vec<i64>>,
}

impl Lowerer<'_> {
    /// The variable, over `background` or else zeros. A later piece overwrites an earlier one, except that initial
    /// conditions, which have a background, may not overlap.
    pub(super) fn assemble(
        &mut self,
        variable: VarId,
        pieces: &[Piece],
        background: Option<Value>,
    ) -> Lowered<Assembled> {
        let axes = match pieces.first() {
            Some(first) => self.in_piece(first, |this| checked_shape(&mut this.shapes(), variable))?,
            None => self.shapes().of_variable(variable),
        };
        let parts = every(pieces.iter().map(|piece| self.in_piece(piece, |this| this.part(piece, &axes))))?;

        let lens: Vec<i64> = axes.iter().map(|axis| axis.len).collect();
        let cover = cover::survey(&lens, &parts.iter().map(Part::block).collect::<Vec<_>>());
        if let Some(clash) = cover.repeat.or(cover.overlap.filter(|_| background.is_some())) {
            return self.in_piece(&pieces[clash.later], |_| Err(given_twice(&pieces[clash.earlier])));
        }

        let site = match pieces.first() {
            Some(first) => self.writer.piece_site(first),
            None => self.writer.declaration_site(variable),
        };
        let ty = self.system.precision(variable);
        let value = self.in_site(site, |this| Ok(parts::join(&mut this.writer, &axes, ty, &parts, background)))?;
        Ok(Assembled { value, gap: cover.gap })
    }

    /// What one piece gives of a variable with these axes.
    fn part(&mut self, piece: &Piece, axes: &[Axis]) -> Lowered<Part> {
        let Some(placement) = self.place(piece, axes)? else {
            let value = self.whole(piece, |this, at| this.cell(piece.rhs, at))?;
            return Ok(Part::whole(&mut self.writer.tape, value, axes));
        };
        let body = self.right_side(piece, &placement.frame, &placement.named_axes(axes))?;
        Part::placed(&mut self.writer, body, &placement, axes)
    }

    /// An array with the shape and precision of a piece's variable, whose cells `cell` gives.
    pub(super) fn whole(&mut self, piece: &Piece, cell: impl FnOnce(&mut Self, At) -> Lowered<Expr>) -> Lowered<Value> {
        self.in_piece(piece, |this| {
            let axes = checked_shape(&mut this.shapes(), piece.variable)?;
            let own_cell = own_cell(&mut this.writer.tape, &axes);
            let at = this.system.in_precision_of(piece.variable, At::TOP.cell_of(&axes, &own_cell));
            let body = cell(this, at)?;
            Ok(this.writer.map(&extents(&axes), body))
        })
    }

    /// The right side at one point of the frame. An array there aligns with `axes`, which are those of the frame.
    pub(super) fn right_side(&mut self, piece: &Piece, frame: &[Binding], axes: &[Axis]) -> Lowered<Expr> {
        let at = self.system.in_precision_of(piece.variable, At::TOP);
        if let Node::Faq(faq) = self.system.node(piece.rhs)
            && let Some(shared) = shared_frame(faq, frame)
        {
            let outputs = self.over_own_sets(piece, faq, shared)?;
            return self.reduce(piece.rhs, faq, &outputs, at);
        }
        self.cell(piece.rhs, at.within(frame).cell_of(axes, &positions(frame)))
    }

    /// The indices of the left side as members of the sets that the `faq` on the right draws them from, by which its
    /// joins and ragged ranges go.
    pub(super) fn over_own_sets(&mut self, piece: &Piece, faq: &Faq, mut frame: Scope) -> Lowered<Scope> {
        let model = self.system.model;
        for index in frame.iter_mut().filter(|index| set_of(faq, index.symbol).is_some()) {
            let axis = checked_range(&mut self.shapes(), piece.rhs, faq, index.symbol)?;
            let subscript = index.value(&mut self.writer.tape);
            let taken = self.writer.tape.range(subscript);
            if index.axis.len > 0 && (taken.lo < 1 || taken.hi > axis.len) {
                let name = model.exprs.name(index.symbol);
                let text = format!("on the left, `{name}` runs beyond {}", show_axes(model, &[axis]));
                return Err(Refusal::shape_mismatch(None, text));
            }
            *index = Binding { axis, position: self.writer.tape.offset(subscript, -1), ..*index };
        }
        Ok(frame)
    }

    /// Where a piece goes in a variable with these axes; nothing if it is the whole variable.
    pub(super) fn place(&mut self, piece: &Piece, axes: &[Axis]) -> Lowered<Option<Placement>> {
        if piece.is_whole() && piece.gives == Gives::Start {
            return self.place_partial_start(piece, axes);
        }
        if piece.is_whole() {
            check_extents(&mut self.shapes(), piece, axes)?;
            return Ok(None);
        }
        let placement = self.left_side(piece)?;
        if piece.subscripts.len() != axes.len() {
            let shape = show_axes(self.system.model, axes);
            let text = format!("the left side has {} subscripts for the shape {shape}", piece.subscripts.len());
            return Err(Refusal::shape_mismatch(None, text));
        }
        Ok(Some(placement))
    }

    /// The cells that the subscripts of a left side name.
    fn left_side(&mut self, piece: &Piece) -> Lowered<Placement> {
        let mut symbols: Vec<Symbol> = Vec::new();
        let mut axes = Axes::new();
        if let Some(domain) = piece.domain {
            for &symbol in domain.faq.output.iter().flatten() {
                symbols.push(symbol);
                axes.push(left_range(&mut self.shapes(), piece, domain, symbol)?);
            }
        }
        let own_cell = self.writer.checked_cell(&axes)?;
        let index = |k: usize| Binding { symbol: symbols[k], axis: axes[k], position: own_cell[k], member: None };
        let frame: Scope = (0..axes.len()).map(index).collect();

        let cell = self.positions_named(piece.subscripts, At::TOP.within(&frame))?;
        Ok(Placement { frame, cell })
    }

    /// An initial condition that is a `faq` with fewer cells than its state sets the cells at its own subscripts.
    fn place_partial_start(&mut self, piece: &Piece, axes: &[Axis]) -> Lowered<Option<Placement>> {
        let Node::Faq(faq) = self.system.node(piece.rhs) else { return Ok(None) };
        let own = self.shape(piece.rhs);
        if !is_partial(faq, &own, axes) {
            return Ok(None);
        }
        let own_cell = own_cell(&mut self.writer.tape, &own);
        let frame = output_bindings(&mut self.shapes(), piece.rhs, faq, &own_cell)?;
        // The ranges count in the state's subscripts, so an index set among them must be the state's own there.
        if own.iter().zip(axes).any(|(own, all)| own.conflicts_with(*all)) {
            return Err(misfit(self.system.model, piece.rhs, &own, axes));
        }
        let cell = frame.iter().map(|index| index.as_subscript(&mut self.writer.tape)).collect();
        Ok(Some(Placement { frame, cell }))
    }

    /// The least shape that holds every cell which the left sides of a variable name.
    pub(super) fn shape_of_left_sides(&mut self, variable: VarId) -> Axes {
        let own = &self.system.equations[variable];
        let mut axes = Axes::new();
        for piece in own.definitions.iter().chain(&own.rates).chain(&own.starts).filter(|piece| !piece.is_whole()) {
            if let Ok(placement) = self.in_piece(piece, |this| this.left_side(piece)) {
                placement.widen(&self.writer.tape, &mut axes);
            }
        }
        axes
    }
}

/// Refuses a piece that gives the same cells as an earlier one.
fn given_twice(earlier: &Piece) -> Refusal {
    let finding = if earlier.gives == Gives::Value {
        Diagnostic::unsupported("implicit_equation", "a second equation for the same cells is a constraint")
    } else {
        Diagnostic::invalid("conflicting_derivative", "two equations give the same cells")
    };
    Refusal::of_rule(None, finding.label(earlier.span, "the first"))
}
