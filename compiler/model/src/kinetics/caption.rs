//! A reaction in words.

use crate::{Model, Participant, Reaction};

/// A reaction's name, or else its equation.
pub fn caption(model: &Model, reaction: &Reaction) -> String {
    let participant = |&Participant { species, stoichiometry }: &Participant| {
        let name = model.variables[species].name.rsplit('.').next().unwrap_or_default();
        if stoichiometry == 1.0 { name.to_owned() } else { format!("{stoichiometry} {name}") }
    };
    let side = |side: &[Participant]| match side {
        [] => "nothing".to_owned(),
        _ => Vec::from_iter(side.iter().map(participant)).join(" + "),
    };
    reaction.name.clone().unwrap_or_else(|| format!("{} -> {}", side(&reaction.substrates), side(&reaction.products)))
}
