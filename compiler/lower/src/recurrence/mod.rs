//! Recurrences: a `faq` whose body reads earlier cells of the variable that it defines, or of others in its group.
//!
//! | module | job |
//! |---|---|
//! | `reads` | one read of an earlier cell |
//! | `groups` | finds the arrays that read one another |
//! | `interleave` | makes one sweep of a group |

mod groups;
mod interleave;
mod reads;

pub use groups::Group;

use crate::analysis::subscripts;
use crate::context::{Lowered, Lowerer};
use crate::place::{At, Scope, axes_of, extents};
use crate::system::{Piece, shared_frame};
use esmc_model::{Faq, Node, VarId};
use esmc_tape::{Def, Expr, Value};

const ILL_FOUNDED: &str = "recurrence_not_wellfounded";
const UNSUPPORTED_FORM: &str = "recurrence_unsupported_form";

/// The definition of a recurrence, while it is lowered.
#[derive(Clone)]
pub struct Sweep {
    pub variable: VarId,
    /// The index along each axis of the variable.
    pub frame: Scope,
    /// The axis along which it reads earlier cells, once such a read has been met.
    axis: Option<usize>,
}

impl<'m> Lowerer<'m> {
    /// Whether the one equation of a variable reads cells of that variable.
    pub fn is_recurrence(&self, variable: VarId, piece: &Piece) -> bool {
        self.has_frame(piece) && subscripts(self.model, &self.traits, piece.rhs, |read| read == variable)
    }

    /// Whether a `faq` on either side of an equation gives it indices to sweep over.
    fn has_frame(&self, piece: &Piece) -> bool {
        piece.domain.is_some() || self.array_faq(piece).is_some()
    }

    /// The right side, if it is a `faq` that gives an array.
    fn array_faq(&self, piece: &Piece) -> Option<&'m Faq> {
        match &self.model.exprs[piece.rhs] {
            Node::Faq(faq) if !faq.output.is_empty() => Some(faq),
            _ => None,
        }
    }

    /// A recurrence that is in no group.
    pub fn recurrence(&mut self, variable: VarId, piece: &Piece) -> Lowered<Value> {
        let (sweep, body) = self.swept_cell(variable, piece)?;
        let def = sweep.axis.map_or(Def::Map(body), |axis| Def::Sweep { axis, reverse: false, body });
        Ok(self.tape.define(self.site.rule, &extents(&axes_of(&sweep.frame)), def))
    }

    /// One cell of a recurrence, with what its reads showed.
    fn swept_cell(&mut self, variable: VarId, piece: &Piece) -> Lowered<(Sweep, Expr)> {
        let frame = self.frame(variable, piece)?;
        self.site.sweep = Some(Sweep { variable, frame: frame.clone(), axis: None });
        let body = match self.array_faq(piece) {
            Some(faq) => self.reduce(piece.rhs, faq, &frame, self.top(variable)),
            None => self.right_side(variable, piece, &frame, &axes_of(&frame)),
        };
        let axis = self.site.sweep.take().and_then(|sweep| sweep.axis);
        Ok((Sweep { variable, frame, axis }, body?))
    }

    /// The index that runs along each axis of the variable. With no `faq` on the right, the left gives them.
    fn frame(&mut self, variable: VarId, piece: &Piece) -> Lowered<Scope> {
        let axes = self.checked_shape(variable)?;
        let cell = self.tape.axes(&extents(&axes));
        let faq = self.array_faq(piece);
        let frame = match (self.place(piece, &axes, false)?, faq) {
            (None, Some(faq)) => {
                let own = self.shape(piece.rhs);
                let places = self.places(piece.rhs, &own, At::TOP.cell_of(&axes, &cell))?;
                let aligned: Vec<Expr> =
                    places.iter().map(|place| place.map_or(self.tape.int(0), |k| cell[k])).collect();
                let outputs = self.output_bindings(piece.rhs, faq, &aligned)?;
                // The output indices may come in another order than the variable's axes.
                let along = |k: usize| outputs.get(places.iter().position(|&place| place == Some(k))?).copied();
                (0..axes.len()).map(along).collect()
            }
            (Some(placed), Some(faq)) if shared_frame(faq, &placed.frame).is_some() && placed.cell == cell => {
                Some(self.over_own_sets(piece, faq, &placed.frame)?)
            }
            (Some(placed), None) if placed.cell == cell => Some(placed.frame),
            _ => None,
        };
        let fits = |frame: &Scope| {
            extents(&axes_of(frame)) == extents(&axes) && faq.is_none_or(|faq| faq.output.len() == axes.len())
        };
        frame.filter(fits).ok_or_else(|| {
            let text =
                format!("a recurrence must be a `faq` over the whole of its variable, of shape {}", self.show(&axes));
            self.invalid(piece.rhs, UNSUPPORTED_FORM, text)
        })
    }
}
