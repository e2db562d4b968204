//! Equations, and who wrote which part of a right side that couplings have put together.

use crate::ids::{AttributionId, ComponentId, ExprId, SumId};
use esmc_source::Span;

/// `lhs = rhs`. Reactions arrive as one `D(species) = sum` for each species that is not constant.
#[derive(Clone, Copy, Debug)]
pub struct Equation {
    /// The left side.
    pub lhs: ExprId,
    /// The right side.
    pub rhs: ExprId,
    /// The component that wrote the equation. Couplings may have added terms of others.
    pub component: ComponentId,
    /// Who wrote which part of the right side, unless `component` wrote all of it and no reaction did.
    pub attribution: Option<AttributionId>,
    /// The equation in its document.
    pub span: Span,
}

impl Equation {
    /// An equation that is all the work of one component.
    pub fn new(lhs: ExprId, rhs: ExprId, component: ComponentId, span: Span) -> Self {
        Self { lhs, rhs, component, attribution: None, span }
    }
}

/// Who wrote a part of a right side.
///
/// Attributions form a tree that mirrors the top of the expression, node for node. They name no expression, so the
/// sum stays as the couplings nested it, and rewriting the inside of a term or renumbering leaves them true.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attribution {
    /// Any expression, all of which this component wrote.
    Term(ComponentId),
    /// What this component's reactions add to a species: a sum with a term for each, or the term of the only one.
    Reactions(ComponentId, SumId),
    /// `a + b`, where a coupling added `b` to what was there.
    Sum([AttributionId; 2]),
    /// `factor * a`, where a composition turned `a` into the units of the sum that it joined.
    Converted(AttributionId),
    /// `a * factor`, where a connector from this component multiplied all that was there.
    Scaled(AttributionId, ComponentId),
}
