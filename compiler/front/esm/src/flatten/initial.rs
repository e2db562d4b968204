//! Sorts the equations that hold at the start of a run into explicit initial values and implicit constraints.
//!
//! In the final model, a state that such an equation reads is that state's starting value.

use super::Flattener;
use super::marker::Marker;
use crate::json::Json;
use crate::version::Version;
use esmc_model::{Array, ComponentId, Equation, ExprId, Kind, Node, VarId};
use esmc_source::Diagnostic;
use rustc_hash::FxHashSet;

/// An equation that holds at the start only.
pub struct Initial {
    pub equation: Equation,
    pub json: Json,
    /// Whether it is one of `initialization_equations`, where every unknown means its starting value.
    pub is_listed: bool,
}

impl Flattener<'_, '_> {
    pub(super) fn sort_initial_equations(&mut self) {
        let drafts = self.drafts.iter().filter(|draft| draft.target.is_some_and(|target| target.is_tendency));
        let evolving: FxHashSet<ComponentId> = drafts.flat_map(|draft| [draft.author, draft.system]).collect();
        let mut stateless = FxHashSet::default();
        for initial in std::mem::take(&mut self.initials) {
            // Without a time derivative there is no run to start, and these are only guesses for a solver.
            let is_guess = initial.is_listed && !evolving.contains(&initial.equation.component);
            self.sort_initial(&initial, is_guess, &mut stateless);
        }
    }

    fn sort_initial(
        &mut self,
        Initial { equation, json, is_listed }: &Initial,
        is_guess: bool,
        stateless: &mut FxHashSet<ExprId>,
    ) -> Option<()> {
        let is_general = !is_listed && json.version() >= Version::GENERAL_IC;
        let Equation { lhs, rhs, .. } = *equation;
        let started = |side| if *is_listed { self.target(side).map(|_| side) } else { self.started(side) };
        let solved = [(lhs, rhs), (rhs, lhs)].map(|(side, value)| Some((self.target(started(side)?)?, side, value)));
        let mut solved = solved.into_iter().take(if is_general { 2 } else { 1 }).flatten();
        let first = solved.clone().next();
        if let Some((target, _, value)) =
            first.filter(|form| self.model.variables[form.0.variable].kind == Kind::Parameter)
        {
            json.check(!is_general, "ic_invalid_argument", "a parameter has no starting value; give it a `default`")?;
            let Node::Number(number) = self.model.exprs[value] else {
                return json.fail("ic_invalid_argument", "a parameter can only be started at a number");
            };
            self.model.variables[target.variable].default = Some(Array::scalar(number.0));
            return Some(());
        }
        if !is_listed {
            self.check_reads_no_state(equation, json, stateless)?;
        }
        let explicit = match (is_general || *is_listed, first) {
            _ if is_guess && first.is_some() => return Some(()),
            (false, Some(form)) => Some(form),
            _ => solved.find(|(target, ..)| !target.is_tendency && self.is_state(target.variable)),
        };
        match explicit {
            Some((_, lhs, rhs)) => self.model.initial_conditions.push(Equation { lhs, rhs, ..*equation }),
            None => self.model.initialization.push(*equation),
        }
        Some(())
    }

    /// The side, if it is the starting value of some cells of one variable.
    fn started(&self, side: ExprId) -> Option<ExprId> {
        let exprs = &self.model.exprs;
        let mut layers = std::iter::successors(Some(side), |&id| match &exprs[id] {
            Node::Index(array, _) => Some(*array),
            Node::Faq(faq) => Some(faq.body),
            _ => None,
        });
        layers.any(|id| matches!(Marker::of(id, exprs), Some((Marker::Start, _)))).then_some(side)
    }

    fn is_state(&self, variable: VarId) -> bool {
        let is_tendency = |draft: usize| self.drafts[draft].target.is_some_and(|target| target.is_tendency);
        self.definitions(variable).into_iter().any(is_tendency)
    }

    fn check_reads_no_state(&self, equation: &Equation, json: &Json, stateless: &mut FxHashSet<ExprId>) -> Option<()> {
        let is_general = json.version() >= Version::GENERAL_IC;
        let Some(chain) = self.path_to(&[equation.lhs, equation.rhs], |variable| self.is_state(variable), stateless)
        else {
            return Some(());
        };
        let names: Vec<&str> = chain.iter().map(|&variable| self.model.variables[variable].name.as_str()).collect();
        let message = format!("this holds at the start only, and reads `{}`, a state", names.join("`, which reads `"));
        let advice = format!(
            "{}write `ic({})` for its starting value",
            if is_general { "" } else { "declare format 2.5.0, and " },
            names[0]
        );
        self.findings.fail(Diagnostic::invalid("ic_reads_state", message).at(equation.span).advise(advice))
    }

    /// The observed variables through which `roots` read a `wanted` variable outside any `ic`, and then that variable.
    /// `seen` holds nodes that are known to lead to none, so that a series of searches passes each once.
    pub(super) fn path_to(
        &self,
        roots: &[ExprId],
        wanted: impl Fn(VarId) -> bool,
        seen: &mut FxHashSet<ExprId>,
    ) -> Option<Vec<VarId>> {
        let exprs = &self.model.exprs;
        // Each variable that was passed, with the position of the one that reads it.
        let mut trail: Vec<(VarId, Option<usize>)> = Vec::new();
        let mut pending: Vec<_> = roots.iter().map(|&root| (root, None)).collect();
        while let Some((id, reader)) = pending.pop() {
            if !seen.insert(id) || matches!(Marker::of(id, exprs), Some((Marker::Start, _))) {
                continue;
            }
            // The derivative of a state reads what its tendency reads.
            if let Some(target) = self
                .target(id)
                .filter(|target| matches!(exprs[id], Node::Derivative(_)) && self.is_state(target.variable))
            {
                pending.extend(
                    self.definitions(target.variable)
                        .into_iter()
                        .filter_map(|draft| Some((self.drafts[draft].rhs?, reader))),
                );
                continue;
            }
            let Node::Var(variable) = exprs[id] else {
                exprs[id].for_each_operand(|operand| pending.push((operand, reader)));
                continue;
            };
            let (variable, position) = (self.current(variable), trail.len());
            trail.push((variable, reader));
            if wanted(variable) {
                let mut chain: Vec<_> =
                    std::iter::successors(Some(position), |&link| trail[link].1).map(|link| trail[link].0).collect();
                chain.reverse();
                seen.clear();
                return Some(chain);
            }
            let definitions = self.definitions(variable).into_iter().filter(|_| !self.is_state(variable));
            pending.extend(definitions.filter_map(|draft| Some((self.drafts[draft].rhs?, Some(position)))));
        }
        None
    }
}
