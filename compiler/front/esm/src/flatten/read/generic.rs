//! Equations and events that mention the placeholder. Each is read once for each state that a composition gives it.

use super::events::Timing;
use crate::json::Json;
use crate::term::PLACEHOLDER;
use esmc_model::{ComponentId, VarId};
use rustc_hash::FxHashSet;

pub struct Generic {
    pub json: Json,
    pub component: ComponentId,
    pub form: Form,
    /// The states that it has been read for.
    pub served: FxHashSet<VarId>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Equation,
    Event(Timing),
}

impl Generic {
    /// `None` if `json` does not mention the placeholder.
    pub fn of(json: &Json, component: ComponentId, form: Form) -> Option<Generic> {
        json.mentions(PLACEHOLDER).then(|| Generic {
            json: json.clone(),
            component,
            form,
            served: FxHashSet::default(),
        })
    }
}
