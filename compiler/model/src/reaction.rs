//! Reactions, as their documents list them.

use crate::ids::{ComponentId, ExprId, VarId};
use esmc_source::Span;

/// One reaction. It only describes: the equations of its species hold its effect already.
#[derive(Clone, Debug)]
pub struct Reaction {
    /// The reaction system that lists it.
    pub component: ComponentId,
    /// Its place among all reactions of the document, including any that the model has left out.
    pub serial: usize,
    /// Its `id`.
    pub id: String,
    /// Its name, if it has one.
    pub name: Option<String>,
    /// What it consumes, in the document's order. A species may occur twice, and among the products too.
    pub substrates: Vec<Participant>,
    /// What it makes, in the document's order.
    pub products: Vec<Participant>,
    /// The rate law as written, which mass action multiplies by each substrate to its order.
    pub rate: ExprId,
    /// That product, with any substrate that the law divides by cancelled.
    pub speed: ExprId,
    /// The reaction in its document.
    pub span: Span,
}

/// A substrate or a product of a reaction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Participant {
    /// The species, which is a parameter if it is constant.
    pub species: VarId,
    /// How much of it takes part, which is positive.
    pub stoichiometry: f64,
}
