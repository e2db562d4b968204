//! Which unknowns evolve, as far as the left sides and the events tell.

use crate::{Model, Subject, VarId};
use rustc_hash::FxHashMap;

/// Whether the model has a state: an unknown with a derivative, or one that events set.
pub fn has_states(model: &Model) -> bool {
    model.events.iter().any(|event| !event.affects.is_empty())
        || subjects(model).values().any(|subject| subject.is_rate)
}

/// Each variable that has an equation, and how the last of those speaks of it.
pub(super) fn subjects(model: &Model) -> FxHashMap<VarId, Subject> {
    let subjects = model.equations.iter().filter_map(|equation| model.left_side(equation).subject());
    subjects.map(|subject| (subject.variable, subject)).collect()
}
