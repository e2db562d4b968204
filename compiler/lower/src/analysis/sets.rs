//! What decides the size of an index set.

use crate::axes::Axis;
use esmc_model::{ExprId, Model, Node, SetId, SetKind};

/// The node whose members a set has, if it is derived and is no ring. They are found while compiling.
pub fn producer_of(model: &Model, set: SetId) -> Option<ExprId> {
    let SetKind::Derived { producer, .. } = model.sets[set].kind else { return None };
    ring_of(model, set).is_none().then_some(producer)
}

/// The `intersect_polygon` whose vertices a set counts, if it is a ring. They are found at run time.
pub fn ring_of(model: &Model, set: SetId) -> Option<ExprId> {
    let SetKind::Derived { producer, .. } = model.sets[set].kind else { return None };
    matches!(model.exprs[producer], Node::IntersectPolygon(..)).then_some(producer)
}

/// The set that names the members which a node produces.
pub fn set_produced_by(model: &Model, id: ExprId) -> Option<SetId> {
    model.sets.ids().find(|&set| matches!(model.sets[set].kind, SetKind::Derived { producer, .. } if producer == id))
}

pub fn is_ragged(model: &Model, set: SetId) -> bool {
    matches!(model.sets[set].kind, SetKind::Ragged { .. })
}

/// Whether every index along an axis takes all its values.
pub fn has_fixed_size(model: &Model, axis: Axis) -> bool {
    axis.set.is_none_or(|set| !is_ragged(model, set) && ring_of(model, set).is_none())
}
