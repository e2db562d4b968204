//! What the components say, and the couplings add to.

use super::claims::Claims;
use super::equations::Drafts;
use crate::json::Json;
use esmc_model::{Equation, Event, Reaction};

pub struct System {
    pub drafts: Drafts,
    pub reactions: Vec<Reaction>,
    pub initials: Vec<Initial>,
    pub events: Vec<Event>,
    pub claims: Claims,
}

/// An equation that holds at the start only.
pub struct Initial {
    pub equation: Equation,
    pub json: Json,
    /// Whether it is one of `initialization_equations`, where every unknown means its starting value.
    pub is_listed: bool,
}
