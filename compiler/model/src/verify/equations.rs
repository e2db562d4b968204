//! Rules 11 to 13.

use super::rule::{Check, require};
use crate::terms::{Makeup, Part};
use crate::{Model, Reaction};

pub(super) fn attributions(model: &Model) -> Check {
    let mut is_used = vec![false; model.attributions.len()];
    for equation in [&model.equations, &model.initial_conditions, &model.initialization].into_iter().flatten() {
        let lhs = || model.show(equation.lhs);
        let mut pending = Vec::from_iter(Part::root(equation));
        while let Some(part) = pending.pop() {
            let makeup = part.try_makeup(model).ok_or_else(|| format!("the terms of `{}` do not add up", lhs()))?;
            let was_used = std::mem::replace(&mut is_used[part.attribution.index()], true);
            require!(!was_used || matches!(makeup, Makeup::Term(_)), "an attribution of `{}` is used twice", lhs());
            pending.extend(makeup.parts());
        }
    }
    Ok(())
}

pub(super) fn initial_conditions(model: &Model) -> Check {
    for equation in &model.initial_conditions {
        let has_subject = model.left_side(equation).subject().is_some();
        require!(has_subject, "the initial condition `{}` is about no one variable", model.show_equation(equation));
    }
    Ok(())
}

pub(super) fn reactions(model: &Model) -> Check {
    for Reaction { id, substrates, products, .. } in &model.reactions {
        require!(substrates.len() + products.len() > 0, "nothing takes part in the reaction `{id}`");
        for participant in substrates.iter().chain(products) {
            let amount = participant.stoichiometry;
            require!(amount > 0.0, "the reaction `{id}` has the stoichiometry {amount}");
        }
    }
    Ok(())
}
