//! Reads the equations of a component into drafts, which couplings may still add to.

use super::Flattener;
use super::initial::Initial;
use super::marker::unmarked;
use super::merge::Generic;
use super::resolve::{Place, Scope};
use super::units::Claim;
use crate::json::Json;
use crate::term::Term;
use crate::version::{self, Version};
use esmc_model::{ComponentId, Equation, ExprId, Node, VarId};
use esmc_source::Span;

/// An equation while couplings are applied.
#[derive(Clone, Copy)]
pub struct Draft {
    pub lhs: ExprId,
    /// `None` is a sum of no terms.
    pub rhs: Option<ExprId>,
    /// The right side with only the terms of the components that the caller chose.
    pub kept: Option<ExprId>,
    pub target: Option<Target>,
    pub author: ComponentId,
    /// The component whose equation a later coupling takes it for.
    pub system: ComponentId,
    pub span: Span,
    /// Whether a coupling has added it to another.
    pub absorbed: bool,
}

/// What a left side defines.
#[derive(Clone, Copy, PartialEq)]
pub struct Target {
    pub variable: VarId,
    pub is_tendency: bool,
}

/// The two sides of an equation.
pub struct Sides {
    pub lhs: ExprId,
    pub rhs: ExprId,
    pub is_initial: bool,
}

impl Flattener<'_, '_> {
    pub(super) fn read_component(&mut self, component: ComponentId) {
        let (part, scope) = (&self.assembly.parts[component], Scope::of(component));
        for json in part.json.list(if part.has_reactions { "constraint_equations" } else { "equations" }) {
            if !self.hold_if_generic(Generic::equation(&json, component)) {
                self.read_equation(&json, scope).inspect(|sides| self.add_equation(sides, component, &json));
            }
        }
        for json in part.json.list("initialization_equations") {
            let Some(Sides { lhs, rhs, .. }) = self.read_equation(&json, scope) else { continue };
            self.initials.push(Initial {
                equation: Equation { lhs, rhs, component, span: json.span() },
                json,
                is_listed: true,
            });
        }
        for guess in part.json.map("guesses") {
            self.expression(&guess.value, scope);
        }
        if part.has_reactions {
            self.read_reactions(component);
        }
        self.read_events(component);
    }

    pub(super) fn read_equation(&mut self, json: &Json, scope: Scope) -> Option<Sides> {
        json.fields(&["lhs", "rhs", "_comment"])?;
        let [left, right] = ["lhs", "rhs"].map(|key| {
            let side = json.need(key)?;
            let term = self.session.terms.read(&side)?;
            Some((self.rewrite(term, side.span(), scope)?, side.span()))
        });
        let ((left, left_span), (right, right_span)) = left.zip(right)?;
        let [on_left, on_right] = [left, right].map(|side| self.session.terms.contains(side).initial);
        if on_right {
            version::since(json, Version::GENERAL_IC, "misplaced_ic", "`ic` on a right side", right_span);
        }
        let is_initial = on_left || on_right;
        let scope = if is_initial { scope.at(Place::InitialValue) } else { scope };
        self.site = right_span;
        // In `faq[k](D(v[k])) = k`, the left side binds an index of the right, unless a variable has that name.
        let lent = match (&*self.session.terms.get(left), &*self.session.terms.get(right)) {
            (_, Term::Op(right)) if &*right.op == "faq" => Vec::new(),
            (Term::Op(left), _) => self.output_indices(left)?,
            _ => Vec::new(),
        };
        let lent: Vec<_> = lent.into_iter().flatten().filter(|index| self.meaning(index, scope).is_none()).collect();
        let right_scope = self.resolved.enter(scope, lent);
        let rhs = self.resolve(right, right_scope);
        // In `v[k] = faq[k](..)`, the right side binds the subscripts of the left.
        let indices = match (&*self.session.terms.get(left), &*self.session.terms.get(right)) {
            (Term::Op(left), Term::Op(right)) if &*left.op != "faq" => self.output_indices(right)?,
            _ => Vec::new(),
        };
        let scope = self.resolved.enter(scope, indices.into_iter().flatten());
        self.site = left_span;
        let sides = Sides { lhs: self.resolve(left, scope)?, rhs: rhs?, is_initial };
        self.claim(Claim::Equation { lhs: sides.lhs, rhs: sides.rhs }, scope.component?, json.span());
        Some(sides)
    }

    pub(super) fn add_equation(&mut self, sides: &Sides, component: ComponentId, json: &Json) {
        let (lhs, rhs, span) = (sides.lhs, sides.rhs, json.span());
        if !sides.is_initial {
            let draft = self.draft(lhs, Some(rhs), component, span);
            self.push_draft(draft);
        } else if self.assembly.parts[component].has_reactions {
            json.fail::<()>("ic_in_reaction_system", "an `ic` equation belongs in a model, naming the species in full");
        } else {
            self.initials.push(Initial {
                equation: Equation { lhs, rhs, component, span },
                json: json.clone(),
                is_listed: false,
            });
        }
    }

    pub(super) fn draft(&self, lhs: ExprId, rhs: Option<ExprId>, author: ComponentId, span: Span) -> Draft {
        let target = self.target(lhs);
        let is_dropped = target.is_some_and(|target| target.is_tendency) && !self.is_chosen(author);
        Draft { lhs, rhs, kept: rhs.filter(|_| !is_dropped), target, author, system: author, span, absorbed: false }
    }

    pub(super) fn push_draft(&mut self, draft: Draft) {
        if let Some(target) = draft.target {
            self.defining.entry(target.variable).or_default().push(self.drafts.len());
        }
        self.drafts.push(draft);
    }

    /// Whether the caller keeps this component's terms.
    pub(super) fn is_chosen(&self, component: ComponentId) -> bool {
        self.only.is_empty() || self.only.iter().any(|&chosen| self.is_within(component, chosen))
    }

    /// The variable that a left side defines, under any subscripts, loops and derivative.
    pub(super) fn target(&self, mut lhs: ExprId) -> Option<Target> {
        let mut is_tendency = false;
        loop {
            lhs = match &self.model.exprs[unmarked(lhs, &self.model.exprs)] {
                Node::Var(variable) => return Some(Target { variable: self.current(*variable), is_tendency }),
                Node::Derivative(inner) if !std::mem::replace(&mut is_tendency, true) => *inner,
                Node::Index(array, _) => *array,
                Node::Faq(faq) => faq.body,
                _ => return None,
            }
        }
    }

    /// The drafts that define a variable, as positions.
    pub(super) fn definitions(&self, variable: VarId) -> Vec<usize> {
        self.defining
            .get(&variable)
            .into_iter()
            .flatten()
            .copied()
            .filter(|&draft| !self.drafts[draft].absorbed)
            .collect()
    }

    /// `D(variable)`.
    pub(super) fn tendency_of(&mut self, variable: VarId, span: Span) -> ExprId {
        let state = self.add(Node::Var(variable), span);
        self.add(Node::Derivative(state), span)
    }
}
