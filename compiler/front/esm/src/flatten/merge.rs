//! `operator_compose`: adds the equations of one system to those of another that define the same quantity.

use super::Flattener;
use super::couple::Edge;
use super::equations::{Draft, Target};
use super::resolve::Scope;
use crate::findings::all;
use crate::json::{Entry, Json};
use crate::term::PLACEHOLDER;
use esmc_model::{ComponentId, ExprId, Node, Op, Range, VarId};
use esmc_source::{Diagnostic, Severity, Span};
use rustc_hash::{FxHashMap, FxHashSet};

/// An equation or an event that may mention the placeholder, and is then read once for each state that it is given.
#[derive(Clone)]
pub struct Generic {
    json: Json,
    component: ComponentId,
    /// For an event, whether it is continuous.
    event: Option<bool>,
    /// The states that it has been read for.
    served: FxHashSet<VarId>,
}

impl Generic {
    pub fn equation(json: &Json, component: ComponentId) -> Self {
        Self { json: json.clone(), component, event: None, served: FxHashSet::default() }
    }

    pub fn event(json: &Json, component: ComponentId, is_continuous: bool) -> Self {
        Self { event: Some(is_continuous), ..Self::equation(json, component) }
    }
}

/// For a variable of the second system, the one of the first that it is, and the factor on its equation.
type Translation = FxHashMap<VarId, (VarId, f64)>;

impl Flattener<'_, '_> {
    pub(super) fn hold_if_generic(&mut self, generic: Generic) -> bool {
        let is_generic = generic.json.mentions(PLACEHOLDER);
        self.generic.extend(is_generic.then_some(generic));
        is_generic
    }

    /// An operator on its own is a library, and harms nothing. Beside states, it was meant to act.
    pub(super) fn report_unused_generics(&self) {
        let has_states = self.drafts.iter().any(|draft| draft.target.is_some_and(|target| target.is_tendency));
        for generic in self.generic.iter().filter(|generic| generic.served.is_empty()) {
            let severity = if has_states { Severity::Invalid } else { Severity::Warning };
            let message = format!("no `operator_compose` gives `{PLACEHOLDER}` a state, so this has no effect");
            let finding = Diagnostic::new(severity, "unused_placeholder", message).at(generic.json.span());
            let name = &self.model.components[generic.component].name;
            self.findings.add(finding.advise(format!("compose `{name}` with the system that it is to act on")));
        }
    }

    pub(super) fn operator_compose(&mut self, edge: &Edge) -> Option<()> {
        let json = &edge.json;
        let [first, second] = self.systems(edge)?;
        let translation = self.translation(edge, first, second)?;
        let (own, other) = (self.equations_of(first, second), self.equations_of(second, first));
        let mut merged = self.specialise(second, &own) + self.specialise(first, &other);
        let local = |variable: VarId| self.model.variables[variable].name.rsplit('.').next().unwrap_or("").to_owned();
        let by_name: FxHashMap<String, VarId> =
            own.iter().rev().map(|(_, target)| (local(target.variable), target.variable)).collect();
        let defined: FxHashSet<VarId> = own.iter().map(|(_, target)| target.variable).collect();
        let other: Vec<_> =
            other.into_iter().map(|(draft, target)| (draft, target, by_name.get(&local(target.variable)))).collect();
        self.check_translation(json, &translation, &defined, other.iter().map(|(_, target, _)| target.variable))?;
        let mut unmatched = Vec::new();
        for (draft, target, namesake) in other {
            let (variable, factor) = match (translation.get(&target.variable), namesake) {
                (Some(&translated), _) if defined.contains(&translated.0) => translated,
                _ if defined.contains(&target.variable) => (target.variable, 1.0),
                (None, Some(&namesake)) => {
                    self.merge_namesakes(draft, target, namesake, json);
                    merged += 1;
                    continue;
                }
                _ => {
                    unmatched.push(self.model.variables[target.variable].name.clone());
                    continue;
                }
            };
            self.drafts[draft].absorbed = true;
            self.claim_merges(target.variable, variable, factor, json.span());
            self.make_alias(target.variable, variable, json.span());
            self.add_to(variable, self.drafts[draft], factor, |found| own.iter().any(|(own, _)| *own == found));
            merged += 1;
        }
        self.report_unmatched(json, [first, second], merged, &unmatched)
    }

    /// The equations that define a variable in `system`, leaving out a part of it that is the other system.
    fn equations_of(&self, system: ComponentId, other: ComponentId) -> Vec<(usize, Target)> {
        let is_own = |draft: &Draft| {
            self.is_within(draft.system, system)
                && !(self.is_within(other, system) && self.is_within(draft.system, other))
        };
        let drafts = self.drafts.iter().enumerate().filter(|(_, draft)| !draft.absorbed && is_own(draft));
        drafts.filter_map(|(position, draft)| Some((position, draft.target?))).collect()
    }

