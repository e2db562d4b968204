//! The budget of a state: what each reaction, and each other component, adds to it over a run.
//!
//! Each contributor gets a state of its own, whose rate is its terms. The state minus the sum of those is then constant,
//! and every method of integration keeps such a linear relation. So a budget closes whatever the steps, on any grid.
//! Each equation belongs to its contributor's component, so it follows that component when the model is split.

use crate::events::added::blank;
use crate::terms::Leaf;
use crate::{Array, ComponentId, Equation, ExprId, Model, Node, Real, VarId, VariableKind};
use esmc_source::Diagnostic;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// What adds to a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Contributor {
    /// The reaction at this position.
    Reaction(usize),
    /// All that a component adds, apart from its reactions.
    Component(ComponentId),
}

/// The states that a budget is read from.
#[derive(Clone, Debug)]
pub struct Account {
    /// The state that it is about.
    pub state: VarId,
    /// Each contributor, with the added state that sums its terms from 0.
    pub entries: Vec<(Contributor, VarId)>,
}

/// Adds the states for the budget of a variable, unless they are there.
pub fn add_budget(model: &mut Model, variable: VarId) -> Result<Account, Diagnostic> {
    let state = original(model, variable);
    let is_its_rate = |equation: &&Equation| {
        model.left_side(equation).subject().is_some_and(|subject| subject.is_rate && subject.variable == state)
    };
    let equations: Vec<Equation> = model.equations.iter().filter(is_its_rate).copied().collect();
    if equations.is_empty() {
        let message = format!("`{}` has no rate of change, and so no budget", model.variables[variable].name);
        return Err(Diagnostic::invalid("request", message));
    }
    let mut entries = Vec::new();
    for contributor in contributors(model, &equations) {
        entries.push((contributor, add_entry(model, state, contributor, &equations)));
    }
    Ok(Account { state, entries })
}

/// The variable that a coupling has made this one another name for, or else this one.
fn original(model: &Model, variable: VarId) -> VarId {
    let source = |equation: &Equation| match (&model.exprs[equation.lhs], &model.exprs[equation.rhs]) {
        (&Node::Var(name), &Node::Var(source)) if name == variable => Some(source),
        _ => None,
    };
    model.equations.iter().find_map(source).unwrap_or(variable)
}

fn contributors(model: &Model, equations: &[Equation]) -> BTreeSet<Contributor> {
    let positions: FxHashMap<usize, usize> = model.reactions.iter().map(|reaction| reaction.serial).zip(0..).collect();
    let mut contributors = BTreeSet::new();
    for leaf in equations.iter().flat_map(|equation| model.leaves(equation)) {
        match leaf.by_reaction(model) {
            Some((serials, _)) => {
                contributors.extend(serials.iter().map(|serial| Contributor::Reaction(positions[serial])))
            }
            None if model.exprs[leaf.value] == Node::Number(Real(0.0)) => {}
            None => _ = contributors.insert(Contributor::Component(leaf.component)),
        }
    }
    contributors
}

fn add_entry(model: &mut Model, state: VarId, contributor: Contributor, equations: &[Equation]) -> VarId {
    let (component, label) = match contributor {
        Contributor::Reaction(position) => {
            let reaction = &model.reactions[position];
            (reaction.component, format!("reaction {} ({})", position + 1, reaction.id))
        }
        Contributor::Component(component) => (component, model.components[component].name.clone()),
    };
    let name = format!("$budget({}, {label})", model.variables[state].name);
    if let Some(known) = model.variable_named(&name) {
        return known;
    }
    let mut variable = blank(model, name, VariableKind::Unknown, Some(state), model.variables[state].span);
    variable.default = Some(Array::scalar(0.0));
    let entry = model.variables.push(variable);

    for equation in equations {
        let span = equation.span;
        let lhs = model.substitute(equation.lhs, |model, node| {
            (*node == Node::Var(state)).then(|| model.exprs.add(Node::Var(entry), span))
        });
        let rhs = model.rebuild_terms(equation, |model, leaf| share(model, leaf, contributor));
        let rhs = rhs.unwrap_or_else(|| model.exprs.add(Node::Number(Real(0.0)), span));
        model.equations.push(Equation::new(lhs, rhs, component, span));
    }
    entry
}

/// A contributor's part of a term.
fn share(model: &Model, leaf: Leaf, contributor: Contributor) -> Option<ExprId> {
    match (contributor, leaf.by_reaction(model)) {
        (Contributor::Reaction(position), Some((serials, terms))) => {
            Some(terms[serials.binary_search(&model.reactions[position].serial).ok()?])
        }
        (Contributor::Component(component), None) => (leaf.component == component).then_some(leaf.value),
        _ => None,
    }
}
