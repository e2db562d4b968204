//! What the parts of a document claim about units.

use crate::flatten::Flattener;
use esmc_model::{ComponentId, ExprId, Node, Trigger, UpdateValue, VarId, When};
use esmc_source::Span;

/// A claim, and where it is made.
pub struct Site {
    pub claim: Claim,
    pub component: ComponentId,
    pub span: Span,
}

pub enum Claim {
    /// The two sides have one unit.
    Equation {
        lhs: ExprId,
        rhs: ExprId,
    },
    /// The rate times each substrate to its order is a tendency of each species that changes.
    Reaction {
        rate: ExprId,
        substrates: Vec<(VarId, f64)>,
        changed: Vec<VarId>,
    },
    /// A coupling gives this value to a variable or to its derivative.
    Feeds {
        target: ExprId,
        value: ExprId,
    },
    /// A coupling multiplies a tendency by this.
    Scales(ExprId),
    Merges(Merger),
    /// An event or an update sets a variable.
    Sets {
        target: ExprId,
        value: ExprId,
    },
    /// A variable is bounded by another.
    Bounds {
        target: ExprId,
        value: ExprId,
    },
    /// An expression of any unit, such as a condition, is sound within.
    Sound(ExprId),
}

/// A coupling makes one variable of two, and multiplies the absorbed one's equation by a factor.
#[derive(Clone, Copy)]
pub struct Merger {
    pub absorbed: VarId,
    pub survivor: VarId,
    pub factor: f64,
}

impl Claim {
    /// Whether it is an equation or a rate of a component.
    pub fn is_authored(&self) -> bool {
        matches!(self, Claim::Equation { .. } | Claim::Reaction { .. })
    }

    pub fn exprs(&self) -> Vec<ExprId> {
        match *self {
            Claim::Equation { lhs, rhs } => vec![lhs, rhs],
            Claim::Feeds { target, value } | Claim::Sets { target, value } | Claim::Bounds { target, value } => {
                vec![target, value]
            }
            Claim::Reaction { rate: only, .. } | Claim::Scales(only) | Claim::Sound(only) => vec![only],
            Claim::Merges(_) => Vec::new(),
        }
    }
}

impl Flattener<'_, '_> {
    pub(in crate::flatten) fn claim(&mut self, claim: Claim, component: ComponentId, span: Span) {
        self.sites.push(Site { claim, component, span });
    }

    /// Claims that a coupling's `value` suits `target`.
    pub(in crate::flatten) fn claim_feeds(&mut self, target: VarId, value: ExprId, span: Span) {
        let component = self.model.variables[target].component;
        let target = self.add(Node::Var(target), span);
        self.claim(Claim::Feeds { target, value }, component, span);
    }

    /// Claims that two variables that a coupling merges have one unit, but for `factor`.
    pub(in crate::flatten) fn claim_merges(&mut self, absorbed: VarId, survivor: VarId, factor: f64, span: Span) {
        let component = self.model.variables[absorbed].component;
        self.claim(Claim::Merges(Merger { absorbed, survivor, factor }), component, span);
    }

    /// The model holds these as they were written, so they need not have been claimed as they were read.
    pub(super) fn claim_events_and_bounds(&mut self) {
        for event in self.model.events.clone() {
            let (conditions, falling) = match &event.when {
                When::Continuous { conditions, falling, .. } => (conditions.clone(), falling.as_deref()),
                When::Discrete(trigger) => (condition_of(trigger).into_iter().collect(), None),
            };
            let affects = || event.affects.iter().chain(falling.unwrap_or_default());
            for affect in affects() {
                self.claim_sets(affect.target, affect.value, affect.span);
            }
            // A coupling's event has no component, and runs with what it sets.
            let setting = affects().map(|affect| self.model.variables[affect.target].component).next();
            let Some(component) = event.component.or(setting) else { continue };
            conditions.into_iter().for_each(|condition| self.claim(Claim::Sound(condition), component, event.span));
        }
        for id in self.model.variables.ids() {
            let variable = &self.model.variables[id];
            let (component, span, bounds) = (variable.component, variable.span, variable.bound_variables);
            for update in variable.updates.clone() {
                if let Some(condition) = condition_of(&update.trigger) {
                    self.claim(Claim::Sound(condition), component, update.span);
                }
                if let UpdateValue::Expression(value) = update.value {
                    self.claim_sets(id, value, update.span);
                }
            }
            for bound in bounds.into_iter().flatten() {
                let [target, value] = [id, bound].map(|variable| self.add(Node::Var(variable), span));
                self.claim(Claim::Bounds { target, value }, component, span);
            }
        }
    }

    fn claim_sets(&mut self, target: VarId, value: ExprId, span: Span) {
        let component = self.model.variables[target].component;
        let target = self.add(Node::Var(target), span);
        self.claim(Claim::Sets { target, value }, component, span);
    }
}

fn condition_of(trigger: &Trigger) -> Option<ExprId> {
    match trigger {
        Trigger::Condition(condition) | Trigger::Crossing(condition, _) => Some(*condition),
        _ => None,
    }
}