    fn translation(&mut self, edge: &Edge, first: ComponentId, second: ComponentId) -> Option<Translation> {
        let pairs = edge.json.map("translate").into_iter().filter_map(|Entry { name, span, value }| {
            let (field, factor) = match value.is_object() {
                true => {
                    (value.fields(&["var", "factor"]).and_then(|value| value.need("var")), value.number_at("factor"))
                }
                false => (Some(value), None),
            };
            let Some((field, other)) = field.and_then(|field| field.text().map(|text| (field, text))) else {
                return Some(None);
            };
            if [&name, &other].iter().any(|name| name.rsplit('.').next() == Some(PLACEHOLDER)) {
                return None;
            }
            let ends = [(&name, span, first), (&other, field.span(), second)];
            let [own, other] = ends.map(|(name, span, system)| self.endpoint_named(edge, name, span, Some(system)));
            Some(own.zip(other).map(|(own, other)| (other, (own, factor.unwrap_or(1.0)))))
        });
        Some(all(pairs)?.into_iter().collect())
    }

    /// Refuses a pair of `translate` that would be passed over, since its two variables would stay apart.
    fn check_translation(
        &self,
        json: &Json,
        translation: &Translation,
        in_first: &FxHashSet<VarId>,
        in_second: impl Iterator<Item = VarId>,
    ) -> Option<()> {
        let in_second: FxHashSet<VarId> = in_second.collect();
        let idle = translation.iter().filter(|&(&other, &(own, _))| {
            self.current(other) != self.current(own) && !(in_first.contains(&own) && in_second.contains(&other))
        });
        let is_allowed = json.flag_at("require_match") == Some(false);
        all(idle.filter(|_| !is_allowed).map(|(&other, &(own, _))| {
            let lacking = if in_first.contains(&own) { other } else { own };
            let [own, other, lacking] = [own, other, lacking].map(|variable| &self.model.variables[variable].name);
            let message =
                format!("`translate` pairs `{own}` with `{other}`, and `{lacking}` has no equation in its system");
            let finding = Diagnostic::invalid("operator_compose_translation_unused", message).at(json.span());
            self.findings.fail::<()>(finding.advise(
                "a key is of the first system and its value of the second; a parameter is fed by a `variable_map`",
            ))
        }))
        .map(drop)
    }

    /// Reads what `system` wrote with the placeholder once for each state among `equations`, and counts the equations.
    fn specialise(&mut self, system: ComponentId, equations: &[(usize, Target)]) -> usize {
        let mut seen = FxHashSet::default();
        let states = equations.iter().filter(|(_, target)| target.is_tendency && seen.insert(target.variable));
        let states: Vec<VarId> = states.map(|(_, target)| target.variable).collect();
        let mut count = 0;
        for position in 0..self.generic.len() {
            let Generic { json, component, event, .. } = self.generic[position].clone();
            for &state in if self.is_within(component, system) { &states[..] } else { &[] } {
                count += usize::from(event.is_none());
                if !self.generic[position].served.insert(state) {
                    continue;
                }
                let scope = Scope::of(component).standing_for(state);
                if let Some(is_continuous) = event {
                    self.read_event(&json, is_continuous, scope);
                    continue;
                }
                let Some(sides) = self.read_equation(&json, scope) else { break };
                let draft = self.draft(sides.lhs, Some(sides.rhs), component, json.span());
                if !sides.is_initial && draft.target == Some(Target { variable: state, is_tendency: true }) {
                    self.add_to(state, draft, 1.0, |_| true);
                } else {
                    self.add_equation(&sides, component, &json);
                }
            }
        }
        count
    }

    /// Two variables of one local name are one quantity. A state keeps its name, since it has an initial value.
    fn merge_namesakes(&mut self, draft: usize, target: Target, namesake: VarId, json: &Json) -> Option<()> {
        let own = *self.definitions(namesake).first()?;
        let (survivor, absorbed, other) = match (self.drafts[own].target?.is_tendency, target.is_tendency) {
            (true, true) => {
                let [a, b] = [namesake, target.variable].map(|variable| &self.model.variables[variable].name);
                let message = format!("`{a}` and `{b}` are both states, and nothing says whose initial value holds");
                let finding = Diagnostic::invalid("operator_compose_ambiguous_bare_name", message).at(json.span());
                return self.findings.fail(finding.advise(format!("add `\"translate\": {{\"{a}\": \"{b}\"}}`")));
            }
            (false, true) => (target.variable, own, namesake),
            _ => (namesake, draft, target.variable),
        };
        self.drafts[absorbed].absorbed = true;
        self.claim_merges(other, survivor, 1.0, json.span());
        self.make_alias(other, survivor, json.span());
        self.add_to(survivor, self.drafts[absorbed], 1.0, |_| true)
    }

    /// Makes every use of `variable` a use of `other`.
    pub(super) fn make_alias(&mut self, variable: VarId, other: VarId, span: Span) {
        if self.current(other) != self.current(variable) {
            self.aliases.insert(variable, (other, span));
        }
    }

