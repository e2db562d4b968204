//! The claims of events, updates and bounds. No coupling changes these, so they need not be noted as they are read.

use crate::flatten::draft::{Claims, Graph, Relation, Store};
use esmc_model::{Event, ExprId, Trigger, UpdateValue, VarId, Variable, When};

pub fn complete_claims(mut claims: Claims, events: &[Event], store: &mut Store) -> Claims {
    for event in events {
        claim_event(event, store, &mut claims);
    }
    for (id, variable) in store.variables.iter() {
        claim_declaration(id, variable, &mut store.graph, &mut claims);
    }
    claims
}

fn claim_event(event: &Event, store: &mut Store, claims: &mut Claims) {
    for affect in event.all_affects() {
        let target = store.graph.variable(affect.target, affect.span);
        claims.add(
            Relation::Sets { target, value: affect.value },
            store.variables[affect.target].component,
            affect.span,
        );
    }
    // A coupling's event has no component, and runs with what it sets.
    let affected = event.all_affects().next().map(|affect| store.variables[affect.target].component);
    let Some(component) = event.component.or(affected) else { return };
    let conditions = match &event.when {
        When::Continuous { conditions, .. } => conditions.clone(),
        When::Discrete(trigger) => Vec::from_iter(condition_of(trigger)),
    };
    for condition in conditions {
        claims.add(Relation::Sound(condition), component, event.span);
    }
}

fn claim_declaration(id: VarId, variable: &Variable, graph: &mut Graph, claims: &mut Claims) {
    for update in &variable.updates {
        if let Some(condition) = condition_of(&update.trigger) {
            claims.add(Relation::Sound(condition), variable.component, update.span);
        }
        if let UpdateValue::Expression(value) = update.value {
            claims.add(
                Relation::Sets { target: graph.variable(id, update.span), value },
                variable.component,
                update.span,
            );
        }
    }
    for bound in variable.bound_variables.into_iter().flatten() {
        let target = graph.variable(id, variable.span);
        let value = graph.variable(bound, variable.span);
        claims.add(Relation::Bounds { target, value }, variable.component, variable.span);
    }
}

fn condition_of(trigger: &Trigger) -> Option<ExprId> {
    match trigger {
        Trigger::Condition(condition) | Trigger::Crossing(condition, _) => Some(*condition),
        _ => None,
    }
}