    /// Adds `factor` times the right side of `term` to the equation of `variable` that covers the same cells.
    pub(super) fn add_to(
        &mut self,
        variable: VarId,
        term: Draft,
        factor: f64,
        eligible: impl Fn(usize) -> bool,
    ) -> Option<()> {
        let fits = |&position: &usize| eligible(position) && self.cover_same_cells(self.drafts[position].lhs, term.lhs);
        let Some(position) = self.definitions(variable).into_iter().rev().find(fits) else {
            let name = &self.model.variables[variable].name;
            let message = format!("this covers other cells of `{name}` than the equation that it is to be added to");
            return self.findings.fail(Diagnostic::unsupported("unsupported_construct", message).at(term.span));
        };
        let mut draft = self.drafts[position];
        let scale = (factor != 1.0).then(|| self.number(factor, term.span));
        for (sum, addend) in [(&mut draft.rhs, term.rhs), (&mut draft.kept, term.kept)] {
            let Some(addend) = addend else { continue };
            let addend = self.apply(Op::Mul, scale.into_iter().chain([addend]).collect::<Vec<_>>(), term.span);
            *sum = Some(self.apply(Op::Add, sum.iter().copied().chain([addend]).collect::<Vec<_>>(), term.span));
        }
        // The loops of a left side say how many cells a variable has, where its declaration does not.
        if matches!(self.model.exprs[term.lhs], Node::Faq(_)) && self.model.variables[variable].shape.is_none() {
            draft.lhs = term.lhs;
        }
        self.drafts[position] = Draft { system: self.model.variables[variable].component, ..draft };
        Some(())
    }

    fn cover_same_cells(&self, a: ExprId, b: ExprId) -> bool {
        (self.covers_all(a) && self.covers_all(b)) || self.spell_same_cells(a, b)
    }

    fn spell_same_cells(&self, a: ExprId, b: ExprId) -> bool {
        let ranges = |faq: &esmc_model::Faq| faq.ranges.clone();
        match (&self.model.exprs[a], &self.model.exprs[b]) {
            (Node::Var(_), Node::Var(_)) => true,
            (Node::Derivative(a), Node::Derivative(b)) => self.spell_same_cells(*a, *b),
            (Node::Index(a, these), Node::Index(b, those)) => these == those && self.spell_same_cells(*a, *b),
            (Node::Faq(a), Node::Faq(b)) => {
                a.output == b.output && ranges(a) == ranges(b) && self.spell_same_cells(a.body, b.body)
            }
            _ => false,
        }
    }

    /// Whether a left side is a whole variable, bare or as a loop over all of its cells in order.
    fn covers_all(&self, lhs: ExprId) -> bool {
        let exprs = &self.model.exprs;
        let undifferentiated =
            |id: ExprId| if let Node::Derivative(inner) = exprs[id] { &exprs[inner] } else { &exprs[id] };
        let Node::Faq(faq) = &exprs[lhs] else { return matches!(undifferentiated(lhs), Node::Var(_)) };
        let (Node::Index(_, subscripts), Some(target)) = (undifferentiated(faq.body), self.target(lhs)) else {
            return false;
        };
        let shape = self.model.variables[target.variable].shape.as_deref().unwrap_or_default();
        let covers = |(axis, (&subscript, index)): (usize, (&ExprId, &Option<_>))| {
            let range = faq
                .ranges
                .iter()
                .find(|(symbol, _)| Some(*symbol) == *index && exprs[subscript] == Node::Loop(*symbol));
            let size = match range {
                Some((_, Range::Set(set, _))) => self.size(*set),
                Some((_, Range::Dense { start: 1, step: 1, stop })) => usize::try_from(*stop).ok(),
                _ => return false,
            };
            shape.get(axis).is_none_or(|&set| self.size(set) == size)
        };
        subscripts.len() == faq.output.len() && subscripts.iter().zip(&faq.output).enumerate().all(covers)
    }

    fn report_unmatched(
        &self,
        json: &Json,
        systems: [ComponentId; 2],
        merged: usize,
        unmatched: &[String],
    ) -> Option<()> {
        let [first, second] = systems.map(|system| &self.model.components[system]);
        let names = unmatched.iter().take(10).map(String::as_str).collect::<Vec<_>>().join("`, `");
        let message = format!("`{}` has no equation to add these of `{}` to: `{names}`", first.name, second.name);
        // A subsystem is already solved with its parent, so naming one is not proof of a mistake.
        let has_subsystem = first.parent.is_some() || second.parent.is_some();
        let finding = match json.flag_at("require_match") {
            _ if unmatched.is_empty() => return Some(()),
            Some(false) => return Some(()),
            Some(true) => Diagnostic::invalid("operator_compose_require_match_unmatched", message),
            None if merged == 0 && !has_subsystem => Diagnostic::invalid("operator_compose_no_merge", message),
            None => Diagnostic::warning("operator_compose_partial_merge", message),
        };
        let advice = "pair the variables with `translate`, or set `require_match` to false if they stand alone";
        self.findings.fail(finding.at(json.span()).advise(advice))
    }
}
